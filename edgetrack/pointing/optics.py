"""A pinhole camera, whose axis passes through the middle of the frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edgetrack.system.ranges import Range

FIELDS_OF_VIEW = Range(0.1, 170)


class Angles(NamedTuple):
    """In degrees. The tilt follows the pan, as on a head."""

    pan: float
    """To the right."""
    tilt: float
    """Upward."""


def focal_length(field_of_view: float, width: float) -> float:
    """In pixels, for a frame of this width that spans so many degrees from left to right."""
    if not FIELDS_OF_VIEW.includes(field_of_view):
        raise ValueError(f"a field of view must be from {FIELDS_OF_VIEW} degrees; got {field_of_view}")
    return width / 2 / math.tan(math.radians(field_of_view) / 2)


def field_of_view(focal: float, width: float) -> float:
    return math.degrees(2 * math.atan2(width / 2, focal))


def bearing(box: Sequence[float], size: Sequence[float], focal: float) -> Angles:
    """Of the box's centre from the camera's axis. `size` is the frame's, and `focal` is in its pixels."""
    if not 0 < focal < math.inf:
        raise ValueError(f"a focal length must be a number of pixels above zero; got {focal}")
    (x, y, w, h), (width, height) = box, size
    return _angles_of(x + (w - width) / 2, (height - h) / 2 - y, focal)


def from_the_mount(seen: Angles, head: Angles) -> Angles:
    """The head's angles that would centre what it sees at this bearing. The pan is within a half turn of its own."""
    pan, tilt, head_tilt = map(math.radians, (*seen, head.tilt))
    right, up, ahead = math.cos(tilt) * math.sin(pan), math.sin(tilt), math.cos(tilt) * math.cos(pan)
    cos, sin = math.cos(head_tilt), math.sin(head_tilt)
    turn = _angles_of(right, up * cos + ahead * sin, ahead * cos - up * sin)
    return Angles(head.pan + turn.pan, turn.tilt)


def _angles_of(right: float, up: float, ahead: float) -> Angles:
    return Angles(math.degrees(math.atan2(right, ahead)), math.degrees(math.atan2(up, math.hypot(right, ahead))))
