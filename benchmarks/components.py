"""Accuracy, time and memory against component count: one table and one plot.

python benchmarks/components.py CLIP_FOLDER PLOT.png
"""

import argparse
from pathlib import Path

import edgetrack
from edgetrack.cli.comparison import Parser, progress, typed
from edgetrack.evaluation.adapters import edgetrack_specs
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.markdown import counted, machine_line, micros, table
from edgetrack.evaluation.playback import play_clip
from edgetrack.evaluation.plots import new_figure
from edgetrack.evaluation.results import grouped, results_of, set_score
from edgetrack.pipeline.values import whole
from edgetrack.sources.pattern import Pattern
from edgetrack.tracking.methods import MAX_COMPONENTS, MIN_COMPONENTS, preset_components

COUNTS = (4, 8, 16, 32, 50, 75, 100)


def tracker_kilobytes(method: str, components: int) -> float:
    demo, tracker = Pattern(), edgetrack.Tracker(method, components=components)
    with demo.borrow() as capture:
        tracker.init(capture.frame, demo.box)
    return tracker.memory_bytes / 1000


def measure(options: argparse.Namespace) -> int:
    figure = new_figure(10, 3)
    options.plot.parent.mkdir(parents=True, exist_ok=True)
    presets = {preset_components(options.method, preset): preset for preset in edgetrack.PRESETS}
    counts = sorted(set(options.components or (*COUNTS, *presets)))
    specs = edgetrack_specs([options.method], components=counts, seeds=range(options.seeds))
    clips = find_clips(options.folder)
    results = []
    for clip in clips:
        progress(clip.name)
        results += results_of(clip.name, play_clip(clip, specs))
    scores = [set_score(runs) for runs in grouped(results, "tracker").values()]
    memory = [tracker_kilobytes(options.method, count) for count in counts]

    rows = [
        [presets.get(n, ""), str(n), f"{s.auc:.3f}", f"{s.precision:.3f}", micros(s.tracking_mean), f"{kilobytes:.0f}"]
        for n, s, kilobytes in zip(counts, scores, memory, strict=True)
    ]
    title = f"{options.method} on {counted(len(clips), 'clip')}, {counted(options.seeds, 'seed')}"
    header = ["preset", "components", "AUC", "precision", "tracking frame", "kB"]
    print(machine_line(), table(title, header, rows), sep="\n\n")

    series = {
        "AUC": [s.auc for s in scores],
        f"microseconds a frame ({edgetrack.vector_path()})": [s.tracking_mean * 1e6 for s in scores],
        "kB a tracker": memory,
    }
    for axes, (label, values) in zip(figure.subplots(1, 3), series.items(), strict=True):
        axes.plot(counts, values, "o-", markersize=4)
        axes.set(xlabel="components", title=label, xlim=(0, None), ylim=(0, max(values) * 1.15))
        axes.grid(alpha=0.3)
        for count, value in zip(counts, values, strict=True):
            if count in presets:
                axes.annotate(presets[count], (count, value), (0, 7), textcoords="offset points", ha="right")
    figure.savefig(options.plot, format="png")
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    parser.add_argument("plot", type=Path, help="the PNG file to write")
    parser.add_argument("--method", choices=edgetrack.METHODS, default=edgetrack.DEFAULT_METHOD)
    parser.add_list("--components", whole(MIN_COMPONENTS, MAX_COMPONENTS), "N", "default: 4 to 100, with the presets")
    parser.add_argument("--seeds", type=typed(whole(1, 100)), default=5, help="default: 5")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
