"""Fuse a detector's late and noisy boxes with a track.

A detection is compared with the track's box in its own frame. If they agree, their running difference is the track's
bias, which is taken off the reported box. If not, the core searches around the detection.
"""

import collections
from typing import NamedTuple, TypeAlias

from edgetrack.tracking.boxes import centre_of, overlap
from edgetrack.tracking.frames import Box
from edgetrack.tracking.methods import AGREES, DISPUTES, OVERRULES

Difference: TypeAlias = tuple[float, ...]
"""From one box to another: the shift of the centre in sides, and each side's change over its mean."""

OLDEST_SECONDS = 1.0
_CLOCK_SLACK = 0.001  # Seconds, for times that were rounded on their way.
_MOST_FRAMES = 1024
_NONE: Difference = (0.0, 0.0, 0.0, 0.0)
_AGREEMENT = 0.3  # The least overlap.
_BIAS_RATE, _ENERGY_RATE, _NOISE_RATE = 0.5, 0.3, 0.1  # Of running means, for each detection.
_USUAL_NOISE = 0.05**2  # A detector's variance in each part of a difference.
_NOISE_MARGIN = 2.0  # A few detections measure noise roughly, and a bias that is only noise shakes the box.
_EASING_SECONDS = 0.05
_REACH, _TOP_SPEED = 0.5, 6.0  # How far one object's detections may lie apart: in sides, and in sides a second.
_LARGEST_CHANGE = 0.6  # In a side.
LONGEST_GAP_SECONDS = 2.5


class TimedBox(NamedTuple):
    time: float
    box: Box

    def may_follow(self, earlier: "TimedBox") -> bool:
        """Whether one object could have given both."""
        x, y, width, height = map(abs, _difference(earlier.box, self.box))
        gap = self.time - earlier.time
        return (
            0 < gap <= LONGEST_GAP_SECONDS
            and max(x, y) < _REACH + _TOP_SPEED * gap
            and max(width, height) < _LARGEST_CHANGE
        )


class Corrector:
    """It keeps the last second of the core's boxes. Until it is given a detection, it changes none."""

    def __init__(self) -> None:
        self._history: collections.deque[tuple[float, Box, bool]] = collections.deque(maxlen=_MOST_FRAMES)
        self._latest: TimedBox | None = None
        self._was_disputed = False
        self._noise = _USUAL_NOISE
        self._mean = self._bias = self._applied = _NONE
        self._last_error: Difference | None = None
        self._energy = 0.0  # The running mean square of the mean error.

    def record(self, time: float, box: Box, lost: bool) -> Box:
        """Take the core's result for a frame, and return the box to report."""
        history = self._history
        interval = time - history[-1][0] if history else 0
        if interval < 0:
            history.clear()
        history.append((time, box, lost))
        while history[0][0] < time - OLDEST_SECONDS and history[1][0] <= time - OLDEST_SECONDS:
            history.popleft()
        if self._latest is None:
            return box
        self._applied = _toward(self._applied, self._bias, abs(interval) / (abs(interval) + _EASING_SECONDS))
        return _moved(box, self._applied)

    def box_at(self, time: float) -> Box:
        return _moved(self._nearest(time)[1], self._bias)

    def fuse(self, detection: TimedBox) -> tuple[Box, int]:
        """Return where it puts the target now, and what it says of the track."""
        _, then, was_lost = self._nearest(detection.time)
        now, tracked, lost = self._history[-1]
        earlier, self._latest = self._latest, detection
        if overlap(then, detection.box) >= _AGREEMENT and not (was_lost and lost):
            self._was_disputed = False
            self._learn_bias(_difference(then, detection.box))
            box, verdict = _moved(tracked, self._bias), AGREES
        else:
            follows = earlier is not None and detection.may_follow(earlier)
            box = _carried_on(earlier, detection, now) if earlier and follows else detection.box
            verdict = OVERRULES if follows and self._was_disputed else DISPUTES
            self._was_disputed = True
            if not lost and overlap(box, tracked) > 0.5:  # The track has gone there since.
                verdict = AGREES
        if lost or verdict == OVERRULES:
            self._forget_bias()
        return box, verdict

    def _nearest(self, time: float) -> tuple[float, Box, bool]:
        _check_age(time, self._history[-1][0])
        return min(reversed(self._history), key=lambda entry: abs(entry[0] - time))

    def _forget_bias(self) -> None:
        self._mean = self._bias = self._applied = _NONE
        self._last_error, self._energy = None, 0.0

    def _learn_bias(self, error: Difference) -> None:
        """The mean error counts only as far as it exceeds what noise would give, so a good track is left alone."""
        if self._last_error:
            noise = _mean_square(tuple(new - old for new, old in zip(error, self._last_error, strict=True))) / 2
            self._noise += _NOISE_RATE * (min(noise, _USUAL_NOISE * 4) - self._noise)
        self._last_error, self._mean = error, _toward(self._mean, error, _BIAS_RATE)
        self._energy += _ENERGY_RATE * (_mean_square(self._mean) - self._energy)
        # What noise alone would give the mean error.
        by_chance = _NOISE_MARGIN * self._noise * _BIAS_RATE / (2 - _BIAS_RATE)
        self._bias = _toward(_NONE, self._mean, 1 - by_chance / self._energy if self._energy > by_chance else 0)


def is_too_old(time: float, now: float) -> bool:
    return now - time > OLDEST_SECONDS + _CLOCK_SLACK


def is_ahead(time: float, now: float) -> bool:
    return time > now + _CLOCK_SLACK


def _check_age(time: float, now: float) -> None:
    if is_too_old(time, now) or is_ahead(time, now):
        raise ValueError(
            f"time must be that of a frame in the last second, from {now - OLDEST_SECONDS:.3f} to {now:.3f}; got {time}"
        )


def _carried_on(earlier: TimedBox, later: TimedBox, now: float) -> Box:
    ahead = min((now - later.time) / (later.time - earlier.time), 2)
    (x, y, w, h), start, end = later.box, centre_of(earlier.box), centre_of(later.box)
    return x + ahead * (end[0] - start[0]), y + ahead * (end[1] - start[1]), w, h


def _difference(box: Box, goal: Box) -> Difference:
    (x, y), (goal_x, goal_y), (_, _, w, h), (_, _, goal_w, goal_h) = centre_of(box), centre_of(goal), box, goal
    return (goal_x - x) / w, (goal_y - y) / h, 2 * (goal_w - w) / (goal_w + w), 2 * (goal_h - h) / (goal_h + h)


def _moved(box: Box, difference: Difference) -> Box:
    (x, y, w, h), (across, down, wider, higher) = box, difference
    width, height = w * ((2 + wider) / (2 - wider)), h * ((2 + higher) / (2 - higher))
    return x + across * w + (w - width) / 2, y + down * h + (h - height) / 2, width, height


def _toward(start: Difference, goal: Difference, share: float) -> Difference:
    return tuple(old + share * (new - old) for old, new in zip(start, goal, strict=True))


def _mean_square(difference: Difference) -> float:
    a, b, c, d = difference  # Not `sum`, whose rounding depends on Python's version.
    return (a * a + b * b + c * c + d * d) / 4
