"""Measure each of iwmil's changes alone against wmil.

python benchmarks/iwmil_ablation.py CLIP_FOLDER
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from engine_adapter import EngineAdapter

from edgetrack.cli.comparison import Parser, progress, typed
from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.markdown import counted, table
from edgetrack.evaluation.playback import play_clip
from edgetrack.evaluation.results import grouped, results_of, set_score
from edgetrack.pipeline.values import whole
from edgetrack.tracking.methods import preset_components
from edgetrack.tracking.methods.boosted import RECIPES, Recipe, recipe_engine

WMIL, IWMIL = RECIPES["wmil"], RECIPES["iwmil"]
VARIANTS = {
    "wmil": WMIL,
    "with the new bag": WMIL._replace(weighting=IWMIL.weighting, bag=IWMIL.bag),
    "- only its field weights": WMIL._replace(weighting=IWMIL.weighting),
    "- only its noisy-OR": WMIL._replace(bag=IWMIL.bag),
    "with the dynamic probability": WMIL._replace(probability=IWMIL.probability),
    "with both: iwmil": IWMIL,
}


def adapter(recipe: Recipe, seed: int) -> EngineAdapter:
    return EngineAdapter(recipe_engine(recipe, preset_components("wmil", "balanced"), seed))


def measure(options: argparse.Namespace) -> int:
    specs = [
        TrackerSpec(name, partial(adapter, recipe, seed), seed)
        for name, recipe in VARIANTS.items()
        for seed in range(options.seeds)
    ]
    clips = find_clips(options.folder)
    results = []
    for clip in clips:
        progress(clip.name)
        results += results_of(clip.name, play_clip(clip, specs))

    by_variant = grouped(results, "tracker")
    by_seed = {
        name: np.array([set_score(of_seed).auc for of_seed in grouped(runs, "seed").values()])
        for name, runs in by_variant.items()
    }
    rows = []
    for name, runs in by_variant.items():
        score, gains = set_score(runs), by_seed[name] - by_seed["wmil"]
        gain = f"{gains.mean():+.3f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.3f}" if name != "wmil" else ""
        rows.append([name, f"{score.auc:.3f}", gain, f"{score.precision:.3f}"])
    title = f"{counted(len(clips), 'clip')}, {counted(options.seeds, 'seed')}; ± is the standard error over seeds"
    print(table(title, ["variant", "AUC", "gain", "precision"], rows))
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("--seeds", type=typed(whole(2, 100)), default=10, help="default: 10")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
