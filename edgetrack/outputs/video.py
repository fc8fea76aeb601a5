"""A copy of the video with each target's box, id, state and confidence drawn on it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgetrack.media.containers import is_cut_short
from edgetrack.media.opencv import load_opencv, name_for_opencv
from edgetrack.media.outlines import COLOURS, PLAIN_SIDE
from edgetrack.outputs.base import OutputError, Report
from edgetrack.outputs.new_file import check_new_file
from edgetrack.tracking.frames import YUV420, Box, Frame, LimitedRangeYUV420, Pixels, frame_size
from edgetrack.tracking.tracker import Result

# The encoders that every build of OpenCV has. H.264 is not among them.
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
BLOCK_COLOUR = (255, 255, 255)
_BLOCK_OPACITY = 0.4


class Annotation(NamedTuple):
    id: int
    result: Result
    blocks: Sequence[Box] = ()
    """The components, in frame pixels."""


class AnnotatedVideo:
    """One frame out for each frame in, at a steady `rate`. No file is touched before the first frame."""

    def __init__(self, path: Path, rate: float, overwrite: bool = False) -> None:
        if path.suffix.lower() not in CODECS:
            raise OutputError(f"cannot write {path}", f"a video's name must end in one of {', '.join(CODECS)}")
        check_new_file(path, overwrite)
        self._cv2 = load_opencv(OutputError)
        self._path, self._name, self._overwrite = path, name_for_opencv(path, OutputError), overwrite
        self.rate = rate
        self._writer: Any = None
        self._size = (0, 0)
        self._written = 0

    def write(self, frame: Frame, annotations: Iterable[Annotation]) -> None:
        size = frame_size(frame)
        picture = annotate(frame, annotations)
        if not self._written:
            self._open(picture.shape[1], picture.shape[0])
            self._size = size
        if size != self._size:  # OpenCV would drop the frame without a word.
            raise OutputError(
                "cannot write {}: the frames went from {}x{} to {}x{}".format(self._path, *self._size, *size)
            )
        self._writer.write(picture)
        self._written += 1

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer is None:
            return
        writer.release()
        # OpenCV does not report a write that failed, so look at what it left.
        video = self._cv2.VideoCapture(self._name, self._cv2.CAP_FFMPEG)
        counted = video.get(self._cv2.CAP_PROP_FRAME_COUNT) > 0
        video.release()
        if counted:
            with self._path.open("rb") as file:
                if not is_cut_short(file):
                    return
        raise OutputError(f"{self._path} was not written in full: the disk may be full")

    def _open(self, width: int, height: int) -> None:
        cv2 = self._cv2
        try:
            self._path.open("wb" if self._overwrite else "xb").close()  # OpenCV neither refuses nor says why it fails.
        except OSError as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error
        codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
        rate = round(min(max(self.rate, 1), 1000), 2)  # MPEG-4 counts time in at most 65535 steps a second.
        writer = cv2.VideoWriter(self._name, cv2.CAP_FFMPEG, codec, rate, (width, height))
        if not writer.isOpened():
            self._path.unlink(missing_ok=True)
            raise OutputError(f"cannot write {self._path}: the disk is full, or OpenCV cannot encode {width}x{height}")
        self._writer = writer


class VideoOutput:
    """Draws each report. `rate` is a function, as a stream's is known only later. `blocks` gives an id's components."""

    def __init__(
        self, path: Path, overwrite: bool, rate: Callable[[], float], blocks: Callable[[int], Sequence[Box]]
    ) -> None:
        self._video, self._rate, self._blocks = AnnotatedVideo(path, rate(), overwrite), rate, blocks

    def send(self, report: Report) -> None:
        if report.capture:
            self._video.rate = self._rate()
            annotations = [
                Annotation(number, result, self._blocks(number)) for number, result in report.targets.items()
            ]
            self._video.write(report.capture.frame, annotations)

    def close(self) -> None:
        self._video.close()


def annotate(frame: Frame, annotations: Iterable[Annotation]) -> Pixels:
    """A new BGR picture. An odd side gains a pixel, because the encoders would drop one."""
    picture = _even_bgr(frame)
    scale = max(min(picture.shape[:2]) / PLAIN_SIDE, 1.0)
    for annotation in annotations:
        _draw(picture, annotation, scale)
    return picture


def _even_bgr(frame: Frame) -> Pixels:
    cv2 = load_opencv(OutputError)
    width, height = frame_size(frame)
    plane = np.ascontiguousarray(frame.y if isinstance(frame, YUV420) else frame)
    picture: Pixels = cv2.copyMakeBorder(plane, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    if isinstance(frame, YUV420):
        luma, u, v = picture, frame.u, frame.v
        if not isinstance(frame, LimitedRangeYUV420):  # OpenCV converts only from the limited range.
            luma = cv2.convertScaleAbs(luma, alpha=219 / 255, beta=16)
            u, v = (cv2.convertScaleAbs(plane, alpha=224 / 255, beta=128 * 31 / 255) for plane in (u, v))
        planes = np.concatenate((luma, u, v), axis=None)
        picture = cv2.cvtColor(planes.reshape(-1, picture.shape[1]), cv2.COLOR_YUV2BGR_I420)
    elif picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    return picture


def _draw(picture: Pixels, annotation: Annotation, scale: float) -> None:
    cv2 = load_opencv(OutputError)
    result, line = annotation.result, round(scale)
    if len(annotation.blocks) and result.state == "tracking":
        _draw_blocks(picture, annotation.blocks, line)
    colour = COLOURS[result.state]
    (left, top), (right, bottom) = _corners(result.box)
    cv2.rectangle(picture, (left, top), (right, bottom), colour, 2 * line)

    label, font, font_scale = (
        f"{annotation.id} {result.state} {result.confidence:.2f}",
        cv2.FONT_HERSHEY_SIMPLEX,
        0.42 * scale,
    )
    margin = 3 * line
    (text_width, _), _ = cv2.getTextSize(label, font, font_scale, line)
    width, height = text_width + 2 * margin, round(16 * scale)
    x = max(min(left - line, picture.shape[1] - width), 0)
    y = max(min(top - height if top >= height else bottom, picture.shape[0] - height), 0)
    cv2.rectangle(picture, (x, y), (x + width - 1, y + height - 1), colour, cv2.FILLED)
    cv2.putText(picture, label, (x + margin, y + round(12 * scale)), font, font_scale, (0, 0, 0), line, cv2.LINE_AA)


def _draw_blocks(picture: Pixels, blocks: Sequence[Box], line: int) -> None:
    """Faint, or fifty of them would hide the target. Only the part of the picture that they cover is blended."""
    cv2 = load_opencv(OutputError)
    corners = np.array([_corners(block) for block in blocks])
    left, top = np.maximum(corners.min(axis=(0, 1)) - line, 0)
    right, bottom = np.maximum(corners.max(axis=(0, 1)) + line + 1, 0)
    part = picture[top:bottom, left:right]
    if part.size:
        outlined = part.copy()
        for first, last in (corners - (left, top)).tolist():
            cv2.rectangle(outlined, first, last, BLOCK_COLOUR, line)
        part[...] = cv2.addWeighted(outlined, _BLOCK_OPACITY, part, 1 - _BLOCK_OPACITY, 0)


def _corners(box: Box) -> tuple[tuple[int, int], tuple[int, int]]:
    """The first and last pixels inside."""
    x, y, w, h = map(float, box)
    return (round(x), round(y)), (round(x + w) - 1, round(y + h) - 1)
