"""Decide which detection belongs to which target."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from edgetrack.targets.detections import Detection
from edgetrack.tracking.boxes import centre_of, overlap, shared_area
from edgetrack.tracking.correction import TimedBox
from edgetrack.tracking.frames import Box

_OVERLAP, _CLOSE_OVERLAP = 0.3, 0.6
_UNBROKEN_SECONDS = 1.1  # A tracked target is taken to have drifted off its detections only if they have come so often.
_INSIDE = 0.6  # The share of the smaller box that lies in the other.
_Key = TypeVar("_Key", bound=Hashable)


class Known(NamedTuple):
    """A target or a candidate, as it was in the detections' frame."""

    box: Box
    label: str | None
    is_seen: bool
    """Whether a tracker follows it."""
    last_detection: TimedBox | None
    reach: float = math.inf
    """How far from that the next may be, in sides."""

    def has_other_label_than(self, detection: Detection) -> bool:
        return bool(self.label and detection.label and self.label != detection.label)

    def affinity(self, detection: Detection, time: float) -> float:
        """Over 1 if the detection is on its box, over 0 if it only follows on from its last detection, or else 0."""
        last, is_other = self.last_detection, self.has_other_label_than(detection)
        # A detector's labels flicker. But a label that a person gave is no detector's mistake.
        if (shared := overlap(self.box, detection.box)) >= (_CLOSE_OVERLAP if is_other and not last else _OVERLAP):
            return 1 + (shared / 2 if is_other else shared)
        if is_other or last is None or not TimedBox(time, detection.box).may_follow(last):
            return 0
        sides = math.dist(centre_of(last.box), centre_of(detection.box)) / max(last.box[2:])
        is_newcomer = sides > self.reach or (self.is_seen and time - last.time > _UNBROKEN_SECONDS)
        return 0 if is_newcomer else 1 / (2 + sides)

    def includes(self, detection: Detection) -> bool:
        """Whether one is likely a part of the other, as when a person picked a head and the detector gives the body."""
        smaller = min(box[2] * box[3] for box in (self.box, detection.box))
        is_nested = shared_area(self.box, detection.box) >= _INSIDE * smaller
        return self.is_seen and is_nested and not self.has_other_label_than(detection)


def matched(
    known: dict[_Key, Known], detections: Iterable[Detection], time: float
) -> tuple[dict[_Key, Detection], list[Detection]]:
    """The best pairs first. Return them, and the detections that belong to nothing known."""
    left, pairs = list(detections), {}
    affinities = [(each.affinity(one, time), key, one) for key, each in known.items() for one in left]
    for affinity, key, detection in sorted(affinities, key=lambda entry: -entry[0]):
        if affinity and key not in pairs and detection in left:
            pairs[key] = detection
            left.remove(detection)
    return pairs, [one for one in left if not any(each.includes(one) for each in known.values())]
