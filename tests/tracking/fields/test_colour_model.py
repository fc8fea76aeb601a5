import numpy as np
import pytest
from probes import in_each_build
from stage_support import FIELDS, LANES, geometries, new_stages, placement, point

pytestmark = [in_each_build("probe_fields"), geometries]
LEVELS = FIELDS["CHROMA_LEVELS"]


def classified(stages, frame):
    """The window starts outside the frame and ends beyond it. Return the tiles' brightness, tones and colours."""
    stages.classify_tiles(frame, placement(-5, -3, 1.75, 1.25))
    pixels, width = stages.pixels()[1:-1, 1:-1], stages.plan["x"]["tiles"]
    brightness = pixels.reshape(-1, 2, width, 2).mean(axis=(1, 3))
    return brightness, stages.tone_rows[:, :width] // LANES, stages.colour_rows[:, :width] // LANES


def under_tiles(stages, plane, pixel_size=1):
    x = (-5 + 1.75 * (2 * np.arange(stages.plan["x"]["tiles"]) + 2)) // pixel_size
    y = (-3 + 1.25 * (2 * np.arange(stages.plan["y"]["tiles"]) + 2)) // pixel_size
    return plane[y.clip(0, plane.shape[0] - 1).astype(int)][:, x.clip(0, plane.shape[1] - 1).astype(int)].astype(float)


def chroma_level(chroma):
    steep = 3 * chroma.clip(-31, 31) + 2 * chroma
    return np.floor(steep * FIELDS["CHROMA_SCALE"] / 2**15 + 0.5).clip(-(LEVELS // 2), LEVELS // 2) + LEVELS // 2


def noisy_stages(probe, shape, rng):
    stages = new_stages(probe, shape)
    stages.pixels()[:] = rng.integers(0, 256, stages.pixels().shape)
    return stages


@pytest.mark.parametrize("kind", ["grey", "bgr", "yuv"])
def test_a_tiles_colour_is_its_brightness_and_chroma(probe, shape, kind):
    rng = np.random.default_rng(0)
    stages, bgr = noisy_stages(probe, shape, rng), rng.integers(0, 256, (51, 67, 3), np.uint8)
    frame, slack = bgr[..., 0], 0
    u = v = np.zeros(1)
    if kind == "yuv":
        frame = bgr[..., 0], bgr[::2, ::2, 1], bgr[::2, ::2, 2]
        u, v = (under_tiles(stages, plane, 2) - 128 for plane in frame[1:])
    if kind == "bgr":
        frame, slack = bgr, 1.01
        blue, green, red = (under_tiles(stages, bgr[..., channel]) for channel in range(3))
        luma = 0.299 * red + 0.587 * green + 0.114 * blue
        u, v = (blue - luma) / 1.772, (red - luma) / 1.402
    brightness, _, colours = classified(stages, frame)
    assert np.array_equal(colours // LEVELS**2, brightness // 32)
    for levels, chroma in [(colours // LEVELS % LEVELS, u), (colours % LEVELS, v)]:
        assert ((chroma_level(chroma - slack) <= levels) & (levels <= chroma_level(chroma + slack))).all()


def from_target(stages, position):
    """Each tile's distance from the target's centre along y and x, in half target sides."""
    y, x = (
        (np.arange(axis["tiles"]) + 0.5 - 2 * at - axis["taps"] - 1) / (axis["target_tiles"] / 2)
        for axis, at in [(stages.plan["y"], position[1]), (stages.plan["x"], position[0])]
    )
    return np.meshgrid(y, x, indexing="ij")


def test_a_tiles_tone_counts_from_the_learned_brightness(probe, shape):
    rng = np.random.default_rng(1)
    stages, frame = new_stages(probe, shape), np.zeros((9, 9), np.uint8)
    stages.pixels()[:] = rng.choice([70, 110], stages.pixels().shape)
    classified(stages, frame)
    mean, spread = stages.learn_colours(point(512, 512), True)
    assert mean == pytest.approx(90, abs=8)
    assert spread - FIELDS["LEAST_SPREAD"] == pytest.approx(np.sqrt((mean - 70) * (110 - mean)), abs=0.1)
    stages.pixels()[:] = rng.integers(0, 256, stages.pixels().shape)
    brightness, tones, _ = classified(stages, frame)
    half = FIELDS["TONES"] // 2
    expected = ((brightness - mean) / spread * FIELDS["TONES_PER_SPREAD"]).clip(1 - half, half - 1) + half
    assert abs(tones - expected).max() < 0.7


def paint(stages, position, target, surround):
    """The target's two colours are its left and right halves."""
    y, x = from_target(stages, position)
    colours = np.where((abs(x) < 1) & (abs(y) < 1), np.take(target, (x > 0) * 1), surround)
    stages.colour_rows[:, : x.shape[1]] = colours * LANES


def likelihoods(stages):
    return stages.colours[:, FIELDS["LIKELIHOOD_LANE"]] / (FIELDS["FULL_LIKELIHOOD"] + 1)


@pytest.mark.parametrize("corner", [0, 1])
def test_likelihood_is_the_targets_part_of_a_colours_shares(probe, shape, corner):
    stages = new_stages(probe, shape)
    position = [corner * (stages.plan["x"]["positions"] - 1)] * 2
    paint(stages, position, target=[300, 301], surround=301)
    stages.learn_colours(point(256 * position[0], 256 * position[1]), True)
    expected = np.zeros(FIELDS["COLOURS"])
    for brighter in (-(LEVELS**2), 0, LEVELS**2):
        expected[300 + brighter], expected[301 + brighter] = 1, 0.5 / (0.5 + 1)
    assert likelihoods(stages) == pytest.approx(expected, abs=0.05)


def test_old_colours_fade_but_the_first_keep_a_share(probe, shape):
    stages = new_stages(probe, shape)
    for frames, target in [(1, [10, 10]), (20, [20, 20]), (300, [30, 30])]:
        paint(stages, [2, 2], target, surround=10)
        for _ in range(frames):
            stages.learn_colours(point(512, 512), frames == 1)
    first = FIELDS["first_colour_share"] / 2**15
    assert likelihoods(stages)[[10, 20, 30]] == pytest.approx([first / (first + 1), 0, 1], abs=0.04)
