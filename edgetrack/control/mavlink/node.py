"""An output that hands each report to a thread, which runs the camera and the gimbal on one link."""

import collections
import threading
import time
from collections.abc import Callable
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from edgetrack.control import ControlError
from edgetrack.control.command_queue import CommandQueue
from edgetrack.control.mavlink.camera import COMPONENT, TrackingCamera
from edgetrack.control.mavlink.descriptions import Video
from edgetrack.control.mavlink.gimbal import GimbalSteering
from edgetrack.control.mavlink.link import Link
from edgetrack.outputs.base import Report
from edgetrack.system.threads import shorten_turns

_TICK_SECONDS, _CLOSE_SECONDS = 0.01, 0.2
_MOST_WAITING = 64
_FIRST_SYSTEM = 1


class MavlinkNode:
    """Without a `system` id, it takes that of the first autopilot that it hears.

    A link that cannot be opened is an error, unless it is to `keep_trying`, or is a TCP client.
    """

    def __init__(
        self,
        address: str,
        system: int | None,
        commands: CommandQueue,
        video: Callable[[], Video | None],
        steers_gimbal: bool,
        keep_trying: bool,
    ) -> None:
        self._link, self._knows_system = Link(address, system or _FIRST_SYSTEM, COMPONENT), system is not None
        if not (keep_trying or address.startswith("tcp:")):
            try:
                self._link.open()
            except OSError as error:
                raise ControlError(f"cannot open the MAVLink link {address}: {error.strerror or error}") from None
        self._camera = TrackingCamera(self._link.sender, commands, video, time.monotonic())
        self._gimbal = GimbalSteering(self._link.sender) if steers_gimbal else None
        self._reports: collections.deque[Report] = collections.deque(maxlen=_MOST_WAITING)
        self._is_closed = False
        shorten_turns()
        self._thread = threading.Thread(target=self._run, name="mavlink", daemon=True)
        self._thread.start()

    def send(self, report: Report) -> None:
        self._reports.append(report._replace(capture=None))

    def close(self) -> None:
        self._is_closed = True
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        while not self._is_closed:
            messages = self._link.receive(_TICK_SECONDS)
            while self._reports:
                self._take_report(self._reports.popleft())
            now = time.monotonic()
            for message in messages:
                self._take_message(message, now)
            self._camera.send_due(now)
            if self._gimbal:
                self._gimbal.send_due(now)
        if self._gimbal:
            self._gimbal.release()
        self._link.close()

    def _take_report(self, report: Report) -> None:
        self._camera.take_answers()  # A pick's answer can change which target is reported.
        number = self._camera.take_report(report)
        if self._gimbal:
            for command in report.commands:
                if command.kind in ("add", "load") and command.id == number:
                    self._gimbal.take_pick(command.is_a_persons)
            self._gimbal.take_report(report, number)

    def _take_message(self, message: Any, now: float) -> None:
        sender, kind = self._link.sender, message.get_type()
        if kind == "HEARTBEAT" and not self._knows_system and _is_an_autopilots(message):
            sender.srcSystem, self._knows_system = message.get_srcSystem(), True
        if kind in ("COMMAND_LONG", "COMMAND_INT"):
            self._camera.take_command(message, now)
        elif self._gimbal and message.get_srcSystem() == sender.srcSystem:
            self._gimbal.take_message(message)


def _is_an_autopilots(heartbeat: Any) -> bool:
    return bool(heartbeat.autopilot != mavlink.MAV_AUTOPILOT_INVALID and heartbeat.type != mavlink.MAV_TYPE_GCS)
