import numpy as np
import pytest
from probes import in_each_build
from stage_support import PIXEL, placement

pytestmark = in_each_build("probe_common")

VIEWS = {
    "grey": lambda pixels: pixels[..., 0].copy(),
    "bgr": lambda pixels: pixels[..., :3].copy(),
    "bgrx": lambda pixels: pixels[..., :4].copy()[..., :3],
    "padded": lambda pixels: np.pad(pixels[..., 0], ((0, 0), (0, 13)))[:, :-13],
    "upside down": lambda pixels: pixels[..., 0].copy()[::-1],
    "mirrored rgb": lambda pixels: pixels[..., :3].copy()[:, ::-1, ::-1],
    "by columns": lambda pixels: np.asfortranarray(pixels[..., :3]),
    "stride 15": lambda pixels: pixels[..., :15].copy()[..., 14],
    "stride 16": lambda pixels: pixels[..., 15],
    "stride 0": lambda pixels: np.broadcast_to(pixels[:, :1, 0], pixels.shape[:2]),
}


def interpolation(start, step, count, size):
    """A matrix from source pixels to window pixels. Shares are in 128ths, and never whole."""
    positions = np.clip((start + step * np.arange(count) + int((step - PIXEL) / 2)) / PIXEL, 0, size - 1)
    first = positions.astype(int)
    shares = np.clip(np.floor(128 * (positions - first) + 0.5), 1, 127)[:, None] / 128
    return (first[:, None] == np.arange(size)) * (1 - shares) + (
        np.minimum(first + 1, size - 1)[:, None] == np.arange(size)
    ) * shares


@pytest.mark.parametrize("view", VIEWS)
def test_resampling_is_bilinear_and_repeats_the_edges(probe, view):
    rng = np.random.default_rng(1)
    for height, width in [(1, 1), (9, 2), (3, 5), (4, 6), (7, 15), (1, 16), (20, 17), (41, 203)]:
        frame = VIEWS[view](rng.integers(0, 256, (height, width, 16), np.uint8))
        planes = [frame] if frame.ndim == 2 else [frame[..., channel] for channel in (1, 0, 2)]
        for step in (0, 0.07, 0.6, 1, 2.3, 7.9, 40):
            columns, rows, plane = rng.choice([1, 15, 16, 37]), rng.integers(1, 12), rng.integers(len(planes))
            left, top = rng.uniform(-step * columns - 1, width + 1), rng.uniform(-step * rows - 1, height + 1)
            place = placement(left, top, step, step * rng.uniform(0.5, 2))
            across = interpolation(place["left"], place["step_x"], columns, width)
            down = interpolation(place["top"], place["step_y"], rows, height)
            error = probe.resampled(frame, plane, place, columns, rows) - down @ planes[plane] @ across.T
            assert abs(error).max() < 0.51, (height, width, place)


def test_each_plane_of_yuv_has_its_own_size(probe):
    rng = np.random.default_rng(2)
    frame = tuple(rng.integers(0, 64, shape, np.uint8) for shape in [(21, 45), (11, 23), (11, 23)])
    for index, plane in enumerate(frame):
        copy = probe.resampled(frame, index, placement(0, 0, 1, 1), 50, 25)
        padded = np.pad(plane, ((0, 25 - plane.shape[0]), (0, 50 - plane.shape[1])), "edge")
        assert abs(copy - padded.astype(int)).max() <= 1


def test_the_far_corner_of_the_largest_frame_is_reached(probe):
    diagonals = np.random.default_rng(3).integers(0, 64, 2 * 16384, np.uint8)
    frame = np.lib.stride_tricks.sliding_window_view(diagonals, 16384)[:16384]
    corner = probe.resampled(frame, 0, placement(16364, 16374, 1, 1), 20, 10)
    assert abs(corner - frame[-10:, -20:].astype(int)).max() <= 1
