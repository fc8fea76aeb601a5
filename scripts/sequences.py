"""The generated sequences that the ARM checks track. They are drawn once, so that only the tracker is compared.

Run on a saved file, it prints every result of the named methods as JSON.
"""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import edgetrack
from edgetrack.tracking.frames import Frame

FORMATS = ("grey", "bgr", "yuv420")
WIDTH, HEIGHT, STRIDE = 320, 240, 384
FIRST_BOX = (60.25, 90.5, 44.0, 36.0)
FRAMES = 90
ABSENT = range(30, 50)
_BGR_TO_YUV = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]]).T


def save(path: Path) -> None:
    """A target that drifts and grows, vanishes, comes back far away, and runs over the frame's edge."""
    generator = np.random.default_rng(0)
    background = generator.integers(90, 150, (HEIGHT // 16, WIDTH // 16, 3)).repeat(16, 0).repeat(16, 1)
    pattern = generator.integers(0, 256, (6, 6, 3))
    scenes = []
    for number in range(FRAMES):
        scene = background.copy()
        if number not in ABSENT:
            w, h = 44 + min(number, 40) // 4, 36 + min(number, 40) // 5
            x = 60 + number * 3 // 2 if number < ABSENT.start else 230 + max(number - 72, 0) * 3
            y = 90 + round(20 * math.sin(number / 9))
            target = pattern[np.arange(h) * 6 // h][:, np.arange(w) * 6 // w]
            scene[y : y + h, x : x + w] = target[:, : WIDTH - x]
        scenes.append((scene + generator.integers(-3, 4, scene.shape)).clip(0, 255).astype(np.uint8))
    bgr = np.stack(scenes)
    yuv = (bgr @ _BGR_TO_YUV + (0, 128, 128)).clip(0, 255).astype(np.uint8)
    # Rows are padded, as a camera's are.
    padded = np.pad(yuv, ((0, 0), (0, 0), (0, STRIDE - WIDTH), (0, 0)), constant_values=255)
    chroma = [padded[:, ::2, ::2, plane].reshape(FRAMES, HEIGHT // 4, STRIDE) for plane in (1, 2)]
    np.savez(path, grey=yuv[..., 0], bgr=bgr, yuv420=np.concatenate([padded[..., 0], *chroma], axis=1))


def load(path: Path, pixel_format: str) -> list[Frame]:
    with np.load(path) as saved:
        frames = saved[pixel_format]
    return [edgetrack.YUV420.from_buffer(frame, WIDTH) if pixel_format == "yuv420" else frame for frame in frames]


def track(frames: list[Frame], method: str, preset: str) -> Iterator[edgetrack.Result]:
    tracker = edgetrack.Tracker(method, preset, seed=2**40 + 7)  # Wider than a 32-bit long.
    yield tracker.init(frames[0], FIRST_BOX, 0.0)
    for number, frame in enumerate(frames[1:], 1):
        yield tracker.update(frame, number / 30 + number % 3 / 250)


def main(path: str, *methods: str) -> None:
    runs = {}
    for index, pixel_format in enumerate(FORMATS):
        frames = load(Path(path), pixel_format)
        for method in methods:
            # Emulation is slow, so the other methods run each preset in one format only.
            presets = edgetrack.PRESETS if method == edgetrack.DEFAULT_METHOD else [edgetrack.PRESETS[index]]
            for preset in presets:
                runs[f"{method} {preset} {pixel_format}"] = list(track(frames, method, preset))
    json.dump({"vector_path": edgetrack.vector_path(), "numpy": np.__version__, "runs": runs}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
