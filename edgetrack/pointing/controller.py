"""Steer a head so that its camera centres a target.

Each bearing is added to where the head was when its frame was taken. That gives the target's angle from the mount,
which the head's own motion does not change, and which can be carried on over the latency. Nothing depends on the lens.
"""

import math
from collections.abc import Sequence

from edgetrack.pointing.axis import Axis
from edgetrack.pointing.optics import Angles, from_the_mount

_LONGEST_INTERVAL = 0.25  # Seconds. After a longer pause between commands, the head is not to leap.
_LONGEST_GAP = 0.7  # After a longer one between sightings, the target's rate is unknown.


class PanTiltController:
    """Angles are in degrees and times in seconds, on one clock.

    `lag` is the head's: how far it trails a steady sweep. It starts at `start`. With `home_after`, it goes back
    there once the target has not been seen for that long.
    """

    def __init__(
        self,
        pan_limits: tuple[float, float] = (-90, 90),
        tilt_limits: tuple[float, float] = (-90, 90),
        top_speed: float = 180.0,
        lag: float = 0.1,
        start: Sequence[float] = (0, 0),
        home_after: float | None = None,
    ) -> None:
        self._home = Angles(*start)
        for name, (low, high), angle in zip(Angles._fields, (pan_limits, tilt_limits), self._home, strict=True):
            if not low <= angle <= high:
                raise ValueError(
                    f"the {name} limits must be (lowest, highest), around the start, {angle}; got {low, high}"
                )
        if not (top_speed > 0 and 0 < lag < math.inf and (home_after is None or home_after > 0)):
            raise ValueError(
                f"top_speed, lag and home_after must be above zero; got {top_speed}, {lag} and {home_after}"
            )
        self._axes = (
            Axis(pan_limits, top_speed, lag, self._home.pan),
            Axis(tilt_limits, top_speed, lag, self._home.tilt),
        )
        self._home_after = home_after or math.inf
        self._sighted = -math.inf
        self._arrived: float | None = -math.inf  # When a command first used the last sighting.
        self._last_command: float | None = None

    def observe(self, bearing: Sequence[float], time: float) -> None:
        """The target's bearing in the frame that was captured at this time. Give none while the target is lost."""
        if not all(map(math.isfinite, (*bearing, time))):
            raise ValueError(f"a bearing and its time must be finite; got {bearing} and {time}")
        if time <= self._sighted:
            return
        if time - self._sighted > _LONGEST_GAP:
            self.forget()
        head = Angles(*(axis.head_at(time) for axis in self._axes))
        for axis, angle in zip(self._axes, from_the_mount(Angles(*bearing), head), strict=True):
            axis.sight(angle, time)
        self._sighted, self._arrived = time, None

    def forget(self) -> None:
        """Hold still, as before turning to another target."""
        for axis in self._axes:
            axis.forget()

    def command(self, now: float) -> Angles:
        """The angles to send to the head now. Call it after each frame, or more often."""
        if not math.isfinite(now):
            raise ValueError(f"the time must be finite; got {now}")
        interval = 0 if self._last_command is None else min(max(now - self._last_command, 0), _LONGEST_INTERVAL)
        self._last_command, self._arrived = now, now if self._arrived is None else self._arrived
        for axis, home in zip(self._axes, self._home, strict=True):
            if now - self._arrived > self._home_after:
                axis.approach(home, now, interval)
            else:
                axis.follow(now, interval, self._arrived)
        return Angles(*(axis.command for axis in self._axes))
