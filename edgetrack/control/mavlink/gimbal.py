"""Steer a gimbal through its manager, by angles: a rate that a dead link left standing would run it to its end stop.

Control is taken for each new target, and given back when there is none. If someone takes it away, it is theirs until
the next target.
"""

import logging
import math
from typing import Any, Literal

from pymavlink.dialects.v20 import common as mavlink

from edgetrack.outputs.base import Report
from edgetrack.pointing import Angles, PanTiltController, bearing

log = logging.getLogger(__name__)

_COMMAND_SECONDS, _ASK_SECONDS = 0.04, 1.0
_ATTITUDE_SECONDS = 1.0  # How long to wait for the gimbal's attitude, before taking it to look ahead.
_TOP_SPEED = 120.0  # Degrees a second.
_UNCHANGED, _RELEASE = -1, -3  # In place of an id, when configuring.
_EARTH_YAW = mavlink.GIMBAL_DEVICE_FLAGS_YAW_LOCK | mavlink.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME


class GimbalSteering:
    def __init__(self, sender: Any) -> None:
        self._sender = sender
        self._may_be_managers: set[int] = set()  # Components of our system.
        self._manager: tuple[int, int] | None = None  # Its component, and its gimbal's id.
        self._limits: list[tuple[float, float]] | None = None
        self._attitude: Angles | None = None
        self._flags = 0
        self._control: Literal["none", "asked", "ours", "taken"] = "none"
        self._controller: PanTiltController | None = None
        self._number: int | None = None
        self._asked_at = self._next_question = self._next_command = 0.0
        self._has_warned = False

    def take_message(self, message: Any) -> None:
        """One from our own system."""
        component, kind = message.get_srcComponent(), message.get_type()
        if kind == "HEARTBEAT":
            if message.type == mavlink.MAV_TYPE_GIMBAL or message.autopilot != mavlink.MAV_AUTOPILOT_INVALID:
                self._may_be_managers.add(component)
        elif kind == "GIMBAL_DEVICE_ATTITUDE_STATUS":
            self._take_attitude(message)
        elif kind in ("GIMBAL_MANAGER_INFORMATION", "GIMBAL_MANAGER_STATUS"):
            self._manager = self._manager or (component, message.gimbal_device_id)
            if self._manager == (component, message.gimbal_device_id):
                self._take_from_manager(message)
        elif kind == "COMMAND_ACK" and message.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            is_for_us = message.target_component in (0, self._sender.srcComponent)
            if self._control == "asked" and is_for_us and message.result == mavlink.MAV_RESULT_ACCEPTED:
                self._control = "ours"

    def start_anew(self) -> None:
        """For a new pick, which may have the last one's id."""
        self._number = None

    def take_report(self, report: Report, number: int | None) -> None:
        """`number` is the target to follow."""
        target = report.targets.get(number or 0)
        if report.state == "camera_down":
            return
        if target is None:
            self.release()
        elif target.state == "tracking" and report.focal:
            if number != self._number:
                self._number = number
                self._turn_to_a_new_target(report.captured)
            if self._controller:
                self._controller.observe(bearing(target.box, report.size, report.focal), report.captured)
        elif not (report.focal or self._has_warned):
            self._has_warned = True
            log.warning("the gimbal is not steered, as this camera's lens is unknown: add --fov DEGREES")

    def send_due(self, now: float) -> None:
        if now >= self._next_question and (self._limits is None or self._control == "asked"):
            self._next_question = now + _ASK_SECONDS
            self._ask()
        if self._control != "ours" or not self._manager or now < self._next_command:
            return
        if self._controller is None and (self._attitude or now - self._asked_at > _ATTITUDE_SECONDS):
            self._controller = self._new_controller()
        if self._controller:
            self._next_command = now + _COMMAND_SECONDS
            pan, tilt = self._controller.command(now)
            angles = math.radians(tilt), math.radians(math.remainder(pan, 360)), math.nan, math.nan
            component, gimbal = self._manager
            self._sender.gimbal_manager_set_pitchyaw_send(
                self._sender.srcSystem, component, self._flags, gimbal, *angles
            )

    def release(self) -> None:
        if self._control in ("asked", "ours"):
            self._configure(_RELEASE, _RELEASE)
        self._control, self._controller, self._number = "none", None, None

    def _turn_to_a_new_target(self, now: float) -> None:
        if self._controller:
            self._controller.forget()
        elif self._control != "ours":
            self._control, self._asked_at, self._next_question = "asked", now, 0

    def _ask(self) -> None:
        if self._control == "asked":
            self._configure(self._sender.srcSystem, self._sender.srcComponent)
        if self._limits is None:
            for component in self._manager[:1] if self._manager else self._may_be_managers:
                wanted = mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION
                self._command(component, mavlink.MAV_CMD_REQUEST_MESSAGE, wanted, 0, 0, 0, 0, 0, 0)

    def _configure(self, system: int, component: int) -> None:
        if self._manager:
            ids = system, component, _UNCHANGED, _UNCHANGED
            self._command(self._manager[0], mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *ids, 0, 0, self._manager[1])

    def _command(self, component: int, command: int, *parameters: float) -> None:
        self._sender.command_long_send(self._sender.srcSystem, component, command, 0, *parameters)

    def _take_from_manager(self, message: Any) -> None:
        if message.get_type() == "GIMBAL_MANAGER_INFORMATION":
            self._limits = [
                _limits(message.yaw_min, message.yaw_max, math.inf),
                _limits(message.pitch_min, message.pitch_max, 90),
            ]
            return
        in_control = message.primary_control_sysid, message.primary_control_compid
        if in_control == (self._sender.srcSystem, self._sender.srcComponent):
            self._control = "ours" if self._control == "asked" else self._control
        elif self._control == "ours":
            # Nobody has it after the manager has restarted.
            self._control, self._controller = "taken" if any(in_control) else "asked", None

    def _take_attitude(self, message: Any) -> None:
        w, x, y, z = message.q
        if math.isfinite(w + x + y + z):
            yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
            pitch = math.asin(min(max(2 * (w * y - x * z), -1), 1))
            self._attitude = Angles(math.degrees(yaw), math.degrees(pitch))
            if self._controller is None:  # Its yaw stays in the frame that it was in.
                is_earths = (
                    message.flags & _EARTH_YAW and not message.flags & mavlink.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME
                )
                self._flags = mavlink.GIMBAL_MANAGER_FLAGS_YAW_LOCK if is_earths else 0

    def _new_controller(self) -> PanTiltController:
        pan_limits, tilt_limits = self._limits or [(-math.inf, math.inf), (-90, 90)]
        if self._flags:  # Those limits are on the vehicle, which may face any way.
            pan_limits = -math.inf, math.inf
        pan, tilt = self._attitude or (0, 0)
        start = min(max(pan, pan_limits[0]), pan_limits[1]), min(max(tilt, tilt_limits[0]), tilt_limits[1])
        return PanTiltController(pan_limits, tilt_limits, _TOP_SPEED, start=start)


def _limits(lowest: float, highest: float, otherwise: float) -> tuple[float, float]:
    """From radians. A gimbal that turns freely gives a whole turn, or nothing."""
    low, high = math.degrees(lowest), math.degrees(highest)
    return (low, high) if 0 < high - low < 359 else (-otherwise, otherwise)
