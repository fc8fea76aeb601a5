"""Turn a BGR frame into the other kinds of input, with numpy alone so that `bench` needs no OpenCV."""

import numpy as np

from edgetrack.tracking.frames import YUV420, Frame, Pixels

INPUTS = ("bgr", "grey", "yuv420")


def convert(bgr: Pixels, kind: str, for_peer: bool = False) -> Frame:
    """Peers take only three channels, so they get grey repeated three times, and BGR in place of YUV420."""
    if kind == "grey":
        grey = _luma(bgr)
        return np.dstack([grey] * 3) if for_peer else grey
    if kind == "yuv420" and not for_peer:
        return YUV420(_luma(bgr), *_chroma(bgr))
    return bgr


def _luma(bgr: Pixels) -> Pixels:
    """Full-range BT.601, as in JPEG."""
    total = np.full(bgr.shape[:2], 128, np.uint16)
    for channel, weight in enumerate((29, 150, 77)):
        total += np.multiply(bgr[..., channel], weight, dtype=np.uint16)
    return (total >> 8).astype(np.uint8)


def _chroma(bgr: Pixels) -> tuple[Pixels, Pixels]:
    height, width = bgr.shape[:2]
    even = np.pad(bgr, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    rows = np.add(even[::2], even[1::2], dtype=np.uint16)
    blue, green, red = (np.add(rows[:, ::2, c], rows[:, 1::2, c], dtype=np.float32) / 4 for c in range(3))
    luma = 0.114 * blue + 0.587 * green + 0.299 * red
    u, v = (np.clip(128.5 + gain * (c - luma), 0, 255).astype(np.uint8) for c, gain in ((blue, 0.564), (red, 0.713)))
    return u, v
