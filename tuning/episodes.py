"""Random ways to play a clip, so that a search for parameters never meets the same run twice."""

import numpy as np
from numpy.random import Generator

from edgetrack import YUV420
from edgetrack.evaluation.cover import covered
from edgetrack.evaluation.label_files import labelled, out_of_sight
from edgetrack.evaluation.variations import Plan
from tuning.frame_cache import CachedClip

_LONGEST = 400
_COVERED_SHARE = 0.2
_SEEN, _HIDDEN, _BACK = 30, 50, 20


def random_plan(clip: CachedClip, random: Generator) -> Plan:
    """From any start, in either direction. In some, the target is covered for a while."""
    order = np.arange(len(clip.frames))[:: random.choice([1, -1])]
    starts = labelled(clip.clip.labels[order])
    order = order[starts[random.integers(max(len(starts) // 2, 1))] :][:_LONGEST]
    labels = clip.clip.labels[order]
    plan = Plan("random", order, labels, out_of_sight(clip.clip.labels)[order], tuple(labels[0].tolist()))
    height, width = clip.frames[0].y.shape
    is_small = np.nanmax(labels[:, 2:] / (width / 3, height / 2)) <= 1
    if is_small and len(order) > _SEEN + _HIDDEN and random.random() < _COVERED_SHARE:
        return _with_cover(plan, max((len(order) - _SEEN - _BACK) // _HIDDEN // 2, 1))
    return plan


def _with_cover(plan: Plan, stride: int) -> Plan:
    """The covered frames are `stride` apart, which stands in for a longer absence."""
    kept = np.r_[:_SEEN, _SEEN + stride * np.arange(_HIDDEN), _SEEN + stride * _HIDDEN + np.arange(_BACK)]
    kept = kept[kept < len(plan.order)]
    boxes, hidden = plan.labels[kept], np.isin(np.arange(len(kept)), _SEEN + np.arange(_HIDDEN))

    def alter(position: int, frame: YUV420) -> YUV420:
        if not hidden[position] or np.isnan(boxes[position, 0]):
            return frame
        return YUV420(*(covered(plane, boxes[position] / scale) for plane, scale in zip(frame, (1, 2, 2), strict=True)))

    labels = np.where(hidden[:, None], np.nan, boxes)
    return plan._replace(order=plan.order[kept], labels=labels, absent=plan.absent[kept] | hidden, alter=alter)
