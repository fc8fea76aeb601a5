"""The scores of a whole evaluation, one result per run."""

import json
import math
import platform
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import edgetrack
from edgetrack.evaluation.cover import COVER, CoverScore, score_cover
from edgetrack.evaluation.playback import Playback
from edgetrack.evaluation.reliability import CONFIDENCE_EDGES, Reliability, pooled, reliability_of
from edgetrack.evaluation.scores import (
    ERROR_THRESHOLDS,
    OVERLAP_THRESHOLDS,
    Curves,
    Score,
    curves_of,
    geometric_mean,
    mean_curves,
    mean_score,
    score_run,
)

JSON_VERSION = 1


class RunResult(NamedTuple):
    clip: str
    variation: str
    input: str
    tracker: str
    is_peer: bool
    seed: int
    score: Score
    curves: Curves
    reliability: Reliability
    cover: CoverScore | None = None


class Summary(NamedTuple):
    tracker: str
    is_peer: bool
    clips: int
    frames_per_second: float
    """The geometric mean over clips, so that two trackers' figures divide to their speed ratio."""
    score: Score
    curves: Curves
    reliability: Reliability


def results_of(clip: str, playbacks: Iterable[Playback]) -> Iterator[RunResult]:
    for playback in playbacks:
        plan = playback.plan
        for run in playback.runs:
            spec = run.spec
            cover = score_cover(run, plan) if plan.variation == COVER else None
            score, curves = score_run(run, plan.labels, plan.absent), curves_of(run, plan.labels)
            reliability = reliability_of(run.boxes, run.confidence, plan.labels, plan.absent)
            yield RunResult(
                clip, plan.variation, run.kind, spec.name, spec.is_peer, spec.seed, score, curves, reliability, cover
            )


def grouped(results: Iterable[RunResult], field: str) -> dict[str, list[RunResult]]:
    """Records by their value in one field, in order of first appearance."""
    groups: dict[str, list[RunResult]] = {}
    for result in results:
        groups.setdefault(str(getattr(result, field)), []).append(result)
    return groups


def clip_scores(results: Iterable[RunResult]) -> dict[str, Score]:
    """One tracker's score on each clip: the mean over its seeds."""
    return {clip: mean_score(r.score for r in runs) for clip, runs in grouped(results, "clip").items()}


def set_score(results: Iterable[RunResult]) -> Score:
    """One tracker's score on the set: every clip counts alike, however long."""
    return mean_score(clip_scores(results).values())


def summaries(results: Iterable[RunResult]) -> dict[tuple[str, str], list[Summary]]:
    """Each tracker's results on the set, by variation and input. The cover test has its own scores, and is left out."""
    return {
        (variation, kind): [_summary(runs) for runs in grouped(of_kind, "tracker").values()]
        for variation, of_variation in grouped(results, "variation").items()
        if variation != COVER
        for kind, of_kind in grouped(of_variation, "input").items()
    }


def _summary(runs: list[RunResult]) -> Summary:
    clips = grouped(runs, "clip").values()
    curves = mean_curves(mean_curves(run.curves for run in of_clip) for of_clip in clips)
    speed = 1 / geometric_mean(score.tracking_mean for score in clip_scores(runs).values())
    reliability = pooled(run.reliability for run in runs)
    return Summary(runs[0].tracker, runs[0].is_peer, len(clips), speed, set_score(runs), curves, reliability)


def as_json(results: Sequence[RunResult]) -> str:
    document = {
        "version": JSON_VERSION,
        "edgetrack": edgetrack.__version__,
        "machine": platform.machine(),
        "vector_path": edgetrack.vector_path(),
        "thresholds": {"success": OVERLAP_THRESHOLDS, "precision": ERROR_THRESHOLDS, "reliability": CONFIDENCE_EDGES},
        "summaries": [
            {"variation": variation, "input": kind} | summary._asdict()
            for (variation, kind), trackers in summaries(results).items()
            for summary in trackers
        ],
        "runs": list(results),
    }
    return json.dumps(_plain(document), allow_nan=False)


def _plain(value: object) -> object:
    """The value in JSON's terms: named tuples become objects, arrays lists, and NaN null."""
    if isinstance(value, RunResult | Score | CoverScore | Curves | Reliability):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    return None if isinstance(value, float) and math.isnan(value) else value
