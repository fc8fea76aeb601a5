"""The public form of the life cycle."""

import functools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from edgetrack.commands import Command, Identity, checked_label
from edgetrack.media.capture import Capture
from edgetrack.targets.life_cycle import EXPIRY_SECONDS, LifeCycle
from edgetrack.targets.tracker_set import TrackerSet
from edgetrack.tracking.boxes import checked_box, picked_box
from edgetrack.tracking.frames import Frame
from edgetrack.tracking.tracker import Result, Tracker, checked_time

log = logging.getLogger(__name__)


class MultiTracker:
    """Follows up to eight objects. Any thread may call `add_detections`, and one thread the rest.

    A detector's target starts only if its centre is in the `region`, and ends once it has been neither tracked nor
    detected for `expiry` seconds. The other arguments are those of each `Tracker`.
    """

    def __init__(
        self, *, region: Iterable[float] | None = None, expiry: float = EXPIRY_SECONDS, **tracker: Any
    ) -> None:
        Tracker(**tracker)  # Refuse bad settings now, and not at the first target.
        if not expiry > 0:
            raise ValueError(f"expiry must be a number of seconds above zero; got {expiry!r}")
        self._targets = TrackerSet(functools.partial(Tracker, **tracker))
        self._life_cycle = LifeCycle(self._targets, None if region is None else picked_box(region), expiry)
        self._time: float | None = None
        self._has_warned = False

    @property
    def identities(self) -> dict[int, Identity]:
        """Where each target came from, and its label."""
        return self._targets.identities

    def update(self, frame: Frame, time: float) -> dict[int, Result]:
        """Follow every target into the next frame, and return the results by rising id."""
        if checked_time(time) is None:
            raise TypeError("time must be the frame's, in seconds; got None")
        self._life_cycle.update(Capture(frame, time))
        self._time = time
        self._targets.take_applied()
        return self._targets.results

    def add_detections(self, detections: Iterable[Sequence[Any]], time: float | None = None) -> None:
        """Give all that a detector found in the frame of this time, or else in the last. `update` then uses them."""
        if not self._life_cycle.queue(detections, checked_time(time)) and not self._has_warned:
            self._has_warned = True
            log.warning("detections that are over a second late are left out")

    def add(self, frame: Frame, box: Iterable[float], label: str | None = None) -> int:
        """Start a target that never expires, in the frame last given to `update`. Return its id."""
        if self._time is None:
            raise RuntimeError("there has been no frame yet: call update(frame, time) first")
        command = Command("add", box=checked_box(box, self._targets.size), label=checked_label(label))
        self._targets.apply(command, Capture(frame, self._time))
        return self._targets.last_id

    def drop(self, number: int) -> None:
        """End the target with this id."""
        self._targets.apply(Command("drop", number), None)

    def tracker(self, number: int) -> Tracker:
        """The target's own, to `save` it, for one."""
        return self._targets.tracker(number)
