"""The labels as a detector: noisy, slow and late, and in one variation sometimes wild."""

import collections
from collections.abc import Iterator

import numpy as np

from edgetrack.evaluation.label_files import Boxes
from edgetrack.tracking.boxes import shared_area
from edgetrack.tracking.correction import is_too_old
from edgetrack.tracking.frames import Box

NOISE = 0.05
"""The standard deviation of the centre, in sides, and of the logarithm of each side."""
PERIOD_SECONDS, LATENCY_SECONDS = 1 / 3, 0.2
_ROUNDING = 1e-6


class SimulatedDetector:
    """A wild detection has the right size, anywhere in the frame."""

    def __init__(self, labels: Boxes, wild_share: float, seed: int) -> None:
        self._labels, self._wild_share = labels, wild_share
        self._random = np.random.default_rng([seed, len(labels)])
        self._due = PERIOD_SECONDS
        self._pending: collections.deque[tuple[Box, float]] = collections.deque()

    def after_frame(self, position: int, time: float, size: tuple[int, int]) -> Iterator[tuple[Box, float]]:
        """The detections that have arrived by now, each with the time of its frame. Time starts at 0."""
        if time >= self._due - _ROUNDING:
            self._due = max(self._due + PERIOD_SECONDS, time)
            label, noise = self._labels[position], self._random.normal(0, NOISE, 4)
            sides, centre = label[2:] * np.exp(noise[2:]), label[:2] + label[2:] * (0.5 + noise[:2])
            draw, *place = self._random.random(3)
            x, y, w, h = np.r_[
                (np.multiply(place, size) if draw < self._wild_share else centre) - sides / 2, sides
            ].tolist()
            if not np.isnan(w) and shared_area((x, y, w, h), (0, 0, *size)):
                self._pending.append(((x, y, w, h), time))
        while self._pending and time >= self._pending[0][1] + LATENCY_SECONDS - _ROUNDING:
            box, then = self._pending.popleft()
            if not is_too_old(then, time):
                yield box, then
