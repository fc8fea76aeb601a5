"""Fit the default method's verifier on a folder of labelled clips, and write its weights.

python -m tuning.verifier FOLDER
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from edgetrack.tracking.methods.verifier import WEIGHTS
from tuning.folds import fold_of, weights_without
from tuning.frame_cache import cached_clips
from tuning.verifier.examples import EXAMPLE, ExampleMaker, Material, material_of
from tuning.verifier.export import load_weights, save_weights
from tuning.verifier.mining import add_mistakes
from tuning.verifier.network import Verifier
from tuning.verifier.training import batch_of, measure, train

_ROUNDS = (0.02, 1), (0.54, 1), (0.44, 0.6)
"""Each one's share of the steps, and of the learning rate."""
_EXAMPLES_PER_STEP, _MOST_EXAMPLES = 5, 170_000
_MEASURED_EXAMPLES, _CALIBRATING_EXAMPLES = 2000, 300
_REFINING_RATE = 0.15


def examples_of(materials: list[Material], count: int, random: np.random.Generator) -> NDArray:
    maker = ExampleMaker(materials, random)
    return np.fromiter((maker.example() for _ in range(count)), EXAMPLE, count)


def train_round(
    model: Verifier, materials: list[Material], steps: int, rate: float, random: np.random.Generator
) -> None:
    train(model, examples_of(materials, min(steps * _EXAMPLES_PER_STEP, _MOST_EXAMPLES), random), steps, rate, random)


def mine(model: Verifier, materials: list[Material], random: np.random.Generator) -> None:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / "draft.npy"
        save_weights(model, draft)
        for material in materials:
            add_mistakes(material, materials, draft, random)


def fitted(materials: list[Material], steps: int, random: np.random.Generator) -> Verifier:
    """Each round gives a tracker, whose mistakes are the next round's hardest examples."""
    model = Verifier()
    for number, (share, rate) in enumerate(_ROUNDS):
        if number:
            mine(model, materials, random)
        train_round(model, materials, max(round(steps * share), 1), rate, random)
    return model


def refined(weights: Path, materials: list[Material], steps: int, random: np.random.Generator) -> Verifier:
    """One more round, from weights that are already fitted."""
    examples = examples_of(materials, min(steps, _CALIBRATING_EXAMPLES), random)
    model = load_weights(weights, batch_of(examples, vary=True).channels)
    mine(model, materials, random)
    train_round(model, materials, steps, _REFINING_RATE, random)
    return model


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("--steps", type=int, default=80_000, help="of training (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--refine", type=Path, metavar="FILE.npy", help="go on from these weights, for one round")
    parser.add_argument("--into", type=Path, default=WEIGHTS.parent, metavar="FOLDER", help="(default: the package)")
    parser.add_argument("--without-fold", type=int, choices=(0, 1), help="hold out half of the clips, and score them")
    options = parser.parse_args(argv)
    cv2.setRNGSeed(options.seed)
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    used, held_out = [], []
    for clip in cached_clips(options.folder):
        (held_out if fold_of(clip.clip.name) == options.without_fold else used).append(material_of(clip, random))
    if not used:
        parser.error("every clip is in the fold that is held out")
    if options.refine:
        model = refined(options.refine, used, options.steps, random)
    else:
        model = fitted(used, options.steps, random)
    options.into.mkdir(parents=True, exist_ok=True)
    whole = options.without_fold is None
    save_weights(model, options.into / WEIGHTS.name if whole else weights_without(options.without_fold, options.into))
    for name, materials in ("fitted", used), ("held out", held_out):
        if materials:
            examples = examples_of(materials, min(options.steps, _MEASURED_EXAMPLES), random)
            scores = measure(model, examples[examples["is_real"]])
            print(f"{len(materials)} clips {name}:", ", ".join(f"{key} {value:.3f}" for key, value in scores.items()))


if __name__ == "__main__":
    main()
