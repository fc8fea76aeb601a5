import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, LANES, PIXEL, integral_of, point

pytestmark = in_each_build("probe_fields")


def place(*pixels):
    return {name: round(value * PIXEL) for name, value in zip(("x", "y", "width", "height"), pixels, strict=True)}


@pytest.mark.parametrize(("width", "height"), [(1, 1), (320, 240), (2000, 3), (17, 900)])
def test_a_round_of_the_spiral_covers_the_frame_once_from_near_to_far(probe, width, height):
    rng = np.random.default_rng(0)
    for _ in range(20):
        size, spacing = rng.integers(4, 200, 2), rng.integers(400, 900, 2)
        home = place(*rng.uniform(-0.2, 1.2, 2) * (width, height), *size)
        visited = probe.spiral_round(home, point(*spacing), width, height)
        centres = np.array([(at["x"], at["y"]) for at in visited]) / PIXEL
        steps = size * spacing / 256
        lines = [np.unique(centres[:, axis]) for axis in range(2)]
        assert len(np.unique(centres, axis=0)) == len(centres) == len(lines[0]) * len(lines[1])
        for line, step, side in zip(lines, steps, (width, height), strict=True):
            assert np.diff(line) == pytest.approx(step)
            assert abs(line[0]) <= step / 2
            assert abs(line[-1] - side) <= step / 2
        rings = np.round(abs(centres - centres[-1]) / steps).max(axis=1)
        assert (np.diff(rings[:-1]) >= 0).all()


def test_guesses_go_to_the_likeliest_colours_in_the_frame_that_are_not_yet_tried(probe):
    side, tiles = FIELDS["MAP_TILES"], np.zeros((30, 40, LANES), int)
    # The colour_map overhangs the frame by five tiles. The two best patches are outside it and at home.
    for x, y, likelihood in [(1, 1, 31), (18, 12, 31), (8, 20, 25), (29, 7, 20), (28, 19, 15)]:
        tiles[y : y + side, x : x + side, FIELDS["LIKELIHOOD_LANE"]] = likelihood

    def place_over(x, y):
        return place(10 * (x - 5 + side / 2), 10 * (y - 5 + side / 2), 10 * side, 10 * side)

    proposals = probe.colour_proposals(integral_of(tiles), place_over(18, 12), 300, 200, 3)
    assert proposals == [place_over(8, 20), place_over(29, 7), place_over(28, 19)]
