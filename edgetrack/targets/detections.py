"""What a detector reports, and the checks on it."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from edgetrack.commands import checked_label
from edgetrack.tracking.boxes import checked_box, overlap
from edgetrack.tracking.frames import Box

MAX_DETECTIONS = 300
"""In one frame."""
_MOST_USED = 32
_SAME_OBJECT = 0.6  # An overlap.


class Detection(NamedTuple):
    box: Box
    """(x, y, width, height) in the frame's pixels."""
    score: float = 1.0
    """From 0 to 1."""
    label: str | None = None


def checked_detections(detections: Iterable[Sequence[Any]], size: tuple[int, int]) -> list[Detection]:
    """The best first, and only the best of those that are one object under several labels."""
    given = list(itertools.islice(detections, MAX_DETECTIONS + 1))
    if len(given) > MAX_DETECTIONS:
        raise ValueError(f"a frame may have at most {MAX_DETECTIONS} detections: leave out those with low scores")
    kept: list[Detection] = []
    for detection in sorted((_checked(each, size) for each in given), key=lambda each: -each.score):
        if len(kept) < _MOST_USED and all(overlap(detection.box, better.box) < _SAME_OBJECT for better in kept):
            kept.append(detection)
    return kept


def _checked(fields: Sequence[Any], size: tuple[int, int]) -> Detection:
    if not isinstance(fields, tuple | list) or not 1 <= len(fields) <= len(Detection._fields):
        raise TypeError(f"a detection must be Detection(box, score, label); got {fields!r:.100}")
    box, score, label = Detection(*fields)
    if not 0 <= float(score) <= 1:
        raise ValueError(f"a score must be from 0 to 1; got {score}")
    return Detection(checked_box(box, size), float(score), checked_label(label))
