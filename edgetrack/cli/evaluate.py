"""`edgetrack eval`: score trackers on a folder of labelled clips."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from edgetrack.cli.comparison import Parser, chosen, chosen_peers, note, progress, typed
from edgetrack.cli.values import whole
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import edgetrack_specs
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.cover import COVER
from edgetrack.evaluation.formats import INPUTS
from edgetrack.evaluation.markdown import machine_line
from edgetrack.evaluation.paper import PAPER_PEERS, PAPER_SEEDS, check_paper_clips, paper_tables
from edgetrack.evaluation.playback import Playback, play_clip
from edgetrack.evaluation.plots import new_figure, plot_errors, plot_set
from edgetrack.evaluation.results import RunResult, as_json, results_of, summaries
from edgetrack.evaluation.score_tables import PER_CLIP, score_tables
from edgetrack.evaluation.variations import VARIATIONS
from edgetrack.sources.base import SourceError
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
        help="plot success, precision, speed and error per frame here, with scores.json",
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
    if options.plots:
        new_figure(1, 1)  # Find out now, not after the first clip, that matplotlib is missing.
    for folder in filter(None, (options.plots, options.sheets)):
        folder.mkdir(parents=True, exist_ok=True)

    results: list[RunResult] = []
    for number, clip in enumerate(clips, 1):
        progress(f"{number}/{len(clips)} {clip.name}")
        try:
            playbacks = play_clip(clip, specs, variations, kinds, contact_sheets=bool(options.sheets))
        except (EvaluationError, SourceError) as error:
            leave_out(clip.name, error)
            continue
        results += results_of(clip.name, playbacks)
        for playback in playbacks:
            _note_failures(clip.name, playback)
            _draw(clip.name, playback, kinds, options.plots, options.sheets)

    if results:
        _print(results, options)
        if options.plots:
            _plot_sets(results, options.plots)
    elif not left_out:
        raise EvaluationError(f"no clip in {options.folder} has the labels that {' or '.join(variations)} needs")
    return 1 if left_out else 0


def _note_failures(clip: str, playback: Playback) -> None:
    for run in playback.runs:
        if run.failure:
            note(f"{run.spec.name} counts as lost on {clip} ({playback.plan.variation}): {run.failure}")


def _draw(clip: str, playback: Playback, kinds: Sequence[str], plots: Path | None, sheets: Path | None) -> None:
    for kind in kinds:
        runs = [run for run in playback.runs if run.kind == kind and run.spec.seed == 0]
        setting = [clip, playback.plan.variation, kind]
        if plots:
            plot_errors(", ".join(setting), playback.plan, runs, plots / f"{'-'.join(setting)}-error.png")
        if sheets and playback.contact_sheet:
            playback.contact_sheet.save(runs, sheets / f"{'-'.join(setting)}-sheet.png")


def _plot_sets(results: list[RunResult], folder: Path) -> None:
    (folder / "scores.json").write_text(as_json(results) + "\n")
    for setting, trackers in summaries(results).items():
        plot_set(", ".join(setting), trackers, folder / "-".join(setting))


def _print(results: list[RunResult], options: argparse.Namespace) -> None:
    if options.json:
        print(as_json(results))
        return
    per_clip = chosen(options.per_clip, tuple(PER_CLIP), [] if options.paper else ["auc"])
    print(
        machine_line(), *(paper_tables(results) if options.paper else ()), *score_tables(results, per_clip), sep="\n\n"
    )
