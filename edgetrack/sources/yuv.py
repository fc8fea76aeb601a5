"""YUV420 with no header, as rpicam-vid writes it, from a file or a pipe."""

import io
import logging
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, STANDARD_INPUT, STRIDES, check_size, is_pipe, open_file, unreadable
from edgetrack.sources.levels import sampled_frames
from edgetrack.tracking.frames import YUV420

log = logging.getLogger(__name__)

_PI_ALIGNMENTS = (32, 64, 128)
_SAMPLED_BYTES = 2**18
_CLEARLY_SMOOTHER = 0.7


class _Geometry(NamedTuple):
    width: int
    height: int
    stride: int

    @property
    def chroma_shape(self) -> tuple[int, int]:
        return -(-self.height // 2), -(-self.stride // 2)

    @property
    def samples(self) -> int:
        rows, columns = self.chroma_shape
        return self.height * self.stride + 2 * rows * columns


class RawVideo:
    """Lends each frame in one buffer, which the next frame replaces. rpicam-vid asks for the full range.

    `stride` is the length of a row of Y in bytes, padding included.
    """

    def __init__(self, path: Path, size: tuple[int, int], stride: int | None = None) -> None:
        width, height = size
        check_size(path, width, height)
        geometry = _Geometry(width, height, width if stride is None else stride)
        if min(size) < 1 or geometry.stride < width or not STRIDES.includes(geometry.stride):
            raise SourceError(
                f"{path} cannot be {width}x{height} with a stride of {geometry.stride}",
                f"the sides must be above zero, and the stride from the width to {STRIDES.highest}",
            )
        self._path, self._width, self._passed = path, width, 0
        self._checks_first_frame = stride is None and is_pipe(path)
        self.rate = DEFAULT_RATE
        self.frames: int | None = None
        self._file = _open_pipe(path) if is_pipe(path) else open_file(path)
        if not is_pipe(path):
            self.frames = os.fstat(self._file.fileno()).st_size // geometry.samples
            self._check(geometry, is_guessed=stride is None)
        self._pixels = np.empty(geometry.samples, np.uint8)
        luma, chroma = np.split(self._pixels, [height * geometry.stride])
        u, v = chroma.reshape(2, *geometry.chroma_shape)[:, :, : (width + 1) // 2]
        self._frame = YUV420(luma.reshape(height, -1)[:, :width], u, v)

    def borrow(self) -> AbstractContextManager[Capture | None]:
        return nullcontext(Capture(self._frame, (self._passed - 1) / self.rate) if self._read() else None)

    def skip(self) -> bool:
        if self._file.closed or self._passed >= (self.frames or 0):
            return self._read()
        self._file.seek(len(self._pixels), os.SEEK_CUR)
        self._passed += 1
        return True

    def close(self) -> None:
        self._file.close()

    def _check(self, geometry: _Geometry, is_guessed: bool) -> None:
        if is_guessed:
            self._refuse_padding(_stride_of_file(self._file, geometry))
        if not self.frames:
            self.close()
            raise SourceError(f"{self._path} is shorter than one frame of {geometry.width}x{geometry.height}")

    def _refuse_padding(self, stride: int | None) -> None:
        if stride:
            self.close()
            hint = f"add --stride {stride}, or if not, --stride {self._width}"
            raise SourceError(f"{self._path} seems to have padded rows", hint)

    def _read(self) -> bool:
        try:
            count = 0 if self._file.closed else self._file.readinto(self._pixels.data)
        except OSError as error:
            raise unreadable(self._path, error) from error
        if count == len(self._pixels):
            if self._checks_first_frame and not self._passed:
                self._refuse_padding(_stride_by_pixels(self._pixels[:_SAMPLED_BYTES], self._width))
            self._passed += 1
            return True
        if count:
            cause = "it is cut short, or the size or stride is wrong"
            log.warning("%s ends after %d frames: %s", self._path, self._passed, cause)
        self.close()
        return False


def _open_pipe(path: Path) -> io.BufferedReader:
    try:
        return io.BufferedReader(io.FileIO(os.dup(sys.stdin.fileno()) if path == STANDARD_INPUT else path))
    except OSError as error:
        raise unreadable(path, error) from error


def _padded_strides(width: int) -> list[int]:
    return sorted({width + -width % alignment for alignment in _PI_ALIGNMENTS} - {width})


def _stride_by_pixels(data: np.ndarray, width: int) -> int | None:
    """A byte is most like the one that is a true row later. None unless that is clearly a padded row."""
    strides = _padded_strides(width)
    if not strides or len(data) <= strides[-1]:
        return None
    roughness = {n: abs(np.subtract(data[n:], data[:-n], dtype=np.int16)).mean() for n in (width, *strides)}
    smoothest = min(strides, key=roughness.__getitem__)
    return smoothest if roughness[smoothest] < _CLEARLY_SMOOTHER * roughness[width] else None


def _stride_of_file(file: io.BufferedReader, geometry: _Geometry) -> int | None:
    """The pixels come first, as the length may suit several strides."""
    length, strides = os.fstat(file.fileno()).st_size, _padded_strides(geometry.width)
    starts = sampled_frames(max(length - _SAMPLED_BYTES, 1)) if strides else []
    data = np.frombuffer(b"".join(os.pread(file.fileno(), _SAMPLED_BYTES, start) for start in starts), np.uint8)
    whole = (stride for stride in strides if length % geometry._replace(stride=stride).samples == 0)
    return _stride_by_pixels(data, geometry.width) or (next(whole, None) if length % geometry.samples else None)
