"""MAVLink's camera protocol: be found, answer every command, and report the track."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

from edgetrack.commands import CommandError
from edgetrack.control.command_queue import CommandQueue, Job, UnavailableError
from edgetrack.control.mavlink import descriptions, picks
from edgetrack.control.mavlink.descriptions import Video
from edgetrack.control.rate_limiter import RateLimiter
from edgetrack.outputs.base import Report

COMPONENT = mavlink.MAV_COMP_ID_CAMERA
_HEARTBEAT_SECONDS, _STATUS_SECONDS, _SHORTEST_STATUS_SECONDS = 1.0, 0.2, 0.02
_STALE_SECONDS = 1.0
_PICKS_A_SECOND = 10
_INFORMATION = mavlink.MAVLINK_MSG_ID_CAMERA_INFORMATION
_VIDEO = mavlink.MAVLINK_MSG_ID_VIDEO_STREAM_INFORMATION
_VIDEO_STATUS = mavlink.MAVLINK_MSG_ID_VIDEO_STREAM_STATUS
_STATUS = mavlink.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS
_OLDER_REQUESTS = {521: _INFORMATION, 2504: _VIDEO, 2505: _VIDEO_STATUS}
_CAMERA_COMMANDS = {202, 203, 206, *range(521, 535), *range(2000, 2011), *range(2500, 2506)}
_CAMERA_MESSAGES = {*range(259, 264), 269, 270, 271, 275, 276, 277}
_ABOUT_A_MESSAGE = mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL


class TrackingCamera:
    """It reports one target: the ground station's pick, or else the first. Times are on the monotonic clock."""

    def __init__(self, sender: Any, commands: CommandQueue, video: Callable[[], Video | None], now: float) -> None:
        self._sender, self._commands, self._video, self._started = sender, commands, video, now
        self._report = Report("camera_down", 0, (0, 0), 0.0, now, {})
        self._awaited: list[tuple[Any, Future[Any]]] = []
        self._picks = RateLimiter(_PICKS_A_SECOND)
        self._stopped: set[int] = set()  # Others' targets, which a stop has only hidden.
        self._by_point = self._had_target = False
        self._status_seconds: float | None = None  # None is the default: while there is a target, and once after.
        self._next_heartbeat = self._next_status = now

    def take_report(self, report: Report) -> int | None:
        """Return the id of the target that is reported."""
        self._report = report
        if report.state != "camera_down":
            self._stopped &= report.targets.keys()
        return self._number()

    def take_command(self, message: Any, now: float) -> None:
        """A command for all components is answered only if it is a camera's, so as not to speak for the others."""
        is_cameras = message.command in _CAMERA_COMMANDS or (
            message.command in _ABOUT_A_MESSAGE and message.param1 in _CAMERA_MESSAGES
        )
        is_ours = message.target_component == COMPONENT or (message.target_component == 0 and is_cameras)
        if is_ours and message.target_system in (0, self._sender.srcSystem):
            try:
                self._obey(message, now)
            except ValueError:
                self._answer(message, mavlink.MAV_RESULT_DENIED)

    def take_answers(self) -> None:
        while self._awaited and self._awaited[0][1].done():
            self._answer_job(*self._awaited.pop(0))

    def send_due(self, now: float) -> None:
        self.take_answers()
        if now >= self._next_heartbeat:
            self._next_heartbeat = now + _HEARTBEAT_SECONDS
            self._sender.heartbeat_send(
                mavlink.MAV_TYPE_CAMERA, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
            )
        if now >= self._next_status and (self._status_seconds or self._number() or self._had_target):
            self._had_target = bool(self._number())
            self._next_status = max(self._next_status + (self._status_seconds or _STATUS_SECONDS), now)
            self._send(_STATUS, now)

    def _number(self) -> int | None:
        shown = [number for number in self._report.targets if number not in self._stopped]
        return min(shown, key=lambda number: self._report.identity(number).origin != "mavlink", default=None)

    def _obey(self, message: Any, now: float) -> None:
        first, second, third, fourth = message.param1, message.param2, message.param3, message.param4
        match message.command:
            case mavlink.MAV_CMD_CAMERA_TRACK_POINT:
                self._submit(message, picks.track_point(first, second, third))
            case mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE:
                self._submit(message, picks.track_rectangle(first, second, third, fourth))
            case mavlink.MAV_CMD_CAMERA_STOP_TRACKING:
                self._submit(message, picks.stop_tracking)
            case mavlink.MAV_CMD_SET_MESSAGE_INTERVAL if first == _STATUS:
                self._set_status_interval(second, now)
                self._answer(message, mavlink.MAV_RESULT_ACCEPTED)
            case command:
                wanted = first if command == mavlink.MAV_CMD_REQUEST_MESSAGE else _OLDER_REQUESTS.get(command)
                is_known = wanted in (_INFORMATION, _STATUS) or (wanted in (_VIDEO, _VIDEO_STATUS) and self._video())
                self._answer(message, mavlink.MAV_RESULT_ACCEPTED if is_known else mavlink.MAV_RESULT_UNSUPPORTED)
                if is_known:
                    self._send(wanted, now)

    def _set_status_interval(self, microseconds: float, now: float) -> None:
        if math.isnan(microseconds):
            raise ValueError("an interval must be a number")
        self._status_seconds = max(microseconds / 1e6, _SHORTEST_STATUS_SECONDS) if microseconds > 0 else None
        self._next_status = math.inf if microseconds < 0 else now

    def _submit(self, message: Any, job: Job[Any]) -> None:
        if len(self._awaited) < _PICKS_A_SECOND and self._picks.allow():
            self._awaited.append((message, self._commands.submit(job)))
        else:
            self._answer(message, mavlink.MAV_RESULT_TEMPORARILY_REJECTED)

    def _answer_job(self, message: Any, job: "Future[Any]") -> None:
        if error := job.exception():
            may_pass = isinstance(error, CommandError | UnavailableError)
            self._answer(message, mavlink.MAV_RESULT_TEMPORARILY_REJECTED if may_pass else mavlink.MAV_RESULT_DENIED)
            return
        if message.command == mavlink.MAV_CMD_CAMERA_STOP_TRACKING:
            self._stopped = set(self._report.targets)
        self._stopped.discard(job.result())
        self._by_point = message.command == mavlink.MAV_CMD_CAMERA_TRACK_POINT
        self._answer(message, mavlink.MAV_RESULT_ACCEPTED)

    def _answer(self, message: Any, result: int) -> None:
        self._sender.command_ack_send(
            message.command, result, 0, 0, message.get_srcSystem(), message.get_srcComponent()
        )

    def _send(self, wanted: float | None, now: float) -> None:
        report, video = self._report, self._video()
        if wanted == _INFORMATION:
            milliseconds = round((now - self._started) * 1000) % 2**32
            descriptions.send_camera_information(self._sender, milliseconds, report, video is not None)
        elif wanted != _STATUS and video:  # MAVSDK asks only for the video's status, and needs both.
            descriptions.send_video(self._sender, report, video)
        else:
            target = report.targets.get(self._number() or 0) if now - report.captured < _STALE_SECONDS else None
            descriptions.send_tracking_status(self._sender, target, report.size, self._by_point)
