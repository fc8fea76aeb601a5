"""Play a recording: its frames with their exact times, and the commands that go with each."""

import array
import logging
import os
import struct
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from edgetrack import __version__
from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.recording import records
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, open_file, unreadable
from edgetrack.tracking.frames import MAX_FRAME_SIDE

log = logging.getLogger(__name__)

_RATE_FRAMES = 15
_CUT, _DAMAGED = "is cut short", "is damaged"


class _NoMoreFramesError(Exception):
    """The text says what is the matter with the file, and is empty at a proper end."""


class Recording:
    """Lends each frame with the time that the tracker was given, on the recording machine's clock.

    `commands` holds what to apply, in order, with the frame last lent. `origin` is the first frame's
    time. A file that is cut short or damaged plays up to that point, and a warning says where that is.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._file = open_file(self._path)
        self._buffer = np.empty(0, np.uint8)
        self._checksum = 0
        self._offsets = array.array("q")  # In bytes, of the record of each frame so far.
        self.commands: list[Command] = []
        try:
            self.settings = self._read_settings()
            self._probe()
        except BaseException as error:
            self.close()
            if isinstance(error, _NoMoreFramesError):
                raise SourceError(f"{self._path} holds no frames: it {error}") from None
            raise

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if self._file.closed:
            return nullcontext()
        try:
            capture = self._next_frame()
        except _NoMoreFramesError as error:
            if str(error):
                log.warning("%s ends after %d frames: it %s", self._path, len(self._offsets), str(error))
            self.close()
            return nullcontext()
        return nullcontext(capture)

    def skip(self) -> bool:
        with self.borrow() as capture:
            return capture is not None

    def read_named_frames(self, command: Command) -> list[Capture]:
        """Read again the frames that a box was drawn on and followed through."""
        return [self._read_again(self._offsets[number]) for number in command.named_frames]

    def close(self) -> None:
        self.commands = []
        self._file.close()

    def _read_again(self, offset: int) -> Capture:
        descriptor, head = self._file.fileno(), records.RECORD_HEAD
        try:
            _, length, _ = head.unpack(os.pread(descriptor, head.size, offset))
            return _capture(memoryview(os.pread(descriptor, length, offset + head.size)))
        except OSError as error:
            raise unreadable(self._path, error) from error
        except (struct.error, _NoMoreFramesError):
            raise SourceError(f"{self._path} changed while it was playing") from None

    def _read_settings(self) -> dict[str, Any]:
        signature = self._file.readline(len(records.SIGNATURE) + 8)
        if signature != records.SIGNATURE:
            if records.SIGNATURE.startswith(signature):
                raise _NoMoreFramesError(_CUT)
            known = signature.startswith(records.FAMILY)
            what = "a recording in a format that this version of edgetrack cannot read" if known else "not a recording"
            raise SourceError(f"{self._path} is {what}")
        kind, body = self._next_record()
        header = records.decode_json(bytes(body)) if kind == records.SETTINGS else {}
        settings, version = header.get("settings"), header.get("edgetrack")
        if not isinstance(settings, dict):
            raise _NoMoreFramesError(_DAMAGED)
        if version != __version__:
            log.warning("%s is from edgetrack %.40r, not %r: its boxes may differ", self._path, version, __version__)
        return settings

    def _probe(self) -> None:
        """Read the origin, rate and length from the first frames, and go back to before them."""
        offset, checksum = self._file.tell(), self._checksum
        times = [self._next_frame().time]
        first_end = self._file.tell()
        frame_bytes = first_end - self._offsets[0]
        try:
            while len(times) < _RATE_FRAMES:
                times.append(self._next_frame().time)
        except _NoMoreFramesError:
            pass  # Playback reports it on reaching that frame.
        intervals = sorted(np.diff(times).tolist())
        median = intervals[len(intervals) // 2] if intervals else 0
        self.origin = times[0]
        self.rate: float = 1 / median if median > 0 else DEFAULT_RATE
        self.frames: int | None = 1 + (os.fstat(self._file.fileno()).st_size - first_end) // frame_bytes
        self._file.seek(offset)
        self._checksum, self.commands = checksum, []
        del self._offsets[:]

    def _next_frame(self) -> Capture:
        self.commands = []
        while True:
            kind, body = self._next_record()
            if kind == records.FRAME:
                capture = _capture(body)
                self._offsets.append(self._file.tell() - len(body) - records.RECORD_HEAD.size)
                return capture
            if kind == records.END:
                reason = "".join(filter(str.isprintable, bytes(body[:100]).decode(errors="replace")))
                raise _NoMoreFramesError(reason and f"was stopped early because {reason}")
            command = records.decode_command(bytes(body), len(self._offsets) + 1) if kind == records.COMMAND else None
            if command is None:
                raise _NoMoreFramesError(_DAMAGED)
            self.commands.append(command)

    def _next_record(self) -> tuple[bytes, memoryview]:
        try:
            head = self._file.read(records.RECORD_HEAD.size)
            # After a power failure, some file systems show zeros where the last writes should be.
            if len(head) < records.RECORD_HEAD.size or not any(head):
                raise _NoMoreFramesError(_CUT)
            kind, length, checksum = records.RECORD_HEAD.unpack(head)
            if length > records.MAX_RECORD_BYTES:
                raise _NoMoreFramesError(_DAMAGED)
            if length > len(self._buffer):
                self._buffer = np.empty(length, np.uint8)
            body = self._buffer.data[:length]
            if self._file.readinto(body) < length:
                raise _NoMoreFramesError(_CUT)
        except OSError as error:
            raise unreadable(self._path, error) from error
        self._checksum = records.checksum(self._checksum, kind, body)
        if checksum != self._checksum:
            raise _NoMoreFramesError(_DAMAGED)
        return kind, body


def _capture(body: memoryview) -> Capture:
    if len(body) <= records.FRAME_HEAD.size:
        raise _NoMoreFramesError(_DAMAGED)
    time, width, height, layout, full_range = records.FRAME_HEAD.unpack_from(body)
    pixels = np.frombuffer(body, np.uint8, offset=records.FRAME_HEAD.size)
    plausible = abs(time) <= records.MAX_SECONDS and max(width, height) <= MAX_FRAME_SIDE and layout <= records.PLANAR
    if not plausible or len(pixels) != records.pixel_bytes(width, height, layout):
        raise _NoMoreFramesError(_DAMAGED)
    return Capture(records.view_frame(pixels, width, height, layout, full_range), time)
