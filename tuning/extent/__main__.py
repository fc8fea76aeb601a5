"""Fit the network that finds the box of the object at a point, on a folder of labelled clips, and write its weights.

python -m tuning.extent FOLDER
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from edgetrack.acquire.extent import WEIGHTS, box_around
from edgetrack.evaluation.scores import overlaps
from tuning.extent.examples import EXAMPLE, ExampleMaker
from tuning.extent.other_objects import DETECTOR, load_detector, objects_in
from tuning.extent.training import Extent, train
from tuning.folds import fold_of
from tuning.frame_cache import CachedClip, cached_clips

_EXAMPLES_PER_STEP = 10
_MEASURED_FRAMES = 8


def mean_overlap(clip: CachedClip, weights: Path) -> float:
    """Of the boxes found from the labels' centres."""
    labels = clip.clip.labels
    size = np.array(clip.frames[0].y.shape[::-1])
    visible = np.flatnonzero(~np.isnan(labels[:, 0]))
    numbers = visible[np.linspace(0, len(visible) - 1, _MEASURED_FRAMES).astype(int)]
    boxes = [
        box_around(clip.frames[n], (labels[n, :2] + labels[n, 2:] / 2).clip(0, size - 1), weights) for n in numbers
    ]
    return float(overlaps(np.array(boxes), labels[numbers]).mean())


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("--steps", type=int, default=8000, help="of training (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--into", type=Path, default=WEIGHTS, metavar="FILE.npy", help="(default: the package's)")
    parser.add_argument("--without-fold", type=int, choices=(0, 1), help="hold out half of the clips, and score them")
    parser.add_argument("--detector", default=DETECTOR, help="a Hugging Face model, or none (default: %(default)s)")
    options = parser.parse_args(argv)
    cv2.setRNGSeed(options.seed)
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    used, held_out = [], []
    for clip in cached_clips(options.folder):
        (held_out if fold_of(clip.clip.name) == options.without_fold else used).append(clip)
    if not used:
        parser.error("every clip is in the fold that is held out")
    detector = None if options.detector == "none" else load_detector(options.detector)
    others = [other for clip in used for other in objects_in(clip, detector)] if detector else []
    maker, count, model = ExampleMaker(used, others, random), options.steps * _EXAMPLES_PER_STEP, Extent()
    train(model, np.fromiter((maker.example() for _ in range(count)), EXAMPLE, count), options.steps, random)
    model.save(options.into)
    for name, clips in ("fitted", used), ("held out", held_out):
        if clips:
            print(f"{len(clips)} clips {name}: overlap {np.mean([mean_overlap(c, options.into) for c in clips]):.3f}")


if __name__ == "__main__":
    main()
