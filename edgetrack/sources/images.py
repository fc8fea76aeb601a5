"""Frames from a folder of images."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.media.opencv import load_opencv
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, unreadable
from edgetrack.sources.image_files import decode
from edgetrack.sources.levels import Levels, levels_of, sampled_frames

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted with `f2` before `f10`, whatever the letter case."""

    def key(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", str(path).casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(path)

    return sorted(paths, key=key)


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order. Hidden files, such as macOS's `._f1.jpg`, are not among them."""
    try:
        with os.scandir(folder) as entries:
            # A broken link stays in, to fail by name: without it every later frame would shift by one.
            names = [e.name for e in entries if e.name.lower().endswith(IMAGE_SUFFIXES) and not e.is_dir()]
    except OSError as error:
        raise unreadable(folder, error) from error
    if images := in_natural_order(folder / name for name in names if not name.startswith(".")):
        return images
    raise SourceError(f"{folder} holds no images; their names must end in one of {', '.join(IMAGE_SUFFIXES)}")


class Stills:
    """Lends numbered images as 8-bit BGR, at `rate` frames a second."""

    def __init__(self, count: int, rate: float) -> None:
        self.rate = rate
        self.frames: int | None = count
        self._count, self._played = count, 0
        self._size = (0, 0)

    def borrow(self) -> AbstractContextManager[Capture | None]:
        number = self._played
        if number == self._count:
            return nullcontext()
        frame = self._read(number)
        size = frame.shape[1], frame.shape[0]
        if self._size not in (size, (0, 0)):
            raise SourceError(
                "{} is {}x{}, but the images before it are {}x{}".format(self._name(number), *size, *self._size)
            )
        if frame.dtype != np.uint8:
            frame = self._levels.to_8_bits(frame)
        if frame.ndim == 2:
            cv2 = load_opencv(SourceError)
            frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
        self._size = size
        self._played += 1
        return nullcontext(Capture(frame, number / self.rate))

    def skip(self) -> bool:
        more = self._played < self._count
        self._played += more
        return more

    def close(self) -> None:
        self._played = self._count

    def _name(self, number: int) -> str:
        raise NotImplementedError

    def _read(self, number: int) -> np.ndarray:
        """Grey or BGR, of any depth."""
        raise NotImplementedError

    @functools.cached_property
    def _levels(self) -> Levels:
        present = self._read(self._played)
        is_16_bit = present.dtype.kind == "u" and present.itemsize == 2
        return levels_of(self._deep_samples(present), 16 if is_16_bit else None)

    def _deep_samples(self, fallback: np.ndarray) -> Iterator[np.ndarray]:
        found = False
        for number in sampled_frames(self._count):
            with suppress(SourceError):  # It is reported when its turn comes.
                if (frame := self._read(number)).dtype != np.uint8:
                    found = True
                    yield frame
        if not found:
            yield fallback


class Images(Stills):
    """`images` is a folder, or the files to play, such as a slice of `list_images`."""

    def __init__(self, images: str | os.PathLike[str] | Sequence[Path], rate: float = DEFAULT_RATE) -> None:
        self.paths = list_images(Path(images)) if isinstance(images, str | os.PathLike) else images
        super().__init__(len(self.paths), rate)

    def _name(self, number: int) -> str:
        return str(self.paths[number])

    def _read(self, number: int) -> np.ndarray:
        return decode(self.paths[number])
