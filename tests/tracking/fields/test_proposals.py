import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, LANES, PIXEL, centre_box, integral_of, point

pytestmark = in_each_build("probe_fields")


@pytest.mark.parametrize(("width", "height"), [(1, 1), (320, 240), (2000, 3), (17, 900)])
def test_a_round_of_the_spiral_covers_the_frame_once_from_near_to_far(probe, width, height):
    rng = np.random.default_rng(0)
    for _ in range(20):
        size, spacing = rng.integers(4, 200, 2), rng.integers(400, 900, 2)
        home = centre_box(*rng.uniform(-0.2, 1.2, 2) * (width, height), *size)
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


def place_over(x, y, side=3):
    """The box whose first tile this is, in a map of 40x30 tiles over a frame of 300x200."""
    return centre_box(10 * (x - 5 + side / 2), 10 * (y - 5 + side / 2), 10 * side, 10 * side)


def test_proposals_go_to_the_likeliest_colours_in_the_frame_that_are_not_yet_tried(probe):
    side, tiles = 3, np.zeros((30, 40, LANES), int)
    # The colour map overhangs the frame by five tiles. The two best patches are outside it and in its middle.
    for x, y, likelihood in [(1, 1, 31), (19, 14, 31), (8, 20, 25), (29, 7, 20), (28, 19, 15)]:
        tiles[y : y + side, x : x + side, FIELDS["LIKELIHOOD_LANE"]] = likelihood

    proposals = probe.colour_proposals(integral_of(tiles), 1, 300, 200, 3, by_signature=False)
    assert proposals == [place_over(8, 20), place_over(29, 7), place_over(28, 19)]


def test_a_signature_finds_the_same_colours_in_the_same_arrangement_whatever_the_gradients(probe):
    rng = np.random.default_rng(0)
    tiles, colours = rng.integers(0, 32, (30, 40, LANES)), np.s_[FIELDS["STRENGTH_LANE"] + 1 :]
    target = tiles[12:18, 17:23, colours]
    target[:2] += 30
    tiles[6:12, 7:13, colours], tiles[18:24, 27:33, colours] = target[::-1], target
    proposals = probe.colour_proposals(integral_of(tiles), 2, 300, 200, 1, by_signature=True)
    assert proposals == [place_over(27, 18, 6)]
