"""Bring samples of more than 8 bits down to 8. A thermal camera uses so narrow a range that the top 8 show nothing."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from edgetrack.tracking.frames import Pixels

_SAMPLED_FRAMES = 16
_OUTLIERS = 0.01  # Percent at each end, for dead and hot pixels.
_MOST_SAMPLES = 2**17  # Of each frame.
_HEADROOM = 0.1  # Of the range, at each end, for what the sampled frames missed.


def sampled_frames(count: int) -> list[int]:
    """The numbers of the frames that `levels_of` should see, spread over the footage."""
    return sorted({round(place) for place in np.linspace(0, count - 1, _SAMPLED_FRAMES)})


class Levels(NamedTuple):
    """One mapping for all of the footage, so that its brightness does not flicker."""

    black: float
    gain: float

    def to_8_bits(self, samples: np.ndarray) -> Pixels:
        scaled = np.subtract(samples, self.black, dtype=np.float32)
        scaled *= self.gain
        pixels: Pixels = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)  # NaN is black.
        return pixels


def levels_of(frames: Iterable[np.ndarray], bits: int | None) -> Levels:
    """The top 8 of the `bits` if the frames span a quarter of them or more. Otherwise their own range is stretched."""
    ends: list[Any] = []
    for frame in frames:
        samples = frame.ravel()[:: frame.size // _MOST_SAMPLES | 1]
        if (finite := samples[np.isfinite(samples)]).size:
            ends += list(np.percentile(finite, (_OUTLIERS, 100 - _OUTLIERS)))
    low, span = float(min(ends, default=0)), float(np.ptp(ends or [0]))
    if bits and span >= 2**bits / 4:
        return Levels(0, 2.0 ** (8 - bits))
    return Levels(low - _HEADROOM * span, 255 / ((1 + 2 * _HEADROOM) * span or 255))
