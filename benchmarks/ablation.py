"""Score the default method with each of its parts switched off in turn.

python benchmarks/ablation.py CLIP_FOLDER

The core has no switches, so each variant is compiled from a copy of the source with some constants changed.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from engine_adapter import EngineAdapter

from edgetrack.cli.comparison import Parser, progress, typed
from edgetrack.cli.values import whole
from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.cover import COVER
from edgetrack.evaluation.markdown import counted, table
from edgetrack.evaluation.playback import play_clip
from edgetrack.evaluation.results import RunResult, grouped, results_of, set_score
from edgetrack.evaluation.variations import VARIATIONS
from edgetrack.tracking import _native
from edgetrack.tracking.methods import fields, preset_components
from edgetrack.tracking.methods.curves import curve_table

PROJECT = Path(__file__).parents[1]
NEVER = 1_000_000


class Variant(NamedTuple):
    constants: dict[str, int]
    silenced_lanes: slice = slice(0)


VARIANTS = {
    "nothing": Variant({}),
    "the corner step": Variant({"SHIFT_GAIN": 0, "SIZE_GAIN": 0, "STRONGEST_STRETCH": 0}),
    "the weighted bag": Variant({"BAG_WIDTH": 0, "NARROWEST_BAG": 110}),
    "the weight step after the first frame": Variant({"FRAME_STEP": 0, "KEPT_WEIGHT": 32767}),
    "the distribution-field lanes": Variant({}, fields.LAYERS),
    "the chroma lanes": Variant({}, fields.CHROMA),
    "the colour likelihood": Variant({"COLOUR_SHARE": 0}, slice(fields.LIKELIHOOD, None)),
    "scale and aspect": Variant({"LARGEST_STRETCH": 0, "STRONGEST_STRETCH": 0}),
    "the template's shift": Variant({"SHIFT_SHARE": 0}),
    "the cost of distance": Variant({"DISTANCE_COST": 0}),
    "the motion model": Variant({"FIRST_MOMENTUM": 0, "MISS_WEIGHT": NEVER}),
    "the history": Variant({"DOUBT_FRAMES": 0, "LONG_SHOTS_AFTER": NEVER}),
    "looking elsewhere": Variant({"LOOKS": 1, "AWAY_FRAMES": NEVER, "DOUBT_FRAMES": 0}),
}


def compiled(constants: dict[str, int], folder: Path) -> ModuleType:
    standard = _native.load("fields_engine")
    if not constants:
        return standard
    shutil.copytree(PROJECT / "cython_src", folder / "cython_src")
    sources = [folder / "cython_src/fields_engine.pyx", *folder.glob("cython_src/fields/*.pxd")]
    for name, value in constants.items():
        definition = re.compile(rf"^(    {name} = )\d+", re.MULTILINE)
        (source,) = (path for path in sources if definition.search(path.read_text()))
        source.write_text(definition.sub(rf"\g<1>{value}", source.read_text()))
    command = [sys.executable, PROJECT / "setup.py", "build_ext", "--build-lib", "built"]
    environment = os.environ | {"EDGETRACK_MODULES": "fields_engine"}
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    (library,) = folder.glob(f"built/**/{Path(standard.__file__).name}")
    specification = importlib.util.spec_from_file_location(standard.__name__, library)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def follower(module: ModuleType, variant: Variant, seed: int) -> EngineAdapter:
    gains = fields.gain_table().copy()
    gains[:, variant.silenced_lanes] = 0
    tables = fields.gradient_table(), fields.tone_table(), fields.colour_table(), gains, curve_table()
    return EngineAdapter(module.Fields(preset_components("fields", "balanced"), seed, *tables))


def row(name: str, runs: list[RunResult], whole_method: list[RunResult]) -> list[str]:
    def clip_means(records: list[RunResult]) -> np.ndarray:
        played = [record for record in records if record.variation != COVER]
        return np.array([np.mean([r.score.auc for r in of_clip]) for of_clip in grouped(played, "clip").values()])

    changes = clip_means(runs) - clip_means(whole_method)
    change = f"{changes.mean():+.3f} ± {changes.std(ddof=1) / np.sqrt(len(changes)):.3f}" if changes.any() else ""
    plain = set_score(grouped(runs, "variation")["plain"]).auc
    cover = np.mean([record.cover for record in runs if record.cover], axis=0)
    return [name, f"{plain:.3f}", f"{clip_means(runs).mean():.3f}", change, " / ".join(f"{100 * s:.0f}" for s in cover)]


def measure(options: argparse.Namespace) -> int:
    clips, contenders, records = find_clips(options.folder), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, variant) in enumerate(VARIANTS.items()):
            progress(f"compiling without {name}")
            module = compiled(variant.constants, Path(scratch, str(number)))
            contenders += [TrackerSpec(name, partial(follower, module, variant, s), s) for s in range(options.seeds)]
    for clip in clips:
        progress(clip.name)
        records += results_of(clip.name, play_clip(clip, contenders, (*VARIATIONS, COVER)))
    by_variant = grouped(records, "tracker")
    title = f"{counted(len(clips), 'clip')}, {counted(options.seeds, 'seed')}; ± is the standard error over clips"
    header = ["without", "AUC", "AUC, all variations", "change", "cover test"]
    print(table(title, header, [row(name, runs, by_variant["nothing"]) for name, runs in by_variant.items()]))
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("--seeds", type=typed(whole(1, 100)), default=3, help="default: 3")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
