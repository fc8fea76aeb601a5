"""Steer a gimbal through its manager, by angles: a rate that a dead link left standing would run it to its end stop.

Control is held while there is a target. It is taken from someone else, such as the pilot, only when a person picks one.
"""

import logging
import math
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from edgetrack.outputs.base import Report
from edgetrack.pointing import Angles, PanTiltController, bearing

log = logging.getLogger(__name__)

_COMMAND_SECONDS, _ASK_SECONDS = 0.04, 1.0
_ATTITUDE_SECONDS = 1.0  # How long to wait for the gimbal's attitude, before taking it to look ahead.
_STATUS_SECONDS = 3.0  # The same for the manager's status, before taking it that nobody is in control.
_NOBODY = 0, 0
_TOP_SPEED = 120.0  # Degrees a second.
_UNCHANGED, _RELEASE = -1, -3  # In place of an id, when configuring.
_INFORMATION, _STATUS = mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION, mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS
_EARTH_YAW = mavlink.GIMBAL_DEVICE_FLAGS_YAW_LOCK | mavlink.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME


class GimbalSteering:
    def __init__(self, sender: Any) -> None:
        self._sender = sender
        self._may_be_managers: set[int] = set()  # Components of our system.
        self._manager: tuple[int, int] | None = None  # Its component, and its gimbal's id.
        self._limits: list[tuple[float, float]] | None = None
        self._attitude: Angles | None = None
        self._flags = 0
        self._holder: tuple[int, int] | None = None  # The system and component in control, once that is known.
        self._may_override = False
        self._controller: PanTiltController | None = None
        self._number: int | None = None
        self._wanted_since = self._next_question = self._next_command = 0.0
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
            if self._manager is None:
                self._manager, self._next_question = (component, message.gimbal_device_id), 0
            if self._manager == (component, message.gimbal_device_id):
                self._take_from_manager(message)
        elif kind == "COMMAND_ACK" and message.command == mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
            is_for_us = message.target_component in (0, self._sender.srcComponent)
            if self._number and is_for_us and message.result == mavlink.MAV_RESULT_ACCEPTED:
                self._set_holder(self._own_ids)

    def take_pick(self, is_a_persons: bool) -> None:
        """The target to follow has just been picked, perhaps under the last one's id."""
        self._may_override, self._next_question = is_a_persons and self._holder != self._own_ids, 0
        if self._controller:
            self._controller.forget()

    def take_report(self, report: Report, number: int | None) -> None:
        """`number` is the target to follow."""
        target = report.targets.get(number or 0)
        if report.state == "camera_down":
            return
        if target is None:
            self.release()
        elif target.state == "tracking" and report.focal:
            if self._number is None:
                self._wanted_since, self._next_question = report.captured, 0
            elif number != self._number and self._controller:
                self._controller.forget()
            self._number = number
            if self._controller:
                self._controller.observe(bearing(target.box, report.size, report.focal), report.captured)
        elif not (report.focal or self._has_warned):
            self._has_warned = True
            log.warning("the gimbal is not steered, as this camera's lens is unknown: add --fov DEGREES")

    def send_due(self, now: float) -> None:
        if now >= self._next_question:
            self._next_question = now + _ASK_SECONDS
            self._ask(now)
        if not (self._number and self._manager and self._holder == self._own_ids and now >= self._next_command):
            return
        if self._controller is None and (self._attitude or now - self._wanted_since > _ATTITUDE_SECONDS):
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
        if self._number and self._holder == self._own_ids:
            self._configure(_RELEASE, _RELEASE)
            self._holder = _NOBODY
        self._controller, self._number, self._may_override = None, None, False

    @property
    def _own_ids(self) -> tuple[int, int]:
        return self._sender.srcSystem, self._sender.srcComponent

    def _set_holder(self, holder: tuple[int, int]) -> None:
        self._holder = holder
        if holder == self._own_ids:
            self._may_override = False
        else:
            self._controller = None

    def _ask(self, now: float) -> None:
        is_free = self._holder == _NOBODY or (self._holder is None and now - self._wanted_since > _STATUS_SECONDS)
        if self._number and (is_free or self._may_override):
            self._configure(*self._own_ids)
        for known, wanted in (self._limits, _INFORMATION), (self._holder, _STATUS):
            for component in () if known else self._manager[:1] if self._manager else self._may_be_managers:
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
        else:
            self._set_holder((message.primary_control_sysid, message.primary_control_compid))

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
