"""`edgetrack eval`: score trackers on a folder of labelled clips."""

import argparse
from pathlib import Path

from edgetrack.cli.comparison import Parser, chosen, chosen_peers, note, progress, typed
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import edgetrack_specs
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.cover import COVER
from edgetrack.evaluation.evaluate import Listener, evaluate_clips
from edgetrack.evaluation.formats import INPUTS
from edgetrack.evaluation.markdown import machine_line
from edgetrack.evaluation.paper import PAPER_PEERS, PAPER_SEEDS, check_paper_clips, paper_tables
from edgetrack.evaluation.pictures import PictureFolders
from edgetrack.evaluation.results import RunResult, as_json
from edgetrack.evaluation.score_tables import PER_CLIP, score_tables
from edgetrack.evaluation.variations import VARIATIONS
from edgetrack.pipeline.values import whole
from edgetrack.tracking.methods import DEFAULT_METHOD, METHODS, PRESETS

MAX_SEEDS = 100


def main(argv: list[str]) -> int:
    parser = Parser(
        prog="edgetrack eval",
        description="Score trackers on labelled clips and print Markdown tables.",
        epilog="Example: edgetrack eval clips --preset all --seeds 5 --peers csrt,mosse",
    )
    parser.add_argument(
        "folder",
        type=Path,
        help="holds NAME.mp4 and NAME.txt, with one x,y,w,h line per frame; or OTB, VOT, GOT-10k, LaSOT or MILTrack",
    )
    parser.add_list("--clips", str, "NAME", "score only these clips")
    parser.add_trackers(default_preset="balanced", default_input="bgr")
    parser.add_argument(
        "--seeds", type=typed(whole(1, MAX_SEEDS)), metavar="N", help="average over seeds 0 to N-1 (default: 1)"
    )
    parser.add_choices("--variations", VARIATIONS, "ways to play each clip (default: plain)")
    parser.add_argument("--cover", action="store_true", help="run the cover test; alone, unless --variations is given")
    parser.add_argument(
        "--paper",
        action="store_true",
        help="reproduce the Gra-MIL paper's Table 1: every method, five seeds, and OpenCV's MIL, Boosting and TLD",
    )
    parser.add_choices("--per-clip", tuple(PER_CLIP), "scores to list clip by clip (default: auc)")
    parser.add_argument(
        "--plots",
        type=Path,
        metavar="FOLDER",
        help="plot success, precision, speed, reliability and error per frame here, with scores.json",
    )
    parser.add_argument("--sheets", type=Path, metavar="FOLDER", help="draw a sample of each clip's frames here")
    parser.add_argument("--json", action="store_true", help="print the scores and curves as JSON in place of tables")
    return parser.run(_evaluate, argv)


def _evaluate(options: argparse.Namespace) -> int:
    left_out = []

    def leave_out(name: str, error: Exception) -> None:
        """One bad clip should not cost the hours spent on the others."""
        note(f"edgetrack eval: {name} is left out: {error}")
        left_out.append(name)

    clips = find_clips(options.folder, list(dict.fromkeys(options.clips)), leave_out)
    if options.paper:
        check_paper_clips([clip.name for clip in clips])
    specs = edgetrack_specs(
        chosen(options.method, METHODS, METHODS if options.paper else [DEFAULT_METHOD]),
        chosen(options.preset, PRESETS),
        options.components,
        range(options.seeds or (PAPER_SEEDS if options.paper else 1)),
    ) + chosen_peers(options, PAPER_PEERS if options.paper else ())
    variations = chosen(options.variations, VARIATIONS, [] if options.cover else ["plain"]) + [COVER] * options.cover
    kinds = chosen(options.input, INPUTS, ["bgr"])
    pictures = PictureFolders(options.plots, options.sheets)
    results = evaluate_clips(clips, specs, variations, kinds, pictures, Listener(progress, note, leave_out))
    if results:
        _print(results, options)
        pictures.save_set(results)
    elif not left_out:
        raise EvaluationError(f"no clip in {options.folder} has the labels that {' or '.join(variations)} needs")
    return 1 if left_out else 0


def _print(results: list[RunResult], options: argparse.Namespace) -> None:
    if options.json:
        print(as_json(results))
        return
    per_clip = chosen(options.per_clip, tuple(PER_CLIP), [] if options.paper else ["auc"])
    print(
        machine_line(), *(paper_tables(results) if options.paper else ()), *score_tables(results, per_clip), sep="\n\n"
    )
