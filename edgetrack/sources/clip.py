"""Frames from a video file, decoded by OpenCV."""

import logging
import math
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

from edgetrack.media import containers
from edgetrack.media.capture import Capture
from edgetrack.media.opencv import load_opencv, name_for_opencv
from edgetrack.sources.base import SourceError
from edgetrack.sources.footage import DEFAULT_RATE, check_size, open_file
from edgetrack.tracking.frames import Pixels

log = logging.getLogger(__name__)

_TEXT_CODEC = int.from_bytes(b"ansi", "little")  # FFmpeg plays a text file as a film of its characters.
_DEEP_GREY = b"Y1\0"  # How FFmpeg's tags for grey of 9 to 16 bits begin, or end if they are big-endian.
_FEWEST_LEVELS = 16
_MAX_FAILURES = 300  # In a row: more than lie between most key frames.


class Clip:
    """Lends each frame of a video as 8-bit BGR, upright, with its time from the first frame."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        with open_file(self._path) as file:
            self.has_times = not containers.is_bare_stream(file)
            self._cut_short = containers.is_cut_short(file)
        self._cv2 = cv2 = load_opencv(SourceError)
        self._video = cv2.VideoCapture(name_for_opencv(self._path, SourceError), cv2.CAP_FFMPEG)
        try:
            self._decode_first()
        except SourceError:
            self.close()
            raise
        # For a bare stream each version of OpenCV makes up another rate, and a wild count.
        rate, count = self._video.get(cv2.CAP_PROP_FPS), self._video.get(cv2.CAP_PROP_FRAME_COUNT)
        self.rate: float = rate if self.has_times and 0 < rate < math.inf else DEFAULT_RATE
        self.frames = int(count) if self.has_times and 0 < count < 2**30 else None
        self._origin = self._position()
        self._time = 0.0
        self._passed = 0

    def borrow(self) -> AbstractContextManager[Capture | None]:
        if not self.skip():
            return nullcontext()
        converted, frame = self._video.retrieve()
        if not converted:
            raise SourceError(f"{self._path}: OpenCV cannot convert frame {self._passed - 1} to BGR")
        return nullcontext(Capture(cast(Pixels, frame), self._time))

    def skip(self) -> bool:
        """Decodes the frame all the same: OpenCV's seeking reports success and lands elsewhere."""
        if self._passed:
            if not self._grab():
                return False
            if not self.has_times:
                self._time = self._passed / self.rate
            else:
                stamp = self._position() - self._origin
                self._time = stamp if stamp > self._time else self._time + 1 / self.rate
        self._passed += 1
        return bool(self._video.isOpened())

    def close(self) -> None:
        self._video.release()

    def _decode_first(self) -> None:
        cv2, video = self._cv2, self._video
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Off by default in some versions.
        check_size(self._path, int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        if video.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
            raise SourceError(f"{self._path} is text, not a video")
        if video.grab():
            self._check_depth()
            return
        if self._cut_short:
            raise SourceError(f"{self._path} is cut short before its index or first frame, so none of it can be played")
        raise SourceError(f"{self._path} is not a video that OpenCV can decode, or is damaged")

    def _check_depth(self) -> None:
        """OpenCV keeps only the top 8 bits, in which a thermal camera's narrow range does not show."""
        tag = int(self._video.get(self._cv2.CAP_PROP_CODEC_PIXEL_FORMAT) % 2**32).to_bytes(4, "little")
        if tag[:3] == _DEEP_GREY or tag[:0:-1] == _DEEP_GREY:
            converted, frame = self._video.retrieve()
            if converted and (levels := int(frame.max()) - int(frame.min()) + 1) < _FEWEST_LEVELS:
                raise SourceError(
                    f"{self._path} is deep grey video whose range is only {levels} of OpenCV's 256 levels",
                    "convert it with ffmpeg -i FILE -pix_fmt gray16le -strict -1 FILE.y4m",
                )

    def _position(self) -> float:
        return float(self._video.get(self._cv2.CAP_PROP_POS_MSEC)) / 1000

    def _grab(self) -> bool:
        """A frame that will not decode looks like the end, and so does a cut."""
        for failures in range(_MAX_FAILURES if self._video.isOpened() else 0):
            if self._video.grab():
                if failures:
                    log.warning("%s is damaged after %d frames: some are left out", self._path, self._passed)
                return True
            if self._cut_short:
                log.warning("%s ends after %d frames, at %.2f s: it is cut short", self._path, self._passed, self._time)
                break
        self.close()
        return False
