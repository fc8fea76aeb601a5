"""The two forms of a datagram. docs/wire-format.md describes them for receivers."""

import json
import struct
import time
from typing import Any

from edgetrack.outputs.base import TARGET_ID, Report, State
from edgetrack.tracker import Result

VERSION = 1
COUNTER_RANGE = 2**32
_MAGIC = b"ET"
_BINARY = struct.Struct("<2sBB5I4H8f")
STATES: tuple[State, ...] = ("no_target", "tracking", "lost", "camera_down")
_NO_TARGET = (0,) * 10

# Every field is a number or a fixed word, and a template is several times faster than json.dumps.
_JSON = (
    b'{"version":%d,"run":%d,"seq":%d,"frame":%d,"state":"%b","size":[%d,%d],'
    b'"time":%.6f,"unix_time":%.3f,"latency":%.6f,"targets":[%b]}\n'
)
_JSON_TARGET = (
    b'{"id":%d,"state":"%b","box":[%.2f,%.2f,%.2f,%.2f],"confidence":%.3f,"velocity":[%.1f,%.1f],"offset":[%.4f,%.4f]}'
)


def encode_json(report: Report, run: int, seq: int, latency: float) -> bytes:
    state, frame, size, seconds, _, target = report
    word = state.encode()
    targets = b""
    if target:
        offset = _offset(target, size)
        targets = _JSON_TARGET % (TARGET_ID, word, *target.box, target.confidence, *target.velocity, *offset)
    return _JSON % (VERSION, run, seq, frame, word, *size, seconds, time.time() - latency, latency, targets)


def encode_binary(report: Report, run: int, seq: int, latency: float) -> bytes:
    state, frame, size, seconds, _, target = report
    fields: tuple[float, ...] = _NO_TARGET
    if target:
        thousandths = round(target.confidence * 1000)
        fields = (TARGET_ID, thousandths, *target.box, *target.velocity, *_offset(target, size))
    return _BINARY.pack(
        _MAGIC,
        VERSION,
        STATES.index(state),
        run,
        seq,
        frame % COUNTER_RANGE,
        round(seconds * 1e3) % COUNTER_RANGE,
        min(round(latency * 1e6), COUNTER_RANGE - 1),
        *size,
        *fields,
    )


ENCODERS = {"json": encode_json, "binary": encode_binary}


def decode(datagram: bytes) -> dict[str, Any]:
    """Return either form as the JSON form's object. Raise ValueError if it is neither, or of another version."""
    try:
        message = _decode_binary(datagram) if datagram.startswith(_MAGIC) else json.loads(datagram)
    except (ValueError, struct.error, IndexError, RecursionError) as error:
        raise ValueError("not an edgetrack datagram") from error
    if not isinstance(message, dict) or message.get("version") != VERSION:
        raise ValueError(f"not an edgetrack datagram of version {VERSION}")
    return message


def _decode_binary(datagram: bytes) -> dict[str, Any]:
    fields = _BINARY.unpack(datagram)
    _, version, code, run, seq, frame, milliseconds, microseconds, width, height, target_id, thousandths = fields[:12]
    state, floats = STATES[code], list(fields[12:])
    target = {
        "id": target_id,
        "state": state,
        "box": floats[:4],
        "confidence": thousandths / 1000,
        "velocity": floats[4:6],
        "offset": floats[6:],
    }
    return {
        "version": version,
        "run": run,
        "seq": seq,
        "frame": frame,
        "state": state,
        "size": [width, height],
        "time": milliseconds / 1e3,
        "latency": microseconds / 1e6,
        "targets": [target] if target_id else [],
    }


def _offset(target: Result, size: tuple[int, int]) -> tuple[float, float]:
    """Where the box's centre is: -1 at the left or top edge of the frame, 0 in the middle, 1 at the other edge."""
    x, y, w, h = target.box
    return (2 * x + w) / size[0] - 1, (2 * y + h) / size[1] - 1
