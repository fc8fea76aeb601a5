"""Search for better parameters by simultaneous perturbation, on random episodes of labelled clips.

python -m tuning.search FOLDER colour_rate=0.03 lost_below=0.5
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate
from tqdm import tqdm

from edgetrack.tracking.methods.parameters import DEFAULTS, Parameters
from tuning.episodes import random_plan
from tuning.experiment import Trial, play, scores_of, worker_clips, workers_for
from tuning.frame_cache import cached_clips

_WORTH = np.array([1, -1.3, 0.4])
"""Of AUC, false tracking and on target."""
_STEP = 12
"""In spreads, for each unit of slope."""
_LARGEST_DIFFERENCE = 0.3
"""One episode that flips from success to failure must not outweigh all others."""


def moved(spreads: dict[str, float], offsets: NDArray[np.float64]) -> Parameters:
    """The defaults, with each parameter moved by so many of its spreads."""
    pairs = zip(spreads.items(), offsets, strict=True)
    return dataclasses.replace(DEFAULTS, **{name: getattr(DEFAULTS, name) + by * size for (name, size), by in pairs})


def _slope(job: tuple[int, int, dict[str, float], NDArray[np.float64], Trial]) -> NDArray[np.float64]:
    """One episode is played twice, with every parameter moved one way and then the other."""
    index, seed, spreads, offsets, trial = job
    clip, random = worker_clips[index], np.random.default_rng([index, seed])
    plan, signs = random_plan(clip, random), random.choice([-1, 1], len(spreads))
    up, down = (
        _WORTH @ scores_of(play(clip, plan, moved(spreads, offsets + way * signs), trial, seed), plan)
        for way in (1, -1)
    )
    return np.clip(up - down, -_LARGEST_DIFFERENCE, _LARGEST_DIFFERENCE) / 2 * signs


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("spreads", nargs="+", metavar="NAME=SPREAD", help="a parameter, and how far to vary it")
    parser.add_argument("--rounds", type=int, default=60, help="each plays two episodes of every clip")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folds", type=Path, metavar="FOLDER", help="play each clip with a verifier that never saw it")
    options = parser.parse_args(argv)
    try:
        spreads = {name: float(size) for name, size in (text.split("=") for text in options.spreads)}
        moved(spreads, np.zeros(len(spreads)))
    except (AttributeError, ValueError) as error:
        parser.error(f"give NAME=NUMBER, with a name from tracking/methods/parameters.py: {error}")
    clips = cached_clips(options.folder)
    offsets, slopes = np.zeros(len(spreads)), []
    with workers_for(clips) as pool:
        for seed in tqdm(options.seed * options.rounds + np.arange(options.rounds), disable=None):
            jobs = [(index, int(seed), spreads, offsets, Trial(folds=options.folds)) for index in range(len(clips))]
            slopes += pool.map(_slope, jobs, chunksize=1)
            offsets = offsets + _STEP * np.mean(slopes[-len(jobs) :], axis=0)
    found, errors = moved(spreads, offsets), np.std(slopes, axis=0) / np.sqrt(len(slopes))
    rows = zip(spreads, np.mean(slopes, axis=0) / errors, strict=True)
    table = [(name, getattr(DEFAULTS, name), getattr(found, name), certainty) for name, certainty in rows]
    print(tabulate(table, ["parameter", "default", "found", "slope / error"], floatfmt=".4g"))


if __name__ == "__main__":
    main()
