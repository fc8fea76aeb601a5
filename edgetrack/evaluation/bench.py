"""Time trackers on generated scenes, without OpenCV."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgetrack.evaluation.adapters import EdgetrackAdapter, TrackerSpec
from edgetrack.evaluation.formats import convert
from edgetrack.evaluation.markdown import micros, number, table
from edgetrack.evaluation.runs import Run, batch_length, feed_batch, owned_frames
from edgetrack.evaluation.scores import Score, score_run, speed_ratio
from edgetrack.sources.pattern import Pattern
from edgetrack.tracking.frames import Box, Frame, Pixels

_INIT_REPEATS = 5


class Scene(NamedTuple):
    size: tuple[int, int]
    box_side: int


class Timing(NamedTuple):
    scene: Scene
    input: str
    spec: TrackerSpec
    score: Score
    failure: str
    memory_bytes: int | None
    stage_seconds: dict[str, float]
    """Per frame. Empty for a peer."""


class _StageTimingAdapter(EdgetrackAdapter):
    """Runs beside the timed tracker, so that reading the clock at each stage does not count toward whole frames.

    The stages' sum leaves out the Python around the core, and takes in every frame, lost or cold.
    """

    def start(self, frame: Frame, box: Box, time: float) -> float:
        seconds = super().start(frame, box, time)
        self.tracker.time_stages()
        return seconds


def time_scene(scene: Scene, specs: Sequence[TrackerSpec], kinds: Sequence[str], frames: int) -> list[Timing]:
    demo = Pattern(size=scene.size, frames=frames, target=(scene.box_side, scene.box_side))
    first_box = demo.box
    runs = [Run(spec, kind, first_box, frames) for kind in kinds for spec in specs]
    stage_runs = {run: _stage_run(run, run.adapter) for run in runs if isinstance(run.adapter, EdgetrackAdapter)}

    truth = np.empty((frames, 4))
    batch: list[Pixels] = []
    times: list[float] = []
    inits = {}
    for position, (frame, time) in enumerate(owned_frames(demo)):
        if position == 0:
            inits = {run: _init_seconds(run, frame, first_box) for run in stage_runs}
        truth[position] = demo.box
        batch.append(frame)
        times.append(time)
        if len(batch) == batch_length(frame) or position == frames - 1:
            feed_batch([*runs, *stage_runs.values()], batch, times)
            batch, times = [], []

    timings = []
    for run in runs:
        score, memory, stages = score_run(run, truth), None, {}
        if run in stage_runs and isinstance(staged := stage_runs[run].adapter, EdgetrackAdapter):
            score, memory = score._replace(init=inits[run]), staged.tracker.memory_bytes
            stages = {name: total / (frames - 1) for name, total in staged.tracker.stage_seconds.items()}
        timings.append(Timing(scene, run.kind, run.spec, score, run.failure, memory, stages))
    return timings


def _stage_run(run: Run, adapter: EdgetrackAdapter) -> Run:
    tracker = adapter.tracker
    spec = run.spec._replace(make=lambda: _StageTimingAdapter(tracker.method, tracker.components, tracker.seed))
    return Run(spec, run.kind, run.first_box, len(run.boxes))


def _init_seconds(run: Run, bgr: Pixels, box: Box) -> float:
    frame = convert(bgr, run.kind)
    return statistics.median(run.spec.make().start(frame, box, 0.0) for _ in range(_INIT_REPEATS))


def bench_report(timings: Sequence[Timing]) -> Iterator[str]:
    peers = {(t.scene, t.input, t.spec.name): t.score for t in timings if t.spec.is_peer}
    peer_names = list(dict.fromkeys(name for _, _, name in peers))
    rows = []
    for timing in timings:
        score = timing.score
        rows.append(
            [
                timing.spec.name,
                *_setting(timing),
                *map(micros, (score.init, score.tracking_mean, score.tracking_median)),
                number(score.tail_ratio, ".2f"),
                number(1 / score.tracking_mean, ".0f"),
                "-" if timing.memory_bytes is None else f"{timing.memory_bytes / 1000:.0f}",
                f"{score.auc:.2f}",
                f"{score.lost_share:.0%}",
                *(number(speed_ratio([score], [peers[timing.scene, timing.input, p]]), ".2f") for p in peer_names),
            ]
        )
    header = ["tracker", "frame", "box", "input", "init", "mean", "median", "p99/median", "frames/s", "kB", "AUC"]
    yield table("Whole frames", [*header, "lost", *(f"x {name}" for name in peer_names)], rows, text_columns=4)

    for name in dict.fromkeys(t.spec.name for t in timings if t.stage_seconds):
        own = [t for t in timings if t.spec.name == name]
        stages = list(dict.fromkeys(stage for t in own for stage in t.stage_seconds))
        seconds = [[t.stage_seconds.get(stage, 0.0) for stage in stages] for t in own]
        rows = [[*_setting(t), *map(micros, (*row, sum(row)))] for t, row in zip(own, seconds, strict=True)]
        yield table(f"Stages of {name}, mean per frame", ["frame", "box", "input", *stages, "sum"], rows, 3)


def _setting(timing: Timing) -> list[str]:
    return ["{}x{}".format(*timing.scene.size), str(timing.scene.box_side), timing.input]
