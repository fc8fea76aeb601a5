"""The two forms of a datagram. docs/wire-format.md and docs/formats.md describe them."""

__lazy_modules__ = ["json"]  # From Python 3.15, this spares most runs its memory.

import json
import struct
import time
from typing import Any

from edgetrack.outputs.base import Report, State
from edgetrack.tracking.tracker import Result

VERSION = 1
COUNTER_RANGE = 2**32
_MAGIC = b"ET"
_HEADER = struct.Struct("<2sBB5I2H")
_TARGET = struct.Struct("<2H8f")
_FURTHER_STATE = struct.Struct("<I")  # The first target's state is the header's.
STATES: tuple[State, ...] = ("no_target", "tracking", "lost", "camera_down")

# Every field is a number or a fixed word, and a template is several times faster than json.dumps.
_JSON = (
    b'{"version":%d,"run":%d,"seq":%d,"frame":%d,"state":"%b","size":[%d,%d],%b'
    b'"time":%.6f,"unix_time":%.3f,"latency":%.6f,"targets":[%b]}\n'
)
_JSON_TARGET = (
    b'{"id":%d,"state":"%b","box":[%.2f,%.2f,%.2f,%.2f],"confidence":%.3f,"velocity":[%.1f,%.1f],"offset":[%.4f,%.4f]}'
)


def encode_json(report: Report, run: int, seq: int, latency: float) -> bytes:
    state, frame, size, seconds = report[:4]
    focal, times = b'"focal":%.1f,' % report.focal if report.focal else b"", (seconds, time.time() - latency, latency)
    return _JSON % (VERSION, run, seq, frame, state.encode(), *size, focal, *times, _json_targets(report))


def described_targets(report: Report) -> Any:
    """The `targets` of the JSON form."""
    return json.loads(b"[%b]" % _json_targets(report))


def _json_targets(report: Report) -> bytes:
    size = report.size
    return b",".join(
        _JSON_TARGET % (number, each.state.encode(), *each.box, each.confidence, *each.velocity, *_offset(each, size))
        for number, each in report.targets.items()
    )


def encode_binary(report: Report, run: int, seq: int, latency: float) -> bytes:
    state, frame, size, seconds = report[:4]
    targets = b""
    for number, each in report.targets.items():
        if targets:
            targets += _FURTHER_STATE.pack(STATES.index(each.state))
        targets += _TARGET.pack(number, round(each.confidence * 1000), *each.box, *each.velocity, *_offset(each, size))
    header = _HEADER.pack(
        _MAGIC,
        VERSION,
        STATES.index(state),
        run,
        seq,
        frame % COUNTER_RANGE,
        round(seconds * 1e3) % COUNTER_RANGE,
        min(round(latency * 1e6), COUNTER_RANGE - 1),
        *size,
    )
    return header + (targets or bytes(_TARGET.size))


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
    _, version, code, run, seq, frame, milliseconds, microseconds, width, height = _HEADER.unpack_from(datagram)
    state, targets = STATES[code], []
    records = _FURTHER_STATE.pack(code) + datagram[_HEADER.size :]
    for code, number, thousandths, *floats in struct.iter_unpack(_FURTHER_STATE.format + _TARGET.format[1:], records):
        if number:
            targets.append(
                {
                    "id": number,
                    "state": STATES[code],
                    "box": floats[:4],
                    "confidence": thousandths / 1000,
                    "velocity": floats[4:6],
                    "offset": floats[6:],
                }
            )
    return {
        "version": version,
        "run": run,
        "seq": seq,
        "frame": frame,
        "state": state,
        "size": [width, height],
        "time": milliseconds / 1e3,
        "latency": microseconds / 1e6,
        "targets": targets,
    }


def _offset(target: Result, size: tuple[int, int]) -> tuple[float, float]:
    """Where the box's centre is: -1 at the left or top edge of the frame, 0 in the middle, 1 at the other edge."""
    x, y, w, h = target.box
    return (2 * x + w) / size[0] - 1, (2 * y + h) / size[1] - 1
