"""The tables that `edgetrack eval` prints."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from edgetrack.evaluation.cover import COVER
from edgetrack.evaluation.markdown import counted, micros, number, table
from edgetrack.evaluation.results import RunResult, clip_scores, grouped, set_score
from edgetrack.evaluation.scores import mean, over_known, speed_ratio

# The scores that can be listed clip by clip: their field, title and format.
PER_CLIP = {
    "auc": ("auc", "AUC", ".3f"),
    "precision": ("precision", "Precision", ".3f"),
    "error": ("centre_error", "Centre error in pixels", ".1f"),
    "lost": ("lost_share", "Frames reported lost", ".0%"),
    "on-target": ("on_target", "On target", ".1%"),
    "false-tracking": ("false_tracking", "False tracking", ".1%"),
    "time": ("tracking_mean", "Mean time of a tracking frame", ""),
    "tail": ("tail_ratio", "99th-percentile frame over median tracking frame", ".2f"),
}


def score_tables(results: Sequence[RunResult], per_clip: Sequence[str] = ("auc",)) -> Iterator[str]:
    for kind, of_kind in grouped(results, "input").items():
        passes = grouped(of_kind, "variation")
        cover = passes.pop(COVER, None)
        for variation, runs in passes.items():
            setting = f"{counted(len(grouped(runs, 'clip')), 'clip')}, {variation}, {kind}"
            for name in per_clip:
                yield _per_clip_table(runs, name, setting)
            yield _accuracy_table(runs, setting)
            yield _time_table(runs, setting)
        if len(passes) > 1:
            yield _variations_table(passes, kind)
        if cover:
            yield _cover_table(cover, kind)


def _per_clip_table(results: Sequence[RunResult], name: str, setting: str) -> str:
    field, title, number_format = PER_CLIP[name]
    trackers = grouped(results, "tracker")
    columns = [
        [getattr(s, field) for s in (*clip_scores(runs).values(), set_score(runs))] for runs in trackers.values()
    ]
    rows = [
        [clip, *(number(value, number_format) if number_format else micros(value) for value in values)]
        for clip, *values in zip([*grouped(results, "clip"), "mean"], *columns, strict=True)
    ]
    return table(f"{title} by clip ({setting})", ["clip", *trackers], rows)


def _accuracy_table(results: Sequence[RunResult], setting: str) -> str:
    rows = []
    for name, runs in grouped(results, "tracker").items():
        score = set_score(runs)
        aucs = [set_score(of_seed).auc for of_seed in grouped(runs, "seed").values()]
        spread = f"{min(aucs):.3f} to {max(aucs):.3f}" if len(aucs) > 1 else "-"
        figures = [f"{score.precision:.3f}", f"{score.centre_error:.1f}", f"{score.lost_share:.0%}"]
        figures += [f"{score.on_target:.1%}", f"{score.false_tracking:.1%}"]
        rows.append([name, str(len(aucs)), f"{score.auc:.3f}", spread, *figures])
    header = [
        "tracker",
        "seeds",
        "AUC",
        "AUC by seed",
        "precision",
        "centre error",
        "lost",
        "on target",
        "false tracking",
    ]
    return table(f"Accuracy ({setting})", header, rows)


def _time_table(results: Sequence[RunResult], setting: str) -> str:
    trackers = grouped(results, "tracker")
    by_clip = {name: list(clip_scores(runs).values()) for name, runs in trackers.items()}
    peers = [name for name, runs in trackers.items() if runs[0].is_peer]
    rows = []
    for name, runs in trackers.items():
        score = set_score(runs)
        worst_tail = over_known(np.max, (s.tail_ratio for s in by_clip[name]))
        rows.append(
            [
                name,
                *map(micros, (score.tracking_mean, score.tracking_median, score.lost_mean, score.init)),
                *(number(ratio, ".2f") for ratio in (score.tail_ratio, worst_tail)),
                *(number(speed_ratio(by_clip[name], by_clip[peer]), ".2f") for peer in peers),
            ]
        )
    header = ["tracker", "tracking mean", "median", "lost mean", "init", "p99/median", "worst clip's"]
    return table(f"Time ({setting})", header + [f"x {peer}" for peer in peers], rows)


def _variations_table(passes: dict[str, list[RunResult]], kind: str) -> str:
    aucs: dict[str, list[float]] = {}
    for results in passes.values():
        for name, runs in grouped(results, "tracker").items():
            aucs.setdefault(name, []).append(set_score(runs).auc)
    rows = [[name, *(f"{auc:.3f}" for auc in (*values, mean(values)))] for name, values in aucs.items()]
    return table(f"AUC by variation ({kind})", ["tracker", *passes, "mean"], rows)


def _cover_table(results: Sequence[RunResult], kind: str) -> str:
    rows = []
    for name, runs in grouped(results, "tracker").items():
        kept = [run.cover for run in runs if run.cover]
        shares = np.mean(kept, axis=0) if kept else [math.nan] * 3
        rows.append([name, f"{len(kept)} of {len(runs)}", *(number(share, ".1%") for share in shares)])
    title = f"Cover test ({counted(len(grouped(results, 'clip')), 'clip')}, {kind})"
    return table(title, ["tracker", "runs on target", "presence", "absence", "found again"], rows)
