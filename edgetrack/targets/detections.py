"""What a detector reports, and the checks on it."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from edgetrack.commands import checked_label
from edgetrack.tracking.boxes import MAX_BOX_TO_FRAME, overlap, picked_box, shared_area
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


def checked_detections(detections: Iterable[Sequence[Any]]) -> list[Detection]:
    """The best first, and only the best of those that are one object under several labels."""
    given = list(itertools.islice(detections, MAX_DETECTIONS + 1))
    if len(given) > MAX_DETECTIONS:
        raise ValueError(f"a frame may have at most {MAX_DETECTIONS} detections: leave out those with low scores")
    kept: list[Detection] = []
    for detection in sorted(filter(None, map(_checked, given)), key=lambda each: -each.score):
        if len(kept) < _MOST_USED and all(overlap(detection.box, better.box) < _SAME_OBJECT for better in kept):
            kept.append(detection)
    return kept


def within(detections: list[Detection], size: tuple[int, int]) -> list[Detection]:
    return [
        each
        for each in detections
        if shared_area(each.box, (0, 0, *size)) >= 1 and max(each.box[2:]) <= MAX_BOX_TO_FRAME * max(size)
    ]


def _checked(fields: Sequence[Any]) -> Detection | None:
    """None for a box that the detector has clipped to nothing, which must not cost the frame's others."""
    if not isinstance(fields, tuple | list) or not 1 <= len(fields) <= len(Detection._fields):
        raise TypeError(f"a detection must be Detection(box, score, label); got {fields!r:.100}")
    box, score, label = Detection(*fields)
    if not 0 <= float(score) <= 1:
        raise ValueError(f"a score must be from 0 to 1; got {score}")
    if len(box) == 4 and (min(box[2:]) == 0 or (0 < min(box[2:]) < 1 < max(box))):
        return None
    return Detection(picked_box(box), float(score), checked_label(label))
