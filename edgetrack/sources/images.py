"""Frames from a folder of images, decoded by OpenCV."""

import io
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.media.opencv import load_opencv
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, MAX_SIDE, check_size, open_file, unreadable
from edgetrack.tracking.frames import Pixels

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_IMAGE_BYTES = 256 << 20

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")  # As Pillow names them.
# By a file's first bytes, the marker that ends it.
_END_MARKERS = {b"\x89PNG": b"IEND", b"\xff\xd8": b"\xff\xd9"}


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
    _check_before_decoding(path, data)
    try:
        frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        frame = None
    if frame is None:
        raise SourceError(f"{path} is not an image that OpenCV can decode, or is damaged")
    check_size(path, frame.shape[1], frame.shape[0])
    return cast(Pixels, frame)


def _check_before_decoding(path: Path, data: bytes) -> None:
    """OpenCV tells no size before it decodes, and makes up the missing part of a JPEG that is cut short."""
    try:
        from PIL import Image
    except ImportError as error:
        hint = "run pip install pillow, or on a Raspberry Pi, sudo apt install python3-pil"
        raise SourceError(f"this needs Pillow ({error})", hint) from error
    metadata_bytes = 0
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            check_size(path, *image.size)
            # A JPEG's metadata may hold a thumbnail, with an end marker of its own. Each segment has a 4-byte head.
            metadata_bytes = sum(4 + len(body) for _, body in getattr(image, "applist", ()))
    except Image.DecompressionBombError:
        raise SourceError(f"{path} is too large; a frame may be at most {MAX_SIDE} pixels on each side") from None
    except (OSError, ValueError, OverflowError):
        pass  # OpenCV reads some variants that Pillow does not, and their size is checked once they are decoded.
    for signature, end_marker in _END_MARKERS.items():
        if data.startswith(signature) and data.rfind(end_marker, len(signature) + metadata_bytes) < 0:
            raise SourceError(f"{path} is cut short")
