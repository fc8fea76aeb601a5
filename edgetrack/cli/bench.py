"""`edgetrack bench`: time the trackers on this machine, with no clips and no OpenCV."""

import argparse

from edgetrack.cli.comparison import Parser, chosen, chosen_peers, note, progress, typed
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import edgetrack_specs
from edgetrack.evaluation.bench import Scene, bench_report, time_scene
from edgetrack.evaluation.formats import INPUTS
from edgetrack.evaluation.markdown import machine_line
from edgetrack.pipeline.values import size, whole
from edgetrack.tracking.methods import DEFAULT_METHOD, METHODS, PRESETS

SWEEP_SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080))
SWEEP_BOXES = (16, 40, 100, 200, 400)
MAX_SIDE = 4096


def main(argv: list[str]) -> int:
    parser = Parser(
        prog="edgetrack bench",
        description="Time init, whole frames and each stage on a generated scene. Run it on an idle machine.",
        epilog="Example: edgetrack bench --size 1280x720 --box 32,128 --input yuv420",
    )
    parser.add_trackers(default_preset="all", default_input="all")
    parser.add_list("--size", _size, "WxH", "frame sizes (default: 640x480)")
    parser.add_list("--box", whole(4, MAX_SIDE), "SIDE", "sides of the square target, in pixels (default: 64)")
    parser.add_argument(
        "--sweep",
        action="store_true",
        help="default to frames from 320x240 to 1920x1080, boxes from 16 to 400, balanced and bgr",
    )
    parser.add_argument(
        "--frames", type=typed(whole(10, 100_000)), default=300, metavar="N", help="frames in each scene (default: 300)"
    )
    return parser.run(_bench, argv)


def _size(text: str) -> tuple[int, int]:
    width, height = size(text)
    if max(width, height) > MAX_SIDE:
        raise ValueError(f"must be at most {MAX_SIDE} pixels on each side, not {text}")
    return width, height


def _bench(options: argparse.Namespace) -> int:
    sizes = dict.fromkeys(options.size or (SWEEP_SIZES if options.sweep else [(640, 480)]))
    sides = dict.fromkeys(options.box or (SWEEP_BOXES if options.sweep else [64]))
    scenes = [Scene(frame, side) for frame in sizes for side in sides if side <= min(frame)]
    for side in options.box or [min(sides)]:
        if all(scene.box_side != side for scene in scenes):
            raise EvaluationError(f"a box of {side} pixels fits none of the frames", "change --box or --size")
    presets = chosen(options.preset, PRESETS, () if options.components or options.sweep else PRESETS)
    specs = edgetrack_specs(chosen(options.method, METHODS, [DEFAULT_METHOD]), presets, options.components)
    specs += chosen_peers(options)
    kinds = chosen(options.input, INPUTS, ["bgr"] if options.sweep else INPUTS)

    timings = []
    for number, scene in enumerate(scenes, 1):
        setting = "{}x{}, box {}".format(*scene.size, scene.box_side)
        progress(f"{number}/{len(scenes)} {setting}")
        for timing in time_scene(scene, specs, kinds, options.frames):
            timings.append(timing)
            if timing.failure:
                note(f"{timing.spec.name} counts as lost at {setting}: {timing.failure}")
    print(machine_line(), *bench_report(timings), sep="\n\n")
    return 0
