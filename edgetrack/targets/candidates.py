"""Detections that belong to no target, linked from frame to frame until they are confirmed."""

from typing import NamedTuple

from edgetrack.targets.association import Known, matched
from edgetrack.targets.detections import Detection
from edgetrack.tracking.boxes import overlap
from edgetrack.tracking.correction import LONGEST_GAP_SECONDS, OLDEST_SECONDS, TimedBox

LEAST_SCORE = 0.3
"""A weaker detection may correct a target, but starts none."""
# Evidence is the sum of the scores, less so much for each frame in which the detector missed it.
_CONFIRMED, _MOST_EVIDENCE, _MISS = 1.15, 2.0, 0.5


class Candidate(NamedTuple):
    detection: Detection
    time: float
    first_time: float
    evidence: float

    def is_confirmed(self, least_seconds: float) -> bool:
        return self.evidence >= _CONFIRMED and self.time - self.first_time >= least_seconds


def linked(candidates: list[Candidate], detections: list[Detection], time: float) -> list[Candidate]:
    """The candidates after one more frame's detections."""
    known = {
        index: Known(each.detection.box, each.detection.label, False, TimedBox(each.time, each.detection.box))
        for index, each in enumerate(candidates)
    }
    pairs, new = matched(known, (each for each in detections if each.score >= LEAST_SCORE), time)
    updated = [_updated(each, pairs.get(index), time) for index, each in enumerate(candidates)]
    return [each for each in updated if each.evidence > 0] + [Candidate(each, time, time, each.score) for each in new]


def current(candidates: list[Candidate], now: float) -> list[Candidate]:
    return [each for each in candidates if 0 <= now - each.time <= LONGEST_GAP_SECONDS + OLDEST_SECONDS]


def _updated(candidate: Candidate, detection: Detection | None, time: float) -> Candidate:
    if detection is None:
        return candidate._replace(evidence=candidate.evidence - _MISS)
    # Two false detections can fall near each other by chance, but seldom on each other, and seldom three.
    is_chance = candidate.time == candidate.first_time and not overlap(candidate.detection.box, detection.box)
    evidence = candidate.evidence + (0 if is_chance else detection.score)
    return Candidate(detection, time, candidate.first_time, min(evidence, _MOST_EVIDENCE))
