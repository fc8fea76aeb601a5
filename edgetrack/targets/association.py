"""Decide which detection belongs to which target."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeVar

from edgetrack.targets.detections import Detection
from edgetrack.tracking.boxes import centre_of, overlap, shared_area
from edgetrack.tracking.correction import TimedBox
from edgetrack.tracking.frames import Box

_SAME_LABEL_OVERLAP, _OTHER_LABEL_OVERLAP = 0.3, 0.6
_CHAIN_OVERLAP = 0.2
_INSIDE = 0.6  # The share of the smaller box that lies in the other.
_Key = TypeVar("_Key", bound=Hashable)


class Known(NamedTuple):
    """A target or a candidate, as it was in the detections' frame."""

    box: Box
    label: str | None
    is_seen: bool
    """Whether a tracker follows it. If not, it may have moved far from its last detection."""
    last_detection: TimedBox | None

    def has_other_label_than(self, detection: Detection) -> bool:
        return bool(self.label and detection.label and self.label != detection.label)

    def affinity(self, detection: Detection, time: float) -> float:
        """Over 1 if the detection is on its box, over 0 if it only follows on from its last detection, or else 0."""
        is_other = self.has_other_label_than(detection)
        if (shared := overlap(self.box, detection.box)) >= (_OTHER_LABEL_OVERLAP if is_other else _SAME_LABEL_OVERLAP):
            return 1 + shared
        last = self.last_detection
        if is_other or last is None or not TimedBox(time, detection.box).may_follow(last):
            return 0
        if self.is_seen and overlap(last.box, detection.box) < _CHAIN_OVERLAP:
            return 0  # More likely a newcomer, while the detector missed this one.
        return 1 / (2 + math.dist(centre_of(last.box), centre_of(detection.box)))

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
