"""A learned target that outlives its tracker, and its file. docs/formats.md describes the format.

A target holds pictures, not weights, so it stays good for any method, component count and release.
"""

import math
import os
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from edgetrack.tracking.boxes import MAX_BOX_TO_FRAME, in_frame
from edgetrack.tracking.frames import Box
from edgetrack.tracking.keyframes import KEYFRAME_BOX_SIDE, KEYFRAME_SIDE, MAX_KEYFRAMES, Keyframe, keyframe_length
from edgetrack.tracking.private_files import write_atomically

FilePath: TypeAlias = str | os.PathLike[str]

VERSION = 1
MAX_FILE_BYTES = 2**18
_MAGIC = b"ETTARGET"
_HEADER = struct.Struct("<8s6H4d")
_CHECKSUM_BYTES = 4
_SMALLEST_SIDE = 0.01


class TargetError(ValueError):
    """The data is not a target that this release can use."""


@dataclass(frozen=True, slots=True)
class Target:
    """What `Tracker.target` returns and `Tracker.resume` takes. Any thread may use it."""

    keyframes: tuple[Keyframe, ...] = field(repr=False)
    box: Box
    """Where the target last was."""
    frame_size: tuple[int, int]

    def __post_init__(self) -> None:
        if not 1 <= len(self.keyframes) <= MAX_KEYFRAMES:
            raise TargetError(f"a target has 1 to {MAX_KEYFRAMES} keyframes; got {len(self.keyframes)}")
        if any(len(pixels) != keyframe_length(pixel_format) or not pixels for pixel_format, pixels in self.keyframes):
            raise TargetError("a keyframe's pixels do not match its format")
        try:
            in_frame(self.box, self.frame_size)
        except ValueError as error:
            raise TargetError(str(error)) from None

    def to_bytes(self) -> bytes:
        header = _HEADER.pack(
            _MAGIC, VERSION, KEYFRAME_SIDE, KEYFRAME_BOX_SIDE, len(self.keyframes), *self.frame_size, *self.box
        )
        pixels = np.frombuffer(b"".join(pixels for _, pixels in self.keyframes), np.uint8)
        # Neighbouring pixels are alike, so their differences compress better than they do.
        steps = np.diff(pixels, prepend=np.uint8(0)).tobytes()
        body = header + bytes(pixel_format for pixel_format, _ in self.keyframes) + zlib.compress(steps)
        return body + _checksum(body)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Target":
        """Raise TargetError, saying why, unless `data` is a whole and valid target."""
        body = _checked_body(data)
        _, _, side, box_side, count, width, height, x, y, w, h = _HEADER.unpack_from(body)
        if (side, box_side) != (KEYFRAME_SIDE, KEYFRAME_BOX_SIDE):
            raise TargetError(
                f"keyframes must be {KEYFRAME_SIDE} pixels around a box of {KEYFRAME_BOX_SIDE}; got {side}, {box_side}"
            )
        if not 1 <= count <= MAX_KEYFRAMES:
            raise TargetError(f"a target has 1 to {MAX_KEYFRAMES} keyframes; got {count}")
        pixel_formats, packed = body[_HEADER.size :][:count], body[_HEADER.size + count :]
        lengths = [keyframe_length(pixel_format) for pixel_format in pixel_formats]
        pixels = np.cumsum(np.frombuffer(_inflated(packed, sum(lengths)), np.uint8), dtype=np.uint8)
        pictures = map(bytes, np.split(pixels, np.cumsum(lengths)[:-1]))
        return cls(tuple(zip(pixel_formats, pictures, strict=True)), (x, y, w, h), (width, height))

    def save(self, path: FilePath) -> None:
        """Replace the file in one step, so that a power cut leaves the old target or the new."""
        try:
            write_atomically(Path(os.path.realpath(path)), self.to_bytes())
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # Not the draft's name.

    @classmethod
    def load(cls, path: FilePath) -> "Target":
        """Raise OSError if the file cannot be read, and TargetError if it is not a valid target."""
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        try:
            return cls.from_bytes(data)
        except TargetError as error:
            raise TargetError(f"{path}: {error}") from None


def rescaled(box: Box, old_size: tuple[int, int], size: tuple[int, int]) -> Box:
    """The same place in a frame of another size, in a box of the same shape that can start a track there."""
    zooms = size[0] / old_size[0], size[1] / old_size[1]
    zoom = math.sqrt(zooms[0] * zooms[1])

    def along(axis: int) -> tuple[float, float]:
        start, length = box[axis], box[axis + 2]
        side = min(max(length * zoom, _SMALLEST_SIDE), float(MAX_BOX_TO_FRAME * max(size)))
        centre = min(max((start + length / 2) * zooms[axis], 0), size[axis])
        return centre - side / 2, side

    (x, w), (y, h) = along(0), along(1)
    return x, y, w, h


def _checked_body(data: bytes) -> bytes:
    data = memoryview(data)[: MAX_FILE_BYTES + 1].tobytes()
    if not data.startswith(_MAGIC):
        raise TargetError("not an edgetrack target" if data else "the target is empty")
    if len(data) < _HEADER.size + _CHECKSUM_BYTES:
        raise TargetError("the target is damaged: it is cut short")
    version = _HEADER.unpack_from(data)[1]
    if version != VERSION:
        raise TargetError(f"the target has format version {version}, and this edgetrack reads version {VERSION}")
    if len(data) > MAX_FILE_BYTES:
        raise TargetError(f"the target is damaged: it is larger than {MAX_FILE_BYTES} bytes")
    body = data[:-_CHECKSUM_BYTES]
    if data[-_CHECKSUM_BYTES:] != _checksum(body):
        raise TargetError("the target is damaged: its checksum is wrong")
    return body


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _inflated(packed: bytes, length: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, length + 1)
    except zlib.error as error:
        raise TargetError(f"the target's pixels cannot be unpacked: {error}") from None
    if len(data) != length or not stream.eof or stream.unused_data:
        raise TargetError("the target's pixels do not match its keyframes' formats")
    return data
