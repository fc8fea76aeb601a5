"""The scores of a whole evaluation, one record per run."""

import json
import math
import platform
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import edgetrack
from edgetrack.evaluation.cover import COVER, CoverScore, score_cover
from edgetrack.evaluation.playback import Showing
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


class Record(NamedTuple):
    clip: str
    variation: str
    input: str
    tracker: str
    is_peer: bool
    seed: int
    score: Score
    curves: Curves
    cover: CoverScore | None = None


class Summary(NamedTuple):
    tracker: str
    is_peer: bool
    clips: int
    frames_per_second: float
    """The geometric mean over clips, so that two trackers' figures divide to their speed ratio."""
    score: Score
    curves: Curves


def records_of(clip: str, showings: Iterable[Showing]) -> Iterator[Record]:
    for showing in showings:
        plan = showing.plan
        for run in showing.runs:
            who = run.contender
            cover = score_cover(run, plan) if plan.variation == COVER else None
            score, curves = score_run(run, plan.labels), curves_of(run, plan.labels)
            yield Record(clip, plan.variation, run.kind, who.name, who.is_peer, who.seed, score, curves, cover)


def grouped(records: Iterable[Record], field: str) -> dict[str, list[Record]]:
    """Records by their value in one field, in order of first appearance."""
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(str(getattr(record, field)), []).append(record)
    return groups


def clip_scores(records: Iterable[Record]) -> dict[str, Score]:
    """One tracker's score on each clip: the mean over its seeds."""
    return {clip: mean_score(r.score for r in runs) for clip, runs in grouped(records, "clip").items()}


def set_score(records: Iterable[Record]) -> Score:
    """One tracker's score on the set: every clip counts alike, however long."""
    return mean_score(clip_scores(records).values())


def summaries(records: Iterable[Record]) -> dict[tuple[str, str], list[Summary]]:
    """Each tracker's results on the set, by variation and input. The cover test has its own scores, and is left out."""
    return {
        (variation, kind): [_summary(runs) for runs in grouped(of_kind, "tracker").values()]
        for variation, of_variation in grouped(records, "variation").items()
        if variation != COVER
        for kind, of_kind in grouped(of_variation, "input").items()
    }


def _summary(runs: list[Record]) -> Summary:
    clips = grouped(runs, "clip").values()
    curves = mean_curves(mean_curves(run.curves for run in of_clip) for of_clip in clips)
    speed = 1 / geometric_mean(score.tracking_mean for score in clip_scores(runs).values())
    return Summary(runs[0].tracker, runs[0].is_peer, len(clips), speed, set_score(runs), curves)


def as_json(records: Sequence[Record]) -> str:
    document = {
        "version": JSON_VERSION,
        "edgetrack": edgetrack.__version__,
        "machine": platform.machine(),
        "vector_path": edgetrack.vector_path(),
        "thresholds": Curves(OVERLAP_THRESHOLDS, ERROR_THRESHOLDS),
        "summaries": [
            {"variation": variation, "input": kind} | summary._asdict()
            for (variation, kind), trackers in summaries(records).items()
            for summary in trackers
        ],
        "runs": list(records),
    }
    return json.dumps(_plain(document), allow_nan=False)


def _plain(value: object) -> object:
    """The value in JSON's terms: named tuples become objects, arrays lists, and NaN null."""
    if isinstance(value, Record | Score | CoverScore | Curves):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray):
        return value.tolist()
    return None if isinstance(value, float) and math.isnan(value) else value
