"""Open whatever `--replay` names, and play the part of it that was asked for."""

import logging
import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from edgetrack.media.capture import Capture
from edgetrack.recording.reader import Recording
from edgetrack.recording.records import FAMILY
from edgetrack.sources import tiff_stack, yuv
from edgetrack.sources.base import SourceError
from edgetrack.sources.clip import Y4M_SIGNATURE, Clip
from edgetrack.sources.footage import DEFAULT_RATE, RATES, Footage, check_span, is_pipe, open_file
from edgetrack.sources.images import Images
from edgetrack.sources.stream import Stream, is_live
from edgetrack.system.urls import public_name

log = logging.getLogger(__name__)

_RAW_SUFFIXES = (".yuv", ".yuv420", ".i420", ".raw")


def open_replay(
    what: str | os.PathLike[str],
    *,
    start: int = 0,
    end: int | None = None,
    rate: float | None = None,
    size: tuple[int, int] | None = None,
    stride: int | None = None,
) -> "Stream | Replay":
    """Open a file, a pipe, a folder of images, a USB camera or a URL, or raise SourceError.

    `start` and `end` are the first and last frames to play, counted from 0. `rate` replaces a file's own times.
    `size` and `stride` describe raw YUV420. A USB camera is asked for `size` and `rate`.
    """
    address = os.fspath(what)
    check_span(start, end)
    if rate is not None and not RATES.includes(rate):
        raise SourceError(f"the rate must be from {RATES} frames a second; got {rate}")
    if is_live(address):
        if start or end is not None or stride is not None:
            raise SourceError(f"{public_name(address)} is live, so it has no start frame, end frame or stride")
        return Stream(address, size, rate)
    if not os.path.lexists(address) and (not address or re.search(r":/|:.*@", address)):
        # Not quoted, as it may be a mistyped URL with a password.
        raise SourceError("what to replay is neither a file nor a URL", "a URL looks like rtsp://HOST/PATH")
    path = Path(address)
    footage = _open_footage(path, size, stride)
    if isinstance(footage, Recording) and (start or rate):
        log.warning("with a start frame or a rate, %s plays without its settings and commands", path)
    elif isinstance(footage, Clip) and not (footage.has_times or rate):
        log.info("%s holds no times: taking it as %g frames a second, which --rate changes", path, DEFAULT_RATE)
    for number in range(start):
        if not footage.skip():
            footage.close()
            raise _too_short(path, number, start)
    return Replay(path, footage, start, end, rate)


class Replay:
    """Frames `start` to `end` of some footage. Each keeps the time that it has in the whole."""

    def __init__(self, path: Path, footage: Footage, start: int, end: int | None, rate: float | None) -> None:
        self._path, self._footage, self._end, self._forced_rate = path, footage, end, rate
        recording = footage if isinstance(footage, Recording) else None
        self.recording = None if start or rate else recording
        """The recording whose settings and commands to follow, if the boxes that were sent can be had again."""
        self.origin = recording.origin if recording and not rate else 0.0
        """The time of frame 0. Take it off times that are shown, but not off those that the tracker is given."""
        self._next = self.start = start
        self.rate = rate or footage.rate
        stops = [stop for stop in (footage.frames, None if end is None else end + 1) if stop and stop > start]
        self.frames = min(stops) - start if stops else None
        """How many to expect, if that is known. A file's own count may be wrong."""

    def borrow(self) -> AbstractContextManager[Capture | None]:
        number = self._next
        if self._end is not None and number > self._end:
            return nullcontext()
        # Footage keeps a frame until the next is borrowed, so it may be lent on from outside the block.
        with self._footage.borrow() as capture:
            if capture is None:
                if number == self.start:
                    raise _too_short(self._path, number, self.start)
                return nullcontext()
        self._next += 1
        time = number / self._forced_rate if self._forced_rate else capture.time
        return nullcontext(Capture(capture.frame, time))

    def close(self) -> None:
        self._end = -1
        self._footage.close()


def _too_short(path: Path, frames: int, start: int) -> SourceError:
    return SourceError(f"{path} has {frames} frames, counted from 0, so it has no frame {start} to start at")


def _open_footage(path: Path, size: tuple[int, int] | None, stride: int | None) -> Footage:
    """By its contents, except for raw YUV420, which has none to tell it by."""
    if is_pipe(path):
        return yuv.RawVideo(path, size, stride) if size else Clip(path)
    head = b""
    if not os.path.isdir(path):
        with open_file(path) as file:
            head = file.read(len(FAMILY))
        if path.suffix.lower() in _RAW_SUFFIXES and not head.startswith((FAMILY, Y4M_SIGNATURE)):
            if size is None:
                raise SourceError(f"{path} is raw YUV420, which does not say its size", "add --size WIDTHxHEIGHT")
            return yuv.RawVideo(path, size, stride)
    if size or stride is not None:
        raise SourceError(
            f"{path} has its own size", f"a size and stride are for raw files ({', '.join(_RAW_SUFFIXES)})"
        )
    if not head:
        return Images(path)
    if FAMILY.startswith(head):
        return Recording(path)
    if head.startswith(tiff_stack.SIGNATURES):
        return tiff_stack.TiffStack(path)
    return Clip(path)
