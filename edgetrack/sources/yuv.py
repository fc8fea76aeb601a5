"""Uncompressed video, read without OpenCV: .y4m files, and YUV420 with no header as rpicam-vid writes it."""

import io
import logging
import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgetrack.media.capture import Capture
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, STRIDES, check_size, open_file, unreadable
from edgetrack.sources.levels import levels_of, sampled_frames
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420

log = logging.getLogger(__name__)

Y4M_SIGNATURE = b"YUV4MPEG2 "
_MAX_LINE = 1024
_FRAME_LINE = b"FRAME\n"
_COLOUR = re.compile(r"(420|422|444|mono)(?:jpeg|mpeg2|paldv|p?(9|1[0-6]))?")
_CHROMA_STEPS = {"420": (2, 2), "422": (2, 1), "444": (1, 1), "mono": None}
_PI_ALIGNMENTS = (32, 64, 128)
_SAMPLED_BYTES = 2**18
_CLEARLY_SMOOTHER = 0.7


class _PlaneGeometry(NamedTuple):
    width: int
    height: int
    stride: int
    chroma_step: tuple[int, int] | None = (2, 2)
    """Pixels to each colour sample, across and down."""
    depth: int = 8
    """Bits a sample."""
    full_range: bool = True
    """rpicam-vid asks for it when it writes YUV420."""

    @property
    def chroma_shape(self) -> tuple[int, int]:
        if self.chroma_step is None:
            return 0, 0
        return -(-self.height // self.chroma_step[1]), -(-self.stride // self.chroma_step[0])

    @property
    def samples(self) -> int:
        rows, columns = self.chroma_shape
        return self.height * self.stride + 2 * rows * columns


class PlanarVideo:
    """Lends each frame as 8-bit YUV420, or as grey, in one buffer that the next frame replaces."""

    def __init__(
        self, path: Path, file: io.BufferedReader, geometry: _PlaneGeometry, rate: float, has_frame_lines: bool
    ) -> None:
        self._path, self._file, self._has_frame_lines = path, file, has_frame_lines
        self._length = os.fstat(file.fileno()).st_size
        stored_type = np.dtype("<u2" if geometry.depth > 8 else np.uint8)
        frame_bytes = geometry.samples * stored_type.itemsize + has_frame_lines * len(_FRAME_LINE)
        self.frames: int | None = (self._length - file.tell()) // frame_bytes
        if not self.frames:  # Before any memory is taken on the header's word.
            self.close()
            raise SourceError(f"{path} is shorter than one frame of {geometry.width}x{geometry.height}")
        self._pixels = np.empty(geometry.samples, np.uint8)
        self._extra_bits = geometry.depth - 8
        self._stored = np.empty(geometry.samples, stored_type) if self._extra_bits else self._pixels
        self._frame = self._view(geometry)
        self._passed = 0
        self.rate = rate
        self._levels = None
        if self._extra_bits and geometry.chroma_step is None:
            starts = (file.tell() + number * frame_bytes for number in sampled_frames(self.frames))
            self._levels = levels_of(map(self._frame_near, starts), geometry.depth)

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if not self._advance(read=True):
            return nullcontext()
        if self._levels:
            self._pixels[:] = self._levels.to_8_bits(self._stored)
        elif self._extra_bits:
            np.right_shift(self._stored, self._extra_bits, out=self._pixels, casting="unsafe")
        return nullcontext(Capture(self._frame, (self._passed - 1) / self.rate))

    def skip(self) -> bool:
        return self._advance(read=False)

    def close(self) -> None:
        self._file.close()

    def _advance(self, read: bool) -> bool:
        file, wanted = self._file, self._stored.nbytes
        if file.closed or file.tell() >= self._length:
            return False
        try:
            line = file.readline(_MAX_LINE) if self._has_frame_lines else _FRAME_LINE
            whole = file.readinto(self._stored.data) == wanted if read else file.seek(wanted, 1) <= self._length
        except OSError as error:
            raise unreadable(self._path, error) from error
        if whole and line.startswith(b"FRAME") and line.endswith(b"\n"):
            self._passed += 1
            return True
        cause = "it is damaged" if whole else "it is cut short"
        if not self._has_frame_lines:
            cause += ", or the size or stride is wrong"
        log.warning("%s ends after %d frames: %s", self._path, self._passed, cause)
        self.close()
        return False

    def _frame_near(self, offset: int) -> np.ndarray:
        """The samples of the frame that starts at this byte. Empty if frame lines with parameters have shifted it."""
        data = os.pread(self._file.fileno(), _MAX_LINE + self._stored.nbytes, offset)
        samples = data.partition(b"\n")[2][: self._stored.nbytes] if data.startswith(b"FRAME") else b""
        return np.frombuffer(samples, "<u2", len(samples) // 2)

    def _view(self, geometry: _PlaneGeometry) -> Frame:
        luma_samples = geometry.height * geometry.stride
        luma = self._pixels[:luma_samples].reshape(geometry.height, geometry.stride)[:, : geometry.width]
        if geometry.chroma_step is None:
            return luma
        across, down = (2 // step for step in geometry.chroma_step)
        chroma = self._pixels[luma_samples:].reshape(2, *geometry.chroma_shape)[:, ::down, ::across]
        kind = YUV420 if geometry.full_range else LimitedRangeYUV420
        return kind(luma, *chroma[:, :, : (geometry.width + 1) // 2])


def open_y4m(path: Path) -> PlanarVideo:
    with open_file(path) as file:
        line = file.readline(_MAX_LINE)
    tags = {word[0]: word[1:] for word in line.decode("latin-1").split()[1:]}
    try:
        width, height = int(tags["W"]), int(tags["H"])
        frames, seconds = map(int, tags.get("F", "0:0").split(":"))
        if min(width, height) < 1 or not (0 <= frames < 2**32 and 0 <= seconds < 2**32 and line.endswith(b"\n")):
            raise ValueError
    except (KeyError, ValueError):
        raise SourceError(f"{path} has a damaged y4m header") from None
    check_size(path, width, height)
    colour = _COLOUR.fullmatch(tags.get("C", "420"))
    if not colour:
        raise SourceError(f"{path} has the colour format {tags['C']!r}; a y4m file must be 420, 422, 444 or mono")
    steps, full_range = _CHROMA_STEPS[colour[1]], b"XCOLORRANGE=FULL" in line.split()
    geometry = _PlaneGeometry(width, height, width, steps, int(colour[2] or 8), full_range)
    file = open_file(path)
    file.seek(len(line))
    return PlanarVideo(
        path, file, geometry, frames / seconds if frames and seconds else DEFAULT_RATE, has_frame_lines=True
    )


def open_raw(path: Path, size: tuple[int, int], stride: int | None = None) -> PlanarVideo:
    """`stride` is the length of a row of Y in bytes, padding included."""
    width, height = size
    check_size(path, width, height)
    geometry = _PlaneGeometry(width, height, width if stride is None else stride)
    if min(size) < 1 or geometry.stride < width or not STRIDES.includes(geometry.stride):
        raise SourceError(
            f"{path} cannot be {width}x{height} with a stride of {geometry.stride}",
            f"the sides must be above zero, and the stride from the width to {STRIDES.highest}",
        )
    file = open_file(path)
    if stride is None and (padded := _padded_stride(file, geometry)):
        file.close()
        raise SourceError(f"{path} seems to have padded rows", f"add --stride {padded}, or if not, --stride {width}")
    return PlanarVideo(path, file, geometry, DEFAULT_RATE, has_frame_lines=False)


def _padded_stride(file: io.BufferedReader, geometry: _PlaneGeometry) -> int | None:
    """The length may suit several strides, but a byte is most like the one that is a true row later."""
    length, width = os.fstat(file.fileno()).st_size, geometry.width
    strides = sorted({width + -width % alignment for alignment in _PI_ALIGNMENTS} - {width})
    starts = sampled_frames(max(length - _SAMPLED_BYTES, 1)) if strides else []
    data = np.frombuffer(b"".join(os.pread(file.fileno(), _SAMPLED_BYTES, start) for start in starts), np.uint8)
    if strides and len(data) > strides[-1]:
        roughness = {n: abs(np.subtract(data[n:], data[:-n], dtype=np.int16)).mean() for n in (width, *strides)}
        if roughness[smoothest := min(strides, key=roughness.__getitem__)] < _CLEARLY_SMOOTHER * roughness[width]:
            return smoothest
    whole = (stride for stride in strides if length % geometry._replace(stride=stride).samples == 0)
    return next(whole, None) if length % geometry.samples else None
