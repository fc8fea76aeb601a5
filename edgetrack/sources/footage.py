"""What the sources that play files have in common. Footage is any such source: it has an end, and can skip."""

import io
import os
import stat
from pathlib import Path
from types import ModuleType
from typing import Protocol

from edgetrack.sources.base import Source, SourceError

DEFAULT_RATE = 30.0
MIN_RATE, MAX_RATE = 0.001, 100_000
MAX_SIDE = 8192


class Footage(Source, Protocol):
    rate: float
    """Frames a second, on average."""
    frames: int | None
    """How many to expect, if the file says. It may be wrong."""

    def skip(self) -> bool:
        """Pass over the next frame as cheaply as is safe. False at the end."""


def open_file(path: Path) -> io.BufferedReader:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe could wait for ever.
            raise SourceError(f"{path} is not an ordinary file: save the video to one first")
        if not status.st_size:
            raise SourceError(f"{path} is empty")
        return path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> SourceError:
    return SourceError(f"cannot read {path}: {error.strerror}")


def check_size(name: object, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise SourceError(f"{name} is {width}x{height}; a frame may be at most {MAX_SIDE} pixels on each side")


def name_for_opencv(path: Path) -> str:
    """Absolute, so that it cannot be mistaken for a URL, as "cam:1.mp4" would be."""
    name = str(path.absolute())
    try:
        name.encode()
    except UnicodeEncodeError:
        raise SourceError(f"OpenCV cannot take the name {name!r}, which is not UTF-8: rename it") from None
    return name


def load_opencv() -> ModuleType:
    # The decoders' own complaints would bury the one line that names the cause, and can quote a URL's password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        import cv2
    except ImportError as error:
        raise SourceError(
            f"this needs OpenCV ({error}): run pip install 'opencv-python-headless<4.12', "
            "or on a Raspberry Pi, sudo apt install python3-opencv"
        ) from error
    return cv2
