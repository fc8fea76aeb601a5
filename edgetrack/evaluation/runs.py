"""Feed the same frames to many trackers, and time them fairly.

Frames come in batches of bounded size, and the trackers take turns at each batch. So memory does not depend on a
clip's length, a tracker keeps its caches from frame to frame, and a busy machine slows all of them alike.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from edgetrack.evaluation.adapters import EdgetrackAdapter, PeerError, TrackerAdapter, TrackerSpec
from edgetrack.evaluation.detector import SimulatedDetector
from edgetrack.evaluation.formats import convert
from edgetrack.sources.base import Source
from edgetrack.tracking.frames import Box, Frame, Pixels, frame_size

BATCH_BYTES = 64 << 20
_SMALLEST_BATCH = 4


class Run:
    """One tracker's pass over `length` frames, with its output at each, which takes about 60 bytes a frame."""

    def __init__(
        self, spec: TrackerSpec, kind: str, first_box: Box, length: int, detector: SimulatedDetector | None = None
    ) -> None:
        self._detector = detector
        self.spec = spec
        self.kind = kind
        self.boxes = np.tile(np.array(first_box, np.float64), (length, 1))
        self.lost = np.zeros(length, bool)
        self.confidence = np.full(length, math.nan)
        """NaN for the first frame, whose box is given, and for a peer."""
        self.seconds = np.full(length, math.nan)
        """Of each `update`. NaN for the first frame of each batch, which finds the caches cold."""
        self.init_seconds = math.nan
        self.failure = ""
        self.adapter: TrackerAdapter | None = spec.make()
        self._position = 0

    @property
    def first_box(self) -> Box:
        x, y, width, height = self.boxes[0].tolist()
        return x, y, width, height

    def feed(self, frames: Sequence[Frame], times: Sequence[float]) -> None:
        if self.adapter is None:
            return
        first = self._position
        try:
            for frame, time in zip(frames, times, strict=True):
                at = self._position
                if at == 0:
                    self.init_seconds = self.adapter.start(frame, self.first_box, time)
                else:
                    step = self.adapter.step(frame, time)
                    self.boxes[at], self.lost[at], self.seconds[at], self.confidence[at] = step
                if self._detector and isinstance(self.adapter, EdgetrackAdapter):
                    for box, then in self._detector.after_frame(at, time, frame_size(frame)):
                        self.adapter.correct(box, then)
                self._position += 1
        except PeerError as error:
            self.failure = str(error)
            self.boxes[self._position :] = self.boxes[max(self._position - 1, 0)]
            self.lost[self._position :] = True
            self.adapter = None
        self.seconds[first] = math.nan


def feed_batch(runs: Sequence[Run], frames: Sequence[Pixels], times: Sequence[float]) -> None:
    """Give one batch of BGR frames to each run, in the kind of input that it asks for."""
    for kind, for_peer in dict.fromkeys((run.kind, run.spec.is_peer) for run in runs):
        converted = [convert(frame, kind, for_peer) for frame in frames]
        for run in runs:
            if (run.kind, run.spec.is_peer) == (kind, for_peer):
                _warm_caches(converted)
                run.feed(converted, times)


def _warm_caches(frames: Sequence[Frame]) -> None:
    """Read the whole batch, so that no tracker finds the target's pixels cached by the tracker before it."""
    for frame in frames:
        for plane in frame if isinstance(frame, tuple) else (frame,):
            plane.max()


def batch_length(frame: Pixels) -> int:
    return max(_SMALLEST_BATCH, BATCH_BYTES // frame.nbytes)


def owned_frames(source: Source) -> Iterator[tuple[Pixels, float]]:
    """Copies of a BGR source's frames, with their times."""
    while True:
        with source.borrow() as capture:
            if capture is None:
                return
            frame = np.array(capture.frame, order="C")
        yield frame, capture.time
