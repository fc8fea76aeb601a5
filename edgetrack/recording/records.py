"""The recording format, which docs/formats.md describes: a signature line, then checksummed records."""

import json
import math
import struct
import zlib
from typing import Any

from edgetrack.commands import IDS, MAX_VIA, Command, checked_label
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420, Pixels

FAMILY = b"edgetrack recording "
SIGNATURE = FAMILY + b"1\n"

SETTINGS, COMMAND, FRAME, END = b"S", b"C", b"F", b"E"
RECORD_HEAD = struct.Struct("<cII")  # Kind, length of the body, checksum.
FRAME_HEAD = struct.Struct("<dHHB?2x")  # Time, width, height, layout, and whether YUV has the full range.
GREY, BGR, PLANAR = range(3)

MAX_JSON_BYTES = 1 << 20
MAX_RECORD_BYTES = 256 << 20
MAX_SECONDS = 1e12


def checksum(previous: int, kind: bytes, body: bytes | memoryview) -> int:
    """Each checksum continues the one before, so a record that is missing or out of order shows too."""
    return zlib.crc32(body, zlib.crc32(kind, previous))


def decode_json(text: bytes) -> dict[str, Any]:
    """Empty unless the text is a JSON object."""
    try:
        fields = json.loads(text) if len(text) <= MAX_JSON_BYTES else None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def encode_command(command: Command) -> bytes:
    fields = {name: value for name, value in command._replace(target=None)._asdict().items() if value is not None}
    return json.dumps(fields).encode() + b"\n" + (command.target or b"")


def decode_command(body: bytes, frames: int) -> Command | None:
    """None unless it is a command that names only the first `frames` frames. Box and target are checked on use."""
    line, _, target = body.partition(b"\n")
    try:
        command = Command(**decode_json(line), target=target or None)
        box: Any = None if command.box is None else tuple(map(float, command.box))
        command = command._replace(box=box, via=tuple(command.via), label=checked_label(command.label))
    except (TypeError, ValueError, OverflowError):
        return None
    named = command.named_frames
    valid = (
        command.kind in ("add", "load", "drop", "correct")
        and command.point is None
        and (command.time is None or (type(command.time) in (int, float) and abs(command.time) <= MAX_SECONDS))
        and (command.id is None or (type(command.id) is int and IDS.includes(command.id)))
        and len(command.via) <= MAX_VIA
        and all(type(number) is int and 0 <= number < frames for number in named)
        and named == tuple(sorted(set(named)))
    )
    return command if valid else None


def layout_of(frame: Frame) -> int:
    if isinstance(frame, YUV420):
        return PLANAR
    return BGR if frame.shape[2:] == (3,) else GREY


def pixel_bytes(width: int, height: int, layout: int) -> int:
    return sum(map(math.prod, _shapes(width, height, layout)))


def view_frame(pixels: Pixels, width: int, height: int, layout: int, full_range: bool = True) -> Frame:
    """The frame that lies, without padding, in a flat array."""
    planes = []
    for shape in _shapes(width, height, layout):
        length = math.prod(shape)
        planes.append(pixels[:length].reshape(shape))
        pixels = pixels[length:]
    return (YUV420 if full_range else LimitedRangeYUV420)(*planes) if layout == PLANAR else planes[0]


def _shapes(width: int, height: int, layout: int) -> list[tuple[int, ...]]:
    if layout == PLANAR:
        return [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
    return [(height, width, 3) if layout == BGR else (height, width)]
