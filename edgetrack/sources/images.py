"""Frames from a folder of images, decoded by OpenCV."""

import os
import re
import struct
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.media.opencv import load_opencv
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, check_size, open_file, unreadable
from edgetrack.tracking.frames import Pixels

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_IMAGE_BYTES = 256 << 20

_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PNM_SIZE = re.compile(rb"P[1-6](?:\s|#.*\n)+(\d{1,12})(?:\s|#.*\n)+(\d{1,12})")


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


class Images:
    """Lends each image as 8-bit BGR, upright, at `rate` frames a second.

    `images` is a folder, or the files to play, such as a slice of `list_images`.
    """

    def __init__(self, images: str | os.PathLike[str] | Sequence[Path], rate: float = DEFAULT_RATE) -> None:
        self.paths = list_images(Path(images)) if isinstance(images, str | os.PathLike) else images
        self.rate = rate
        self.frames: int | None = len(self.paths)
        self._played = 0
        self._size = (0, 0)

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if self._played == len(self.paths):
            return nullcontext()
        path = self.paths[self._played]
        frame = _decode(path)
        size = frame.shape[1], frame.shape[0]
        if self._size not in (size, (0, 0)):
            raise SourceError("{} is {}x{}, but the images before it are {}x{}".format(path, *size, *self._size))
        capture = Capture(frame, self._played / self.rate)
        self._size = size
        self._played += 1
        return nullcontext(capture)

    def skip(self) -> bool:
        more = self._played < len(self.paths)
        self._played += more
        return more

    def close(self) -> None:
        self._played = len(self.paths)


def _decode(path: Path) -> Pixels:
    cv2 = load_opencv(SourceError)
    try:
        with open_file(path) as file:
            if os.fstat(file.fileno()).st_size > MAX_IMAGE_BYTES:
                raise SourceError(f"{path} is larger than {MAX_IMAGE_BYTES >> 20} MB")
            data = file.read()
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        check_size(path, *_declared_size(data))
        frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except (EOFError, struct.error):
        raise SourceError(f"{path} is cut short") from None
    except cv2.error:
        frame = None
    if frame is None:
        raise SourceError(f"{path} is not an image that OpenCV can decode, or is damaged")
    check_size(path, frame.shape[1], frame.shape[0])
    return cast(Pixels, frame)


def _declared_size(data: bytes) -> tuple[int, ...]:
    """(width, height) from the header, since OpenCV tells neither before decoding. Zeros for TIFF and WebP."""
    if data.startswith(b"\x89PNG"):
        _check_end(data, b"IEND", 0)
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"\xff\xd8"):
        at = 2
        while True:
            lead, marker, length = struct.unpack_from(">BBH", data, at)
            if lead != 0xFF or marker == 0xFF:
                break  # Padding, which the decoder knows how to skip.
            if marker in _JPEG_FRAME_MARKERS:
                _check_end(data, b"\xff\xd9", at)
                return struct.unpack_from(">HH", data, at + 5)[::-1]
            at += 2 + length
    if data.startswith(b"BM") and data[14:15] >= b"\x28":  # OS/2's shorter header has 16-bit sides.
        return tuple(map(abs, struct.unpack_from("<ii", data, 18)))
    if header := _PNM_SIZE.match(data, 0, 4096):
        return int(header[1]), int(header[2])
    return 0, 0


def _check_end(data: bytes, end_marker: bytes, start: int) -> None:
    """OpenCV 4 would make up the missing part of a JPEG, and libpng would print a complaint of its own."""
    if data.rfind(end_marker, start) < 0:
        raise EOFError
