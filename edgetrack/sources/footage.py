"""What the sources that play files have in common. Footage is any such source: it has an end, and can skip."""

import io
import os
import stat
from pathlib import Path
from typing import Protocol

from edgetrack.sources.base import Source, SourceError
from edgetrack.system.ranges import Range

STANDARD_INPUT = Path("-")
DEFAULT_RATE = 30.0
RATES = Range(0.001, 100_000)  # Frames a second.
FRAME_NUMBERS = Range(0, 10**12)
MAX_SIDE = 8192
STRIDES = Range(1, 2 * MAX_SIDE)  # Bytes.


class Footage(Source, Protocol):
    rate: float
    """Frames a second, on average."""
    frames: int | None
    """How many to expect, if the file says. It may be wrong."""

    def skip(self) -> bool:
        """Pass over the next frame as cheaply as is safe. False at the end."""


def is_pipe(path: Path) -> bool:
    try:
        return path == STANDARD_INPUT or stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def open_file(path: Path) -> io.BufferedReader:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe could wait for ever.
            raise SourceError(f"{path} is not an ordinary file", "save the video to one first")
        if not status.st_size:
            raise SourceError(f"{path} is empty")
        return path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> SourceError:
    return SourceError(f"cannot read {path}: {error.strerror}")


def check_span(start: int, end: int | None) -> None:
    """The first and last frames to play."""
    if not FRAME_NUMBERS.includes(start):
        raise SourceError(f"the start frame must be from {FRAME_NUMBERS}; got {start}")
    if end is not None and end < start:
        raise SourceError(f"the end, frame {end}, comes before the start, frame {start}")


def check_size(name: object, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise SourceError(f"{name} is {width}x{height}; a frame may be at most {MAX_SIDE} pixels on each side")
