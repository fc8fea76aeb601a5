"""Score sets of the default method's parameters on a folder of labelled clips, against a baseline.

python -m tuning.experiment FOLDER --set colour_rate=0.2 --set scale_gain=0.5,aspect_gain=0.2
"""

import argparse
import dataclasses
import multiprocessing.pool
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from edgetrack import PRESETS
from edgetrack.evaluation.scores import score_states, success_curve
from edgetrack.evaluation.variations import Plan, plan_variation
from edgetrack.tracking.methods import fields, preset_components
from edgetrack.tracking.methods.parameters import DEFAULTS, Parameters
from edgetrack.tracking.methods.verifier import WEIGHTS
from tuning.folds import fold_of, weights_without
from tuning.frame_cache import CachedClip, cached_clips

SCORES = ("AUC", "false tracking", "on target")
VARIATIONS = ("plain", "mid", "backwards", "skip")

worker_clips: list[CachedClip] = []  # The workers inherit these, already mapped.


class Trial(NamedTuple):
    """How every set of parameters is played."""

    preset: str = "balanced"
    folds: Path | None = None
    """A folder of verifiers that have each missed one fold, in place of the package's."""
    variations: Sequence[str] = VARIATIONS


class Trace(NamedTuple):
    """What a tracker answered at each frame."""

    boxes: NDArray[np.float64]
    lost: NDArray[np.bool_]
    confidences: NDArray[np.float64]


def changed(parameters: Parameters, settings: str) -> Parameters:
    """`settings` is NAME=VALUE, any number of times with commas between."""
    pairs = (setting.split("=") for setting in settings.split(",") if setting)
    return dataclasses.replace(parameters, **{name: float(value) for name, value in pairs})


def play(clip: CachedClip, plan: Plan, parameters: Parameters, trial: Trial, seed: int) -> Trace:
    weights = weights_without(fold_of(clip.clip.name), trial.folds) if trial.folds else WEIGHTS
    engine = fields.new_engine("fields", preset_components("fields", trial.preset), seed, parameters, weights)
    frames = (plan.alter(position, clip.frames[number]) for position, number in enumerate(plan.order))
    engine.start(next(frames), plan.first_box)
    intervals = np.rint(abs(np.diff(clip.times[plan.order])) * 1e6).astype(int).clip(1).tolist()
    steps = [engine.step(frame, interval)[:3] for frame, interval in zip(frames, intervals, strict=True)]
    return Trace(*map(np.array, zip((plan.first_box, False, 1.0), *steps, strict=True)))


def scores_of(trace: Trace, plan: Plan) -> tuple[float, float, float]:
    states = score_states(trace.boxes, trace.lost, plan.labels, plan.absent)
    return float(success_curve(trace.boxes, plan.labels).mean()), states.false_tracking, states.on_target


def workers_for(clips: list[CachedClip]) -> multiprocessing.pool.Pool:
    """One process to a core. A job names its clip by an index into `worker_clips`."""
    worker_clips[:] = clips
    return multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)))


def _score_clip(job: tuple[int, Parameters, Trial]) -> NDArray[np.float64]:
    index, parameters, trial = job
    clip = worker_clips[index]
    plans = filter(None, (plan_variation(name, clip.clip, clip.frames[0].y.shape[1]) for name in trial.variations))
    return np.mean([scores_of(play(clip, plan, parameters, trial, seed), plan) for seed, plan in enumerate(plans)], 0)


def score_sets(clips: list[CachedClip], sets: Iterable[Parameters], trial: Trial) -> Iterator[NDArray[np.float64]]:
    """Each set's (clip, score) array. Each variation is played with its own seed."""
    with workers_for(clips) as pool:
        for parameters in sets:
            jobs = [(index, parameters, trial) for index in range(len(clips))]
            yield np.array(pool.map(_score_clip, jobs, chunksize=1))


def row(name: str, scores: NDArray[np.float64], baseline: NDArray[np.float64]) -> list[str]:
    changes = scores - baseline
    errors = changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
    columns = zip(scores.mean(axis=0), changes.mean(axis=0), errors, strict=True)
    return [name] + [
        f"{mean:.3f}" + f" {change:+.3f} ± {error:.3f}" * changes.any().item() for mean, change, error in columns
    ]


def compare(folder: Path, settings: dict[str, str], trial: Trial, kept: Path | None = None) -> NDArray[np.float64]:
    """Print a row for the defaults and for each named change to them. Return the defaults' scores."""
    sets = {"defaults": DEFAULTS} | {name: changed(DEFAULTS, text) for name, text in settings.items()}
    results = dict(zip(sets, score_sets(cached_clips(folder), sets.values(), trial), strict=True))
    baseline = np.load(kept) if kept else results["defaults"]
    rows = [row(name, scores, baseline) for name, scores in results.items()]
    print(tabulate(rows, ["", *SCORES], disable_numparse=True))
    return results["defaults"]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE,...", help="one set to score")
    parser.add_argument("--preset", choices=PRESETS, default="balanced")
    parser.add_argument("--folds", type=Path, metavar="FOLDER", help="play each clip with a verifier that never saw it")
    parser.add_argument("--save", type=Path, metavar="FILE.npy", help="keep the defaults' scores")
    parser.add_argument("--baseline", type=Path, metavar="FILE.npy", help="compare with kept scores, not the defaults'")
    options = parser.parse_args(argv)
    try:
        for settings in options.set:
            changed(DEFAULTS, settings)
    except (TypeError, ValueError) as error:
        parser.error(f"--set takes NAME=NUMBER, with a name from tracking/methods/parameters.py: {error}")
    trial = Trial(options.preset, options.folds)
    scores = compare(options.folder, {settings: settings for settings in options.set}, trial, options.baseline)
    if options.save:
        np.save(options.save, scores)


if __name__ == "__main__":
    main()
