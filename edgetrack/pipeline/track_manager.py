"""The targets of a run: those that the settings, a recording, an acquirer or the life cycle choose."""

import logging
import math
from collections.abc import Callable, Sequence
from typing import Protocol

from edgetrack.acquire import Centre, Motion
from edgetrack.acquire.detail import has_detail
from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.targets.life_cycle import LifeCycle
from edgetrack.targets.tracker_set import TrackerSet
from edgetrack.tracking.frames import Box
from edgetrack.tracking.tracker import Tracker

log = logging.getLogger(__name__)

_EXPLAIN_SECONDS = 8.0


class CommandLog(Protocol):
    """Commands that were given before, such as a recording's."""

    commands: list[Command]
    """Those that go with the frame last borrowed."""

    def read_named_frames(self, command: Command) -> list[Capture]:
        """The frames that the command names."""


class TrackManager(TrackerSet):
    """The `initial` commands are applied with the first frame. If the source is `live`, they wait for a picture.

    `Centre` chooses the first target if they give none. `Motion` is a detector, and never stops.
    """

    def __init__(
        self,
        new_tracker: Callable[[], Tracker],
        initial: Sequence[Command] = (),
        acquirer: Centre | Motion | None = None,
        *,
        region: Box | None = None,
        command_log: CommandLog | None = None,
        last_id: int = 0,
        first_frame: int = 0,
        live: bool = False,
    ) -> None:
        super().__init__(new_tracker, last_id, first_frame)
        self._initial_commands, self._acquirer, self._command_log = initial, acquirer, command_log
        self._live, self._waiting_for_light = live, False
        self._explain_at = 0.0
        self.life_cycle = LifeCycle(self, region)

    def update(self, capture: Capture) -> None:
        if self._command_log:
            self._replay(self._command_log, capture, before_tracking=True)
        self.life_cycle.update(capture)
        if self._initial_commands:
            if self._live and self._is_blank(capture):
                return
            initial, self._initial_commands = self._initial_commands, ()
            for command in initial:
                self.apply(command, capture)
        if self._command_log:
            self._replay(self._command_log, capture, before_tracking=False)
        if isinstance(self._acquirer, Motion):
            self._watch(self._acquirer, capture)
        elif self.results:
            self._acquirer = None
        elif self._acquirer and (box := self._acquirer.offer(*capture)):
            self.apply(Command("add", box=box, origin="acquire"), capture)

    def apply(self, command: Command, capture: Capture | None, earlier: Sequence[Capture] = ()) -> int | None:
        if command.kind == "drop" and command.id is None:
            self._initial_commands = ()
        return super().apply(command, capture, earlier)

    def _watch(self, motion: Motion, capture: Capture) -> None:
        followed = [result.box for result in self.results.values() if result.state == "tracking"]
        if movers := motion.movers(*capture, followed):
            self.life_cycle.take_movers(movers, capture)
        self.life_cycle.end_on_background(motion.is_background)
        self._explain_at = math.inf if self.results else self._explain_at or capture.time + _EXPLAIN_SECONDS
        if capture.time >= self._explain_at:
            self._explain_at = math.inf
            why = "the whole picture moves, and it needs a still camera" if motion.sees_a_pan else "it goes on watching"
            log.info("motion has seen nothing cross the picture, land in it or be waved about so far: %s", why)

    def _is_blank(self, capture: Capture) -> bool:
        """A pick on a dark or blank picture would save a target that can never be found."""
        picks = [command.box for command in self._initial_commands if command.kind == "add"]
        if not picks or any(box and has_detail(capture.frame, box) for box in (*picks, (0, 0, *self.size))):
            return False
        if not self._waiting_for_light:
            log.warning("the picture is dark or blank: the box is taken once there is something to see")
        self._waiting_for_light = True
        return True

    def _replay(self, command_log: CommandLog, capture: Capture, before_tracking: bool) -> None:
        for command in command_log.commands:
            if (command.kind == "correct") == before_tracking:
                try:
                    self.apply(command, capture, command_log.read_named_frames(command))
                except ValueError as error:  # As when someone on the page has dropped that target already.
                    if not before_tracking:
                        log.warning("a recorded command is left out: %s", str(error))
                self.last_id = max(self.last_id, command.id or 0)
                self.life_cycle.exempt.add(command.id or 0)
