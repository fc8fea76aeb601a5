"""Frames from a video file, decoded by OpenCV."""

import logging
import math
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

from edgetrack.frames import Pixels
from edgetrack.sources.base import Capture, SourceError
from edgetrack.sources.images import DEFAULT_RATE, load_opencv

log = logging.getLogger(__name__)

_TEXT_CODEC = int.from_bytes(b"ansi", "little")  # FFmpeg plays a text file as a film of its characters.


class Clip:
    """Lends each frame of a video as BGR, upright, with its time from the first frame."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        _check_readable(self._path)
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Silent: we name the cause in one line ourselves.
        cv2 = load_opencv()

        # An absolute path cannot be mistaken for a URL, as "cam:1.mp4" would be.
        self._video = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
        self._video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Off by default in some versions.
        if self._video.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC or not self._video.grab():
            self.close()
            raise SourceError(f"{self._path} is not a video that OpenCV can decode, or is damaged")
        rate = self._video.get(cv2.CAP_PROP_FPS)
        self._interval = 1 / (rate if 0 < rate < math.inf else DEFAULT_RATE)
        self._promised_seconds = self._video.get(cv2.CAP_PROP_FRAME_COUNT) * self._interval
        self._position_property = cv2.CAP_PROP_POS_MSEC
        self._origin = self._position()
        self._time = 0.0
        self._lent = 0

    def borrow(self) -> AbstractContextManager[Capture | None]:
        decoded, frame = self._video.read() if self._lent else self._video.retrieve()
        if not decoded:
            self._end()
            return nullcontext()
        if self._lent:
            # Raw .h264 and .mjpeg streams have no timestamps.
            stamp = self._position() - self._origin
            self._time = stamp if stamp > self._time else self._time + self._interval
        self._lent += 1
        return nullcontext(Capture(cast(Pixels, frame), self._time))

    def close(self) -> None:
        self._video.release()

    def _position(self) -> float:
        return float(self._video.get(self._position_property)) / 1000

    def _end(self) -> None:
        # A failed read looks like a normal end. The promised length is an estimate, hence the slack.
        if self._video.isOpened() and self._time + self._interval < 0.9 * self._promised_seconds - 0.2:
            log.warning(
                "%s may be cut short: it ends after %d frames, at %.1f of %.1f seconds",
                *(self._path, self._lent, self._time, self._promised_seconds),
            )
        self.close()


def _check_readable(path: Path) -> None:
    try:
        with path.open("rb") as file:
            empty = not file.read(1)
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from error
    if empty:
        raise SourceError(f"{path} is empty")
