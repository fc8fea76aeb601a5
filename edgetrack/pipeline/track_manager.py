"""The targets being tracked: one tracker for each, changed only by commands."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Protocol

from edgetrack.acquire import Acquirer
from edgetrack.acquire.detail import has_detail
from edgetrack.commands import MAX_FRAME_GAP_SECONDS, MAX_ID, MAX_TARGETS, Command, CommandError, UnknownTargetError
from edgetrack.media.capture import Capture
from edgetrack.tracking.boxes import corners_warning
from edgetrack.tracking.frames import Box, frame_size
from edgetrack.tracking.target import Target
from edgetrack.tracking.tracker import Result, Tracker

log = logging.getLogger(__name__)


class CommandLog(Protocol):
    """Commands that were given before, such as a recording's."""

    commands: list[Command]
    """Those to apply after tracking the frame last borrowed."""

    def read_named_frames(self, command: Command) -> list[Capture]:
        """The frames that the command names."""


class TrackManager:
    """Runs one tracker for each target, and applies commands to the set. Only the loop's thread may use it.

    The `initial` commands are applied with the first frame. If the source is `live`, boxes wait for one with a picture.
    An `acquirer` chooses the first target if they give none. With `long_loss` it also chooses whenever there is no
    target, or all have been lost for that many seconds, and then replaces only those in `by_motion`.
    """

    def __init__(
        self,
        new_tracker: Callable[[], Tracker],
        initial: Sequence[Command] = (),
        acquirer: Acquirer | None = None,
        long_loss: float | None = None,
        last_id: int = 0,
        command_log: CommandLog | None = None,
        *,
        by_motion: frozenset[int] = frozenset(),
        live: bool = False,
    ) -> None:
        self._new_tracker, self._initial_commands, self._command_log = new_tracker, initial, command_log
        self._acquirer, self._long_loss, self._acquiring = acquirer, long_loss, False
        self._live, self._waiting_for_light = live, False
        self._last_seen = math.inf
        self._size = (0, 0)
        self._trackers: dict[int, Tracker] = {}
        self._applied: tuple[Command, ...] = ()
        self.last_id, self.by_motion = last_id, by_motion
        self.results: dict[int, Result] = {}
        """By rising id. Each change makes a new dict, so other threads may keep an old one."""

    def update(self, capture: Capture) -> None:
        frame, time = capture
        if (size := frame_size(frame)) != self._size:
            self._change_size(size)
        self.results = {number: tracker.update(frame, time) for number, tracker in self._trackers.items()}
        if self._initial_commands:
            if self._live and self._is_blank(capture):
                return
            for command in self._initial_commands:
                self.apply(command, capture)
            self._initial_commands = ()
        if self._command_log:
            self._replay(self._command_log, capture)
        if self._acquirer:
            self._acquire(self._acquirer, capture)

    def apply(self, command: Command, capture: Capture | None, earlier: Sequence[Capture] = ()) -> int | None:
        """Carry out a command after `update(capture)`, and return its id; or raise ValueError and change nothing.

        `capture` is None while the camera is down. `earlier` is the frames that `command.frame` and `via` name.
        """
        if command.kind == "drop":
            self._drop(command.id)
        else:
            if capture is None:
                raise CommandError("the camera is down")
            if command.id not in self._trackers and len(self._trackers) == MAX_TARGETS:
                raise CommandError(f"there are {MAX_TARGETS} targets already: drop one first")
            tracker = self._new_tracker()
            result = _start(tracker, command, capture, earlier)
            if command.box and (warning := corners_warning(command.box, frame_size(capture.frame))):
                log.warning("%s", warning)
            number = command.id or self._new_id()
            self._trackers = dict(sorted((self._trackers | {number: tracker}).items()))
            self.results = dict(sorted((self.results | {number: result}).items()))
            self._last_seen = capture.time
            command = command._replace(id=number)
            if command.origin != "restart":
                self.by_motion -= {number}
        self._applied += (command,)
        return command.id

    def take_applied(self) -> tuple[Command, ...]:
        """The commands applied since the last call, each new target's id filled in."""
        applied, self._applied = self._applied, ()
        return applied

    def target(self, number: int) -> Target:
        self._check_known(number)
        return self._trackers[number].target()

    def blocks(self, number: int) -> list[Box]:
        return self._trackers[number].blocks

    def _change_size(self, size: tuple[int, int]) -> None:
        """As when a stream reconnects with other settings."""
        if self._trackers:
            log.info("the frames went from %dx%d to %dx%d: looking for the same targets", *self._size, *size)
        for tracker in self._trackers.values():
            tracker.resume(tracker.target())
        self._size = size

    def _is_blank(self, capture: Capture) -> bool:
        """A box on a dark or blank picture would save a target that can never be found."""
        boxes = [command.box for command in self._initial_commands if command.box]
        if not boxes or any(has_detail(capture.frame, box) for box in (*boxes, (0, 0, *self._size))):
            return False
        if not self._waiting_for_light:
            log.warning("the picture is dark or blank: the box is taken once there is something to see")
        self._waiting_for_light = True
        return True

    def _replay(self, command_log: CommandLog, capture: Capture) -> None:
        for command in command_log.commands:
            try:
                self.apply(command, capture, command_log.read_named_frames(command))
            except ValueError as error:  # As when someone on the page has dropped that target already.
                log.warning("a recorded command is left out: %s", str(error))
            self.last_id = max(self.last_id, command.id or 0)

    def _drop(self, number: int | None) -> None:
        if number is not None:
            self._check_known(number)
        self._trackers = {key: tracker for key, tracker in self._trackers.items() if number not in (key, None)}
        self.results = {key: self.results[key] for key in self._trackers}
        self.by_motion = self.by_motion.intersection(self._trackers)
        self._initial_commands = [command for command in self._initial_commands if number is not None]

    def _check_known(self, number: int) -> None:
        if number not in self._trackers:
            known = f"the ids are {', '.join(map(str, self._trackers))}" if self._trackers else "there are none"
            raise UnknownTargetError(f"there is no target {number}: {known}")

    def _new_id(self) -> int:
        while True:
            self.last_id = self.last_id % MAX_ID + 1
            if self.last_id not in self._trackers:
                return self.last_id

    def _acquire(self, acquirer: Acquirer, capture: Capture) -> None:
        if self.results and self._long_loss is None:
            self._acquirer = None
        if any(result.state == "tracking" for result in self.results.values()):
            self._last_seen = capture.time
        if self.results and capture.time - self._last_seen < (self._long_loss or math.inf):
            self._acquiring = False
            return
        if not self._acquiring:
            acquirer.reset()
            self._acquiring = True
        if box := acquirer.offer(*capture):
            for number in sorted(self.by_motion):
                self.apply(Command("drop", number, origin="acquire"), capture)
            if len(self._trackers) < MAX_TARGETS:
                self.apply(Command("add", box=box, origin="acquire"), capture)
                self.by_motion = frozenset([self.last_id] if self._long_loss else [])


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
