"""Turn a ground station's track commands into jobs for the loop. MAVLink's places are shares of the picture."""

import math
from collections.abc import Callable

from edgetrack.acquire import box_around
from edgetrack.commands import Command, CommandError
from edgetrack.control.command_queue import Job, Targets
from edgetrack.media.capture import Capture
from edgetrack.tracking.boxes import picked_box
from edgetrack.tracking.frames import Box, Frame, frame_size

_RADIUS_TRUST = 3.0  # A found box is taken unless its side is this many times the radius's, or the reverse.


def track_point(x: float, y: float, radius: float) -> Job[int | None]:
    """A ground station's radius is often a fixed one, so it is only a check on the box that is found."""
    _check_shares(x, y, 0 if math.isnan(radius) else radius)

    def box_in(frame: Frame) -> Box:
        width, height = frame_size(frame)
        point, side = (round(x * width), round(y * height)), 2 * radius * width
        found = box_around(frame, point)
        if side >= 4 and not 1 / _RADIUS_TRUST <= math.sqrt(found[2] * found[3]) / side <= _RADIUS_TRUST:
            return point[0] - side / 2, point[1] - side / 2, side, side
        return found

    return _replacing_the_pick(box_in)


def track_rectangle(left: float, top: float, right: float, bottom: float) -> Job[int | None]:
    """A drag may go from any corner to its opposite."""
    _check_shares(left, top, right, bottom)

    def box_in(frame: Frame) -> Box:
        width, height = frame_size(frame)
        corner = min(left, right) * width, min(top, bottom) * height
        return picked_box((*corner, abs(right - left) * width, abs(bottom - top) * height))

    return _replacing_the_pick(box_in)


def stop_tracking(targets: Targets, capture: Capture | None) -> None:
    if number := _replaceable(targets):
        targets.apply(Command("drop", number, origin="mavlink"), capture)


def _replacing_the_pick(box_in: Callable[[Frame], Box]) -> Job[int | None]:
    def job(targets: Targets, capture: Capture | None) -> int | None:
        if capture is None:
            raise CommandError("the camera is down")
        return targets.apply(Command("add", _replaceable(targets), box_in(capture.frame), origin="mavlink"), capture)

    return job


def _replaceable(targets: Targets) -> int | None:
    """The ground station's own last pick, or else the centre's. A target that was picked elsewhere stays."""
    by_origin = {identity.origin: number for number, identity in targets.identities.items()}
    return by_origin.get("mavlink") or by_origin.get("center")


def _check_shares(*shares: float) -> None:
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError("a place must be from 0 to 1")
