"""Decide what to track and when to begin: on a saved target, on a given box, or on the middle of the frame."""

import logging
from typing import Literal

from edgetrack.frames import YUV420, Box, Frame, frame_size
from edgetrack.saved_target import SavedTarget
from edgetrack.tracker import Result, Tracker

log = logging.getLogger(__name__)

STEADY_SECONDS = 0.5
LONGEST_SETTLING_SECONDS = 3.0
_STEADY_LEVELS = 3.0
_CENTRE_SHARE = 0.25


class Follower:
    """Takes every frame, and returns the target's result or, until there is a target, None."""

    def __init__(
        self, tracker: Tracker, box: Box | Literal["centre"] | None, live: bool, saved: SavedTarget | None = None
    ) -> None:
        self._tracker, self._box, self._saved = tracker, box, saved
        self._exposure = _Exposure() if live and box == "centre" else None
        self._started = self._hinted = False

    def follow(self, frame: Frame, time: float) -> Result | None:
        if self._started:
            return self._tracker.update(frame, time)
        if self._box is None:
            if not self._hinted:  # Not before the first frame: a source that fails has more to say.
                log.warning("there is no target: choose one with --box X,Y,W,H or --box centre")
            self._hinted = True
            return None
        if self._exposure and not self._exposure.has_settled(frame, time):
            return None
        self._started = True
        size = frame_size(frame)
        if self._saved and (earlier := self._saved.load(size)):
            log.info("looking for the saved target; to pick another, delete %s and restart", self._saved.path)
            self._tracker.init(*earlier)
            return self._tracker.update(frame, time)
        result = self._tracker.init(frame, centre_box(size) if self._box == "centre" else self._box, time)
        if self._saved:
            self._saved.save(frame, result.box)
        return result


def centre_box(size: tuple[int, int]) -> Box:
    side = min(size) * _CENTRE_SHARE
    return (size[0] - side) / 2, (size[1] - side) / 2, side, side


class _Exposure:
    """Watches the mean brightness of a camera's first frames. A scene that never calms down is taken as it is."""

    def __init__(self) -> None:
        self._first_time: float | None = None
        self._level, self._level_since = -float("inf"), 0.0

    def has_settled(self, frame: Frame, time: float) -> bool:
        if self._first_time is None:
            self._first_time = time
        level = float((frame.y if isinstance(frame, YUV420) else frame)[::8, ::8].mean())
        if abs(level - self._level) > _STEADY_LEVELS:
            self._level, self._level_since = level, time
        return time - self._level_since >= STEADY_SECONDS or time - self._first_time >= LONGEST_SETTLING_SECONDS
