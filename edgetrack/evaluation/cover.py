"""The cover test: does a tracker say that its target is gone, and find it again somewhere else?"""

from typing import NamedTuple

import numpy as np

from edgetrack.evaluation.label_files import Boxes, labelled
from edgetrack.evaluation.runs import Run
from edgetrack.evaluation.scores import centres, overlaps
from edgetrack.evaluation.variations import Plan
from edgetrack.tracking.frames import Pixels

COVER = "cover"

_PHASE = 30  # Frames in each of the three phases: visible, covered, and back elsewhere.
_ENLARGEMENT = 1.5  # The cover's sides, over those of the target's box.
_GRACE = 3  # Covered frames that are not scored, while a tracker makes up its mind.
_RETURN_WITHIN = 15  # Frames.
_FOUND_OVERLAP = 0.4


class CoverScore(NamedTuple):
    presence: float
    absence: float
    found_again: float


def plan_cover(labels: Boxes, size: tuple[int, int]) -> Plan | None:
    """None for a clip that the test does not apply to."""
    width, height = size
    used = labels[: 2 * _PHASE]
    if len(labelled(used)) < 2 * _PHASE or np.any(used[:, 2:] > (width / 4, height / 2)):
        return None
    order = np.r_[: 2 * _PHASE, _PHASE : 2 * _PHASE]
    truth = labels[order]
    # Rolling toward the wider side keeps the target from wrapping round the edge.
    shift = width // 3 if centres(labels)[_PHASE, 0] < width / 2 else -(width // 3)
    truth[2 * _PHASE :, 0] += shift
    truth[_PHASE : 2 * _PHASE] = np.nan

    def alter(position: int, frame: Pixels) -> Pixels:
        if position < _PHASE:
            return frame
        return covered(frame, labels[position]) if position < 2 * _PHASE else np.roll(frame, shift, axis=1)

    return Plan(COVER, order, truth, np.isnan(truth[:, 0]), tuple(labels[0].tolist()), alter)


def covered(frame: Pixels, box: Boxes) -> Pixels:
    size = np.array(frame.shape[1::-1])
    centre, reach = box[:2] + box[2:] / 2, box[2:] * _ENLARGEMENT / 2
    left, top = np.clip(np.floor(centre - reach), 0, size).astype(int)
    right, bottom = np.clip(np.ceil(centre + reach), 0, size).astype(int)
    w, h = right - left, bottom - top
    x, y = np.where(centre < size / 2, size - (w, h), 0)
    hidden = frame.copy()
    hidden[top:bottom, left:right] = frame[y : y + h, x : x + w]
    return hidden


def score_cover(run: Run, plan: Plan) -> CoverScore | None:
    """None where the tracker was already off target on the last frame before the cover."""
    found = overlaps(run.boxes, plan.labels) > _FOUND_OVERLAP
    if not found[_PHASE - 1]:
        return None
    return CoverScore(
        presence=float(np.mean(~run.lost[:_PHASE])),
        absence=float(np.mean(run.lost[_PHASE + _GRACE : 2 * _PHASE])),
        found_again=float(np.any((found & ~run.lost)[2 * _PHASE : 2 * _PHASE + _RETURN_WITHIN])),
    )
