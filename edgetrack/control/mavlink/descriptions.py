"""The messages that describe the camera, its video and its track."""

import math
import re
from typing import Any, NamedTuple

from pymavlink.dialects.v20 import common as mavlink

from edgetrack import __version__
from edgetrack.outputs.base import Report
from edgetrack.pointing.optics import field_of_view
from edgetrack.tracking.tracker import Result

_STREAM_TYPES = {"rtp": mavlink.VIDEO_STREAM_TYPE_RTPUDP, "udp": 3}  # The second is MPEG-TS, which was renamed.


class Video(NamedTuple):
    scheme: str
    port: int
    size: tuple[int, int] | None
    """None if it is the frames' own."""
    rate: float


def send_camera_information(sender: Any, milliseconds: int, report: Report, has_video: bool) -> None:
    flags = mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT | mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE
    flags |= mavlink.CAMERA_CAP_FLAGS_HAS_VIDEO_STREAM * has_video
    name = b"edgetrack".ljust(32, b"\0")
    version = int.from_bytes(map(int, re.findall(r"\d+", __version__)[:3]), "little")
    sender.camera_information_send(milliseconds, name, name, version, *[math.nan] * 3, *report.size, 0, flags, 0, b"")


def send_video(sender: Any, report: Report, video: Video) -> None:
    degrees = round(field_of_view(report.focal, report.size[0])) if report.focal else 0
    kind, flags, size = (
        _STREAM_TYPES[video.scheme],
        mavlink.VIDEO_STREAM_STATUS_FLAGS_RUNNING,
        video.size or report.size,
    )
    message = sender.video_stream_information_encode(
        1, 1, kind, flags, video.rate, *size, 0, 0, degrees, b"edgetrack", b"%d" % video.port
    )
    message.encoding = 1  # H.264. Older releases of pymavlink lack the field.
    sender.send(message)
    sender.video_stream_status_send(1, flags, video.rate, *size, 0, 0, degrees)


def send_tracking_status(sender: Any, target: Result | None, size: tuple[int, int], by_point: bool) -> None:
    """QGroundControl draws a box for any status but idle, so a lost target is sent as that."""
    if target is None or target.state != "tracking":
        sender.camera_tracking_image_status_send(0, mavlink.CAMERA_TRACKING_MODE_NONE, 0, *[math.nan] * 7)
        return
    (x, y, w, h), (width, height) = target.box, size
    point = (x + w / 2) / width, (y + h / 2) / height, max(w, h) / 2 / width
    corners = x / width, y / height, (x + w) / width, (y + h) / height
    sender.camera_tracking_image_status_send(
        mavlink.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
        mavlink.CAMERA_TRACKING_MODE_POINT if by_point else mavlink.CAMERA_TRACKING_MODE_RECTANGLE,
        mavlink.CAMERA_TRACKING_TARGET_DATA_IN_STATUS,
        *(min(max(share, 0), 1) for share in (*point, *corners)),
    )
