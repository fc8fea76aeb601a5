"""Decode one image file with OpenCV, after the checks that OpenCV lacks."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edgetrack.media.opencv import load_opencv
from edgetrack.media.pillow import load_pillow
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import MAX_SIDE, check_size, open_file, unreadable

MAX_IMAGE_BYTES = 256 << 20

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")  # As Pillow names them.
# By a file's first bytes, the marker that ends it.
_END_MARKERS = {b"\x89PNG": b"IEND", b"\xff\xd8": b"\xff\xd9"}
_SUBFILE_TYPE, _DESCRIPTION = 254, 270  # TIFF's tags. The lowest bit of the first marks a thumbnail.


def decode(path: Path) -> np.ndarray:
    """Grey or BGR, upright, at the file's own depth."""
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
        frame: np.ndarray | None = cv2.imdecode(
            np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error:
        frame = None
    if frame is None:
        raise SourceError(f"{path} is not an image that OpenCV can decode, or is damaged")
    check_size(path, frame.shape[1], frame.shape[0])
    return frame


def tiff_pages(image: Any) -> Iterator[int]:
    """The numbers of the pages that are not thumbnails."""
    while True:
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1:
            yield image.tell()
        try:
            image.seek(image.tell() + 1)
        except EOFError:
            return


def imagej_count(image: Any, of: str) -> int:
    """How many "images" or "channels" ImageJ says that a TIFF holds."""
    stated = re.search(rf"\AImageJ=.*^{of}=(\d{{1,9}})$", str(image.tag_v2.get(_DESCRIPTION)), re.MULTILINE | re.DOTALL)
    return int(stated[1]) if stated else 1


def _has_several_frames(image: Any) -> bool:
    if image.format == "TIFF":
        pages = tiff_pages(image)
        return imagej_count(image, "images") > 1 or None not in (next(pages, None), next(pages, None))
    return image.format in ("PNG", "WEBP") and image.is_animated


def _check_before_decoding(path: Path, data: bytes) -> None:
    """OpenCV tells no size before it decodes, reads only a first frame, and makes up the rest of a JPEG that is cut."""
    pillow = load_pillow(SourceError)
    metadata_bytes = 0
    try:
        with warnings.catch_warnings(action="ignore"), pillow.open(io.BytesIO(data), formats=_FORMATS) as image:
            check_size(path, *image.size)
            if _has_several_frames(image):
                raise SourceError(f"{path} holds several frames", "replay that file itself, or save one to a file")
            # A JPEG's metadata may hold a thumbnail, with an end marker of its own. Each segment has a 4-byte head.
            metadata_bytes = sum(4 + len(body) for _, body in getattr(image, "applist", ()))
    except pillow.DecompressionBombError:
        raise SourceError(f"{path} is too large; a frame may be at most {MAX_SIDE} pixels on each side") from None
    except (OSError, ValueError, OverflowError, TypeError, SyntaxError):
        pass  # OpenCV reads some variants that Pillow does not, and their size is checked once they are decoded.
    for signature, end_marker in _END_MARKERS.items():
        if data.startswith(signature) and data.rfind(end_marker, len(signature) + metadata_bytes) < 0:
            raise SourceError(f"{path} is cut short")
