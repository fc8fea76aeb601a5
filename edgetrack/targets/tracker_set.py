"""One tracker for each target, changed only by commands."""

__lazy_modules__ = ["edgetrack.acquire"]  # From Python 3.15, this spares most runs its memory.

import logging
from collections.abc import Callable, Sequence

from edgetrack.acquire import box_around
from edgetrack.commands import (
    MAX_FRAME_GAP_SECONDS,
    MAX_ID,
    MAX_TARGETS,
    Command,
    CommandError,
    Identity,
    UnknownTargetError,
)
from edgetrack.media.capture import Capture
from edgetrack.tracking.boxes import corners_warning
from edgetrack.tracking.frames import frame_size
from edgetrack.tracking.target import Target
from edgetrack.tracking.tracker import Result, Tracker

log = logging.getLogger(__name__)


class TrackerSet:
    """Only one thread may use it. Frames are counted from `first_frame`, and new ids go on from `last_id`."""

    def __init__(self, new_tracker: Callable[[], Tracker], last_id: int = 0, first_frame: int = 0) -> None:
        self._new_tracker = new_tracker
        self._trackers: dict[int, Tracker] = {}
        self._applied: tuple[Command, ...] = ()
        self.last_id, self.frame_number, self.size = last_id, first_frame - 1, (0, 0)
        self.defers = False
        """Whether `track` leaves what can wait to `catch_up`."""
        # Both are by rising id. Each change makes a new dict, so other threads may keep an old one.
        self.results: dict[int, Result] = {}
        self.identities: dict[int, Identity] = {}

    def track(self, capture: Capture) -> None:
        frame, time = capture
        if (size := frame_size(frame)) != self.size:
            self._change_size(size)
        self.results = {number: each.update(frame, time, defer=self.defers) for number, each in self._trackers.items()}
        self.frame_number += 1

    def catch_up(self, capture: Capture) -> None:
        for tracker in self._trackers.values():
            tracker.catch_up(capture.frame)

    def apply(self, command: Command, capture: Capture | None, earlier: Sequence[Capture] = ()) -> int | None:
        """Carry out a command after `track(capture)`, and return its id; or raise ValueError and change nothing.

        `capture` is None while the camera is down. `earlier` is the frames that `command.frame` and `via` name.
        """
        if command.kind == "drop":
            self._drop(command.id)
        elif command.kind == "correct":
            self._correct(command)
        elif capture is None:
            raise CommandError("the camera is down")
        else:
            command = self._add(command, capture, earlier)
        self._applied += (command,)
        return command.id

    def take_applied(self) -> tuple[Command, ...]:
        """The commands applied since the last call, each new target's id and box filled in."""
        applied, self._applied = self._applied, ()
        return applied

    def tracker(self, number: int | None) -> Tracker:
        if number is None or number not in self._trackers:
            known = f"the ids are {', '.join(map(str, self._trackers))}" if self._trackers else "there are none"
            raise UnknownTargetError(f"there is no target {number}: {known}")
        return self._trackers[number]

    def _change_size(self, size: tuple[int, int]) -> None:
        """As when a stream reconnects with other settings."""
        if self._trackers:
            log.info("the frames went from %dx%d to %dx%d: looking for the same targets", *self.size, *size)
        for tracker in self._trackers.values():
            tracker.resume(tracker.target())
        self.size = size

    def _add(self, command: Command, capture: Capture, earlier: Sequence[Capture]) -> Command:
        """Whatever is not a person's gives way to a person's pick when there is no room."""
        replaced = None
        if command.id not in self._trackers and len(self._trackers) == MAX_TARGETS:
            replaced = next((number for number, each in self.identities.items() if each.may_expire), None)
            if replaced is None:
                raise CommandError(f"there are {MAX_TARGETS} targets already: drop one first")
        if command.point:
            command = command._replace(box=box_around((earlier or [capture])[0].frame, command.point), point=None)
        tracker = self._new_tracker()
        result = _start(tracker, command, capture, earlier)
        if command.box and (warning := corners_warning(command.box, self.size)) and not command.identity.may_expire:
            log.warning("%s", warning)
        if replaced:
            self.apply(Command("drop", replaced, origin="room"), capture)
        number = command.id or self._new_id()
        label = command.label or (self.identities[number].label if number in self.identities else None)
        self._trackers = dict(sorted((self._trackers | {number: tracker}).items()))
        self.results = dict(sorted((self.results | {number: result}).items()))
        self.identities = dict(sorted((self.identities | {number: command.identity._replace(label=label)}).items()))
        return command._replace(id=number)

    def _correct(self, command: Command) -> None:
        self.tracker(command.id).correct(command.box or (), command.time)
        if command.id and command.label:
            self.identities = self.identities | {command.id: self.identities[command.id]._replace(label=command.label)}

    def _drop(self, number: int | None) -> None:
        if number is not None:
            self.tracker(number)
        self._trackers = {key: tracker for key, tracker in self._trackers.items() if number not in (key, None)}
        self.results = {key: self.results[key] for key in self._trackers}
        self.identities = {key: self.identities[key] for key in self._trackers}

    def _new_id(self) -> int:
        while True:
            self.last_id = self.last_id % MAX_ID + 1
            if self.last_id not in self._trackers:
                return self.last_id


def _start(tracker: Tracker, command: Command, capture: Capture, earlier: Sequence[Capture]) -> Result:
    if command.box is None:
        tracker.resume(Target.from_bytes(command.target or b""))
        return tracker.update(*capture)
    first, *between = frames = earlier or [capture]
    result = tracker.init(first.frame, command.box, first.time)
    size = frame_size(first.frame)
    for step in between:
        if frame_size(step.frame) == size:
            result = tracker.update(*step)
    gap = capture.time - frames[-1].time
    if gap > MAX_FRAME_GAP_SECONDS or frame_size(capture.frame) != size:
        tracker.resume(tracker.target())
    return tracker.update(*capture) if gap else result
