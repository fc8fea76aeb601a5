"""Make docs/images/demo.gif: the demo scene tracked. Needs Pillow."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import edgetrack
from edgetrack.media.annotation import COLOURS, Annotation, draw
from edgetrack.sources.demo import FRAMES, RATE, Demo

SHOW_EVERY = 2
MAX_BYTES = 900_000


def tracked_frames() -> Iterator[tuple[np.ndarray, edgetrack.Result]]:
    demo, tracker = Demo(), edgetrack.Tracker()
    for number in range(FRAMES):
        with demo.borrow() as capture:
            frame = capture.frame.copy()
        yield frame, tracker.update(frame, capture.time) if number else tracker.init(frame, demo.box, capture.time)


def shared_palette(pictures: list[Image.Image]) -> Image.Image:
    """With one palette the background is stored once. The boxes' colours are too rare for quantize to keep."""
    palette = Image.fromarray(np.vstack(pictures[::8])).quantize(250)
    exact = [level for colour in COLOURS.values() for level in colour[::-1]]
    palette.putpalette([*palette.getpalette()[:750], *exact, 0, 0, 0])
    return palette


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=Path(__file__).parent.parent / "docs/images/demo.gif")
    output = parser.parse_args().output
    run = list(tracked_frames())
    states = [state for state, _ in itertools.groupby(result.state for _, result in run)]
    if states != ["tracking", "lost", "tracking", "lost", "tracking"]:
        sys.exit(f"the target should be lost twice and found again, but the states were {states}")

    pictures = []
    for frame, result in run[::SHOW_EVERY]:
        draw(frame, [Annotation(1, result.state, result.confidence, result.box)])
        pictures.append(Image.fromarray(frame[..., ::-1]))
    palette = shared_palette(pictures)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    output.parent.mkdir(parents=True, exist_ok=True)
    first.save(output, save_all=True, append_images=rest, duration=round(1000 * SHOW_EVERY / RATE, -1), loop=0)
    print(f"{output}: {output.stat().st_size} bytes, tracked by {edgetrack.DEFAULT_METHOD}")
    if output.stat().st_size > MAX_BYTES:
        sys.exit(f"that is more than {MAX_BYTES} bytes")


if __name__ == "__main__":
    main()
