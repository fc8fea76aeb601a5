"""Read the JSON bodies of requests. Each reader raises ValueError, saying what it takes."""

import json
import math
from typing import Any, NamedTuple

from edgetrack.commands import Command, checked_label
from edgetrack.tracking.boxes import picked_box

MAX_JSON_BYTES, MAX_DETECTIONS_BYTES = 2**11, 2**17


class Detections(NamedTuple):
    """With neither a frame nor a time, they belong to the newest frame."""

    detections: list[tuple[Any, ...]]
    frame: int | None
    time: float | None


def read_hold(body: bytes) -> int:
    return _frame(_object(_parsed(body, MAX_JSON_BYTES), "the body", "frame").get("frame"))


def read_pick(body: bytes, number: int | None) -> Command:
    fields = _object(_parsed(body, MAX_JSON_BYTES), "the body", "box", "point", "frame", "label")
    frame = _frame(fields["frame"]) if "frame" in fields else None
    command = Command("add", number, frame=frame, label=checked_label(fields.get("label")))
    if "point" not in fields:
        return command._replace(box=picked_box(_box(fields)))
    if "box" in fields:
        raise ValueError("give a box or a point, not both")
    x, y = _numbers(fields["point"], 2, "point must be two numbers, [x, y]")
    return command._replace(point=(x, y))


def read_detections(body: bytes) -> Detections:
    fields = _object(_parsed(body, MAX_DETECTIONS_BYTES), "the body", "detections", "frame", "time")
    if not isinstance(listed := fields.get("detections"), list):
        raise ValueError('detections must be a list such as [{"box": [x, y, width, height], "score": 0.9}]')
    if "frame" in fields and "time" in fields:
        raise ValueError("give a frame or a time, not both")
    objects = [_object(each, "a detection", "box", "score", "label") for each in listed]
    return Detections(
        [(_box(each), _number(each.get("score", 1.0), "score"), each.get("label")) for each in objects],
        _frame(fields["frame"]) if "frame" in fields else None,
        _number(fields["time"], "time") if "time" in fields else None,
    )


def _parsed(body: bytes, limit: int) -> object:
    """Every number comes back as a float."""
    if len(body) > limit:
        raise ValueError(f"this JSON may be at most {limit} bytes; send a saved target as application/octet-stream")
    try:
        return json.loads(body, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the body is not JSON: {error}") from None


def _object(value: object, name: str, *keys: str) -> dict[str, Any]:
    """A null counts as left out."""
    if not isinstance(value, dict) or value.keys() - keys:
        raise ValueError(f"{name} must be a JSON object with no keys but {', '.join(keys)}")
    return {key: each for key, each in value.items() if each is not None}


def _box(fields: dict[str, Any]) -> list[float]:
    return _numbers(fields.get("box"), 4, "box must be four numbers, [x, y, width, height]")


def _numbers(value: object, count: int, refusal: str) -> list[float]:
    if not isinstance(value, list) or len(value) != count or any(type(part) is not float for part in value):
        raise ValueError(refusal)
    return value


def _number(value: object, name: str) -> float:
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError(f"{name} must be a number")
    return value


def _frame(value: object) -> int:
    if not isinstance(value, float) or not value.is_integer():
        raise ValueError("frame must be the whole number that came with a picture or the status")
    return int(value)
