"""The figures of a reliability diagram: how often the box is on target at each level of confidence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgetrack.evaluation.label_files import Boxes
from edgetrack.evaluation.scores import ON_TARGET_OVERLAP, overlaps

BINS = 10
CONFIDENCE_EDGES = np.arange(BINS + 1) / BINS
"""A bin includes its lower edge, and the last one includes 1 too."""


class Reliability(NamedTuple):
    """Each array has one value for each bin. The means are NaN where a bin is empty."""

    frames: NDArray[np.int64]
    confidence: NDArray[np.float64]
    """The mean over the bin's frames."""
    overlapping: NDArray[np.float64]
    """The share of them with an overlap of at least ON_TARGET_OVERLAP, whether reported as tracking or as lost."""


def reliability_of(
    boxes: Boxes, confidence: NDArray[np.float64], labels: Boxes, absent: NDArray[np.bool_]
) -> Reliability:
    """Frames whose target is `absent` count as misses. Others are left out if they lack a label or a confidence."""
    judged = (absent | ~np.isnan(labels[:, 0])) & ~np.isnan(confidence)
    confidence, hits = confidence[judged], overlaps(boxes[judged], labels[judged]) >= ON_TARGET_OVERLAP
    bins = np.digitize(confidence, CONFIDENCE_EDGES[1:-1])
    return _from_totals(np.bincount(bins, None, BINS), *(np.bincount(bins, each, BINS) for each in (confidence, hits)))


def pooled(runs: Iterable[Reliability]) -> Reliability:
    """Every frame counts alike: a mean over clips would let a clip with one frame in a bin outweigh the rest."""
    frames, confidence, overlapping = map(np.array, zip(*runs, strict=True))
    totals = (np.nansum(means * frames, axis=0) for means in (confidence, overlapping))
    return _from_totals(frames.sum(axis=0), *totals)


def _from_totals(frames: NDArray[np.int64], *totals: NDArray[np.number]) -> Reliability:
    means = (np.divide(total, frames, out=np.full(BINS, np.nan), where=frames > 0) for total in totals)
    return Reliability(frames, *means)
