"""Accuracy and time of one run, and their means over seeds and clips."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgetrack.evaluation.label_files import Boxes, labelled, out_of_sight
from edgetrack.evaluation.runs import Run

OVERLAP_THRESHOLDS = np.arange(21) / 20
PRECISION_PIXELS = 20
ERROR_THRESHOLDS = np.arange(51.0)
ON_TARGET_OVERLAP = 0.1


class Score(NamedTuple):
    """Times are in seconds, and NaN where no frame of that kind was timed."""

    auc: float
    precision: float
    centre_error: float
    lost_share: float
    on_target: float
    false_tracking: float
    tracking_mean: float
    tracking_median: float
    lost_mean: float
    tail_ratio: float
    """The 99th-percentile frame, tracking or lost, over the median tracking frame."""
    init: float


class StateScore(NamedTuple):
    """How far the reported state can be believed."""

    on_target: float
    """The share of labelled frames reported as tracking, with an overlap of at least ON_TARGET_OVERLAP."""
    false_tracking: float
    """The share of frames reported as tracking with less overlap than that, or with the target out of sight."""


class Curves(NamedTuple):
    success: NDArray[np.float64]
    """The share of labelled frames whose overlap is above each of OVERLAP_THRESHOLDS."""
    precision: NDArray[np.float64]
    """The share whose centre error is at most each of ERROR_THRESHOLDS."""


def centres(boxes: Boxes) -> NDArray[np.float64]:
    return boxes[:, :2] + boxes[:, 2:] / 2


def centre_errors(boxes: Boxes, labels: Boxes) -> NDArray[np.float64]:
    return np.hypot(*(centres(boxes) - centres(labels)).T)  # type: ignore[no-any-return]


def overlaps(boxes: Boxes, labels: Boxes) -> NDArray[np.float64]:
    """Intersection over union for each frame; NaN where there is no label."""
    low = np.maximum(boxes[:, :2], labels[:, :2])
    high = np.minimum(boxes[:, :2] + boxes[:, 2:], labels[:, :2] + labels[:, 2:])
    shared = np.maximum(high - low, 0).prod(axis=1)
    union = boxes[:, 2:].prod(axis=1) + labels[:, 2:].prod(axis=1) - shared
    # Rounding must not lift a perfect match over the last threshold.
    return np.minimum(shared / union, 1)


def score_states(
    boxes: Boxes, lost: NDArray[np.bool_], labels: Boxes, absent: NDArray[np.bool_] | None = None
) -> StateScore:
    """Score one pass. `boxes` and `labels` are (frames, 4), and `lost` and `absent` are (frames,).

    `absent` marks where the target is out of sight, and defaults to `out_of_sight(labels)`.
    A frame that is neither labelled nor absent counts toward neither score.
    """
    visible = ~np.isnan(labels[:, 0])
    judged = visible | (out_of_sight(labels) if absent is None else absent)
    hit = overlaps(boxes, labels) >= ON_TARGET_OVERLAP
    return StateScore(mean((~lost & hit)[visible]), mean((~lost & ~hit)[judged]))


def success_curve(boxes: Boxes, labels: Boxes) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = np.mean(overlaps(boxes, labels)[labelled(labels), None] > OVERLAP_THRESHOLDS, axis=0)
    return shares


def curves_of(run: Run, labels: Boxes) -> Curves:
    scored = labelled(labels)
    boxes, labels = run.boxes[scored], labels[scored]
    return Curves(
        success_curve(boxes, labels),
        np.mean(centre_errors(boxes, labels)[:, None] <= ERROR_THRESHOLDS, axis=0),
    )


def mean_curves(curves: Iterable[Curves]) -> Curves:
    return Curves(*(np.mean(of_kind, axis=0) for of_kind in zip(*curves, strict=True)))


def score_run(run: Run, labels: Boxes, absent: NDArray[np.bool_] | None = None) -> Score:
    curves, states = curves_of(run, labels), score_states(run.boxes, run.lost, labels, absent)
    tracking = run.seconds[~run.lost]
    tracking_median = over_known(np.median, tracking)
    return Score(
        auc=float(np.mean(curves.success)),
        precision=float(curves.precision[PRECISION_PIXELS]),
        centre_error=mean(centre_errors(run.boxes, labels)),
        lost_share=float(np.mean(run.lost)),
        on_target=states.on_target,
        false_tracking=states.false_tracking,
        tracking_mean=mean(tracking),
        tracking_median=tracking_median,
        lost_mean=mean(run.seconds[run.lost]),
        tail_ratio=over_known(lambda seconds: np.percentile(seconds, 99), run.seconds) / tracking_median,
        init=run.init_seconds,
    )


def over_known(statistic: Callable[[NDArray[np.float64]], float | np.floating], values: Iterable[float]) -> float:
    """The statistic of the values that are not NaN, or NaN if there are none."""
    array = np.fromiter(values, np.float64)
    known = array[~np.isnan(array)]
    return float(statistic(known)) if len(known) else math.nan


def mean(values: Iterable[float]) -> float:
    return over_known(np.mean, values)


def mean_score(scores: Iterable[Score]) -> Score:
    return Score(*map(mean, zip(*scores, strict=True)))


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(mean(map(math.log, values)))


def speed_ratio(own: Sequence[Score], peer: Sequence[Score]) -> float:
    """How many times as fast as the peer: the geometric mean over clips of the ratio of mean tracking times."""
    return geometric_mean(p.tracking_mean / o.tracking_mean for o, p in zip(own, peer, strict=True))
