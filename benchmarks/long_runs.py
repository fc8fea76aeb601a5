"""What short clips hide: a target that is gone for 1,000 frames, is still under sensor noise, or is in another clip.

python benchmarks/long_runs.py CLIP_FOLDER
"""

import argparse
import itertools
from contextlib import closing
from pathlib import Path

import numpy as np

import edgetrack
from edgetrack.cli.comparison import Parser, progress
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.cover import covered
from edgetrack.evaluation.label_files import Boxes
from edgetrack.evaluation.markdown import table
from edgetrack.evaluation.playback import open_footage
from edgetrack.evaluation.scores import centres, overlaps
from edgetrack.tracking.frames import Pixels

SEEN, ABSENT, GRACE, STILL = 30, 1000, 3, 3000
MOST_FRAMES = 400
NOISE = 3
ELSEWHERE, STRANGERS = 600, 4


def absence(frames: list[Pixels], labels: Boxes) -> list[bool]:
    """Whether each covered frame is reported lost, as the clip plays to and fro."""
    tracker = edgetrack.Tracker()
    tracker.init(frames[0], labels[0])
    for frame in frames[1:SEEN]:
        tracker.update(frame)
    to_and_fro = itertools.cycle([*range(len(frames)), *reversed(range(len(frames)))])
    numbers = itertools.islice(to_and_fro, SEEN, SEEN + ABSENT)
    return [tracker.update(covered(frames[n], labels[n])).state == "lost" for n in numbers][GRACE:]


def stillness(frame: Pixels, box: Boxes) -> tuple[float, float]:
    """The centre's RMS jitter over the last tenth of the run, and the overlap at its end."""
    generator, tracker = np.random.default_rng(0), edgetrack.Tracker()
    noisy = [(frame + generator.normal(0, NOISE, frame.shape)).round().clip(0, 255).astype(np.uint8) for _ in range(16)]
    tracker.init(noisy[0], box)
    boxes = np.array([tracker.update(noisy[n]).box for n in generator.integers(0, len(noisy), STILL)])
    return float(np.sqrt(centres(boxes[-STILL // 10 :]).var(axis=0).sum())), float(overlaps(boxes[-1:], box[None])[0])


def saved_target(frames: list[Pixels], box: Boxes) -> edgetrack.Target:
    tracker = edgetrack.Tracker()
    tracker.init(frames[0], box)
    for frame in frames[1 : 3 * SEEN]:
        tracker.update(frame)
    return tracker.target()


def is_found(target: edgetrack.Target, frames: list[Pixels]) -> bool:
    """Whether it is ever reported, as the clip plays to and fro."""
    tracker = edgetrack.Tracker()
    tracker.resume(target)
    played = itertools.islice(itertools.cycle(frames + frames[::-1]), ELSEWHERE)
    return any(tracker.update(frame).state == "tracking" for frame in played)


def measure(options: argparse.Namespace) -> int:
    rows, targets, finds = [], [], []
    for clip in find_clips(options.folder):
        progress(clip.name)
        labels, frames = clip.labels[:MOST_FRAMES], []
        with closing(open_footage(clip)) as source:
            for _ in labels:
                with source.borrow() as capture:
                    frames.append(capture.frame.copy())
        jitter, overlap = stillness(frames[0], labels[0])
        coverable = np.all(labels[:, 2:] <= np.array(frames[0].shape[1::-1]) / (3, 2))
        # Clips next to each other by name may share footage, so these targets come from further back.
        finds += [is_found(target, frames) for target in targets[-5::-5][:STRANGERS]]
        targets.append(saved_target(frames, labels[0]))
        lost = f"{np.mean(absence(frames, labels)):.1%}" if coverable else "-"
        rows.append([clip.name, lost, f"{jitter:.2f}", f"{overlap:.2f}"])
    title = f"Gone for {ABSENT} frames; still for {STILL}, with noise of {NOISE} levels"
    print(table(title, ["clip", "reported lost", "jitter, pixels", "last overlap"], rows))
    print(f"Saved targets played against other clips for {ELSEWHERE} frames: {sum(finds)} of {len(finds)} were found.")
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="clips labelled on every frame, as for edgetrack eval")
    return parser.run(measure, argv)


if __name__ == "__main__":
    raise SystemExit(main())
