"""Frames from a video file or a pipe, decoded by PyAV."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from edgetrack.media import pyav
from edgetrack.media.capture import Capture
from edgetrack.sources.base import SourceError
from edgetrack.sources.decoding import Decoding
from edgetrack.sources.footage import DEFAULT_RATE, MAX_SIDE, STANDARD_INPUT, check_size, is_pipe, open_file
from edgetrack.sources.levels import Levels, levels_of, sampled_frames
from edgetrack.tracking.frames import Frame

Y4M_SIGNATURE = b"YUV4MPEG2"
_NO_TIMESTAMPS = 0x80  # FFmpeg's flag for a bare stream, such as raw H.264.
_PIPE_OPTIONS = {"analyzeduration": "200000"}  # Microseconds. FFmpeg would read five seconds before the first frame.


class Clip:
    """Lends each frame upright, with its time from the first: as the decoder's own 8-bit planes, or else as BGR.

    Those planes need no conversion, which could differ between machines.
    """

    def __init__(self, path: str | os.PathLike[str], bgr: bool = False) -> None:
        self._path, self._bgr = Path(path), bgr
        self._name = "standard input" if self._path == STANDARD_INPUT else str(path)
        self._av = pyav.load_pyav(SourceError)
        self._frames: Iterator[tuple[Any, Any]] = iter(())
        self._frame: Any = None
        self._origin: Any = None
        self._container = self._open()
        try:
            self._start()
        except SourceError:
            self._container.close()
            raise
        self._time, self._passed = 0.0, 0

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if not self.skip():
            return nullcontext()
        return nullcontext(Capture(pyav.upright(self._pixels(self._frame), self._degrees), self._time))

    def skip(self) -> bool:
        """Decodes the frame all the same: only a key frame can be sought, and not by its number."""
        self._frame, stamp = next(self._frames, (None, None))
        if self._frame is None:
            return False
        if not self.has_times:
            self._time = self._passed / self.rate
        elif self._passed:
            seconds = 0 if stamp is None else float((stamp - self._origin) * self._time_base)
            self._time = seconds if seconds > self._time else self._time + 1 / self.rate
        self._passed += 1
        return True

    def close(self) -> None:
        self._frames = iter(())
        self._container.close()

    def _open(self) -> Any:
        head, options = b"", {"max_pixels": str(MAX_SIDE * MAX_SIDE)}
        if is_pipe(self._path):
            options |= _PIPE_OPTIONS
        else:
            with open_file(self._path) as file:
                head = file.read(len(Y4M_SIGNATURE))
        try:
            address = "pipe:0" if self._path == STANDARD_INPUT else f"file:{self._path.absolute()}"
            return pyav.open_input(self._av, address, options=options)
        except self._av.FFmpegError:
            if head[4:8] == b"ftyp":  # A recorder writes an mp4's index last.
                raise SourceError(f"{self._name} is cut short before its index, so none of it can be played") from None
            if head == Y4M_SIGNATURE:
                limit = f"a frame may be at most {MAX_SIDE} pixels on each side"
                raise SourceError(f"{self._name} has a damaged y4m header, or too large a size", limit) from None
            raise self._undecodable() from None

    def _start(self) -> None:
        container = self._container
        if container.format.name == "tty":  # FFmpeg plays a text file as a film of its characters.
            raise SourceError(f"{self._name} is text, not a video")
        if not container.streams.video or not (stream := container.streams.video[0]).codec_context:
            raise self._undecodable()
        check_size(self._name, stream.codec_context.width, stream.codec_context.height)
        # Each further thread of frames delays a pipe's picture by one.
        stream.codec_context.thread_type = "SLICE" if is_pipe(self._path) else "AUTO"
        frames = iter(Decoding(self._name, container, stream))
        first, self._origin = next(frames, (None, None))
        if first is None and is_pipe(self._path) and "mp4" in container.format.name:
            raise SourceError(
                f"{self._name} is an mp4 whose index comes last", "name the file, as a pipe cannot go back"
            )
        if first is None:
            raise SourceError(f"{self._name} is shorter than one frame, or not a video that FFmpeg can decode")
        check_size(self._name, first.width, first.height)
        self._frames = itertools.chain([(first, self._origin)], frames)
        self._size, self._degrees = (first.width, first.height), pyav.rotation_of(first, stream)
        self._time_base = stream.time_base
        is_bare = container.format.flags & _NO_TIMESTAMPS or container.format.name.endswith(("_pipe", "image2"))
        self.has_times = not is_bare and self._origin is not None
        self.rate = float((stream.average_rate or stream.guessed_rate or 0) if self.has_times else 0) or DEFAULT_RATE
        seconds = (container.duration or 0) / self._av.time_base if self.has_times else 0
        self.frames: int | None = stream.frames or round(seconds * self.rate) or None
        self._levels: Levels | None = None
        if bits := pyav.deep_grey_bits(first):
            self._levels = levels_of(itertools.chain([pyav.deep_grey_samples(first)], self._spread_samples()), bits)

    def _spread_samples(self) -> Iterator[np.ndarray]:
        """A pipe cannot seek, so its range is that of its first frame."""
        if self.frames and not is_pipe(self._path):
            with self._open() as container, contextlib.suppress(self._av.FFmpegError):
                for number in sampled_frames(self.frames):
                    container.seek(round(number / self.rate * self._av.time_base))
                    yield from map(pyav.deep_grey_samples, itertools.islice(container.decode(video=0), 1))

    def _pixels(self, frame: Any) -> Frame:
        if (frame.width, frame.height) != self._size:
            frame = frame.reformat(*self._size)
        if self._levels and pyav.deep_grey_bits(frame):
            grey = self._levels.to_8_bits(pyav.deep_grey_samples(frame))
            return np.dstack([grey] * 3) if self._bgr else grey
        return pyav.as_bgr(frame) if self._bgr else pyav.as_frame(frame)

    def _undecodable(self) -> SourceError:
        return SourceError(f"{self._name} is not a video that FFmpeg can decode, or is damaged")
