"""The scores of a whole evaluation, one record per run."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import edgetrack
from edgetrack.evaluation.cover import COVER, CoverScore, score_cover
from edgetrack.evaluation.playback import Showing
from edgetrack.evaluation.scores import Score, mean_score, score_run

JSON_VERSION = 1


class Record(NamedTuple):
    clip: str
    variation: str
    input: str
    tracker: str
    is_peer: bool
    seed: int
    score: Score
    cover: CoverScore | None = None


def records_of(clip: str, showings: Iterable[Showing]) -> Iterator[Record]:
    for showing in showings:
        plan = showing.plan
        for run in showing.runs:
            who = run.contender
            cover = score_cover(run, plan) if plan.variation == COVER else None
            score = score_run(run, plan.labels)
            yield Record(clip, plan.variation, run.kind, who.name, who.is_peer, who.seed, score, cover)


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


def as_json(records: Iterable[Record]) -> str:
    runs = [
        record._asdict()
        | {
            "score": {name: None if math.isnan(value) else value for name, value in record.score._asdict().items()},
            "cover": record.cover._asdict() if record.cover else None,
        }
        for record in records
    ]
    return json.dumps({"version": JSON_VERSION, "vector_path": edgetrack.vector_path(), "runs": runs}, indent=1)
