"""OpenCV's trackers, at their default settings, for comparison in the same run."""

import operator
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import PeerError, Step, TrackerSpec
from edgetrack.tracking.frames import Box, Frame, frame_size

_FACTORIES = {
    "mosse": "legacy.TrackerMOSSE_create",
    "kcf": "TrackerKCF_create",
    "csrt": "TrackerCSRT_create",
    "nano": "TrackerNano_create",
    "mil": "TrackerMIL_create",
    "boosting": "legacy.TrackerBoosting_create",
    "tld": "legacy.TrackerTLD_create",
}
PEERS = tuple(_FACTORIES)

# MIL and Boosting draw random Haar features until one fits the box, so a box of a few pixels hangs them.
_SMALLEST_SIDE = 6


class OpenCvAdapter:
    def __init__(self, create: Callable[[], Any], error: type[Exception]) -> None:
        self._tracker = create()
        self._error = error
        self._box: Box = (0, 0, 0, 0)

    def start(self, frame: Frame, box: Box, time: float) -> float:
        self._box = box
        # OpenCV takes whole pixels, and several of its trackers fail on a box that leaves the frame.
        width, height = frame_size(frame)
        x, y, w, h = map(round, box)
        left, top = max(x, 0), max(y, 0)
        inside = (left, top, min(x + w, width) - left, min(y + h, height) - top)
        if min(inside[2:]) < _SMALLEST_SIDE:
            raise PeerError(f"its first box must be at least {_SMALLEST_SIDE} pixels on each side")
        started, seconds = self._timed(self._tracker.init, frame, inside)
        if started is False:
            raise PeerError("it refused its first box")
        return seconds

    def step(self, frame: Frame, time: float) -> Step:
        (found, box), seconds = self._timed(self._tracker.update, frame)
        if found:
            self._box = box
        return Step(self._box, not found, seconds)

    def _timed(self, call: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
        try:
            began = perf_counter()
            answer = call(*arguments)
            return answer, perf_counter() - began
        except self._error as error:
            raise PeerError(" ".join(str(error).split())) from None


def peer_spec(name: str, nano_models: Path | None = None) -> TrackerSpec:
    """Raises EvaluationError, saying what is missing, where this peer cannot run."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # NanoTrack warns each time that it is created.
    try:
        import cv2

        create = operator.attrgetter(_FACTORIES[name])(cv2)
    except (ImportError, AttributeError):
        raise EvaluationError(
            f"the peer {name} is not installed",
            "it comes with opencv-contrib-python-headless, which replaces opencv-python-headless",
        ) from None
    cv2.setNumThreads(1)
    if name == "nano":
        parameters = cv2.TrackerNano.Params()
        parameters.backbone, parameters.neckhead = _nano_files(nano_models)
        create = partial(create, parameters)
        try:
            create()
        except cv2.error:
            raise EvaluationError(f"OpenCV cannot load the NanoTrack models in {nano_models}") from None
    return TrackerSpec(f"opencv-{name}", partial(OpenCvAdapter, create, cv2.error), is_peer=True)


def installed_peers(names: Sequence[str], nano_models: Path | None, note: Callable[[str], None]) -> list[TrackerSpec]:
    """Those of the named peers that can run here. `note` is told why each of the others cannot."""
    specs = []
    for name in names:
        try:
            specs.append(peer_spec(name, nano_models))
        except EvaluationError as error:
            note(f"left out: {error}")
    return specs


def _nano_files(folder: Path | None) -> list[str]:
    if folder is None:
        raise EvaluationError("the peer nano needs its model files", "give their folder with --nano-models")
    files = []
    for pattern in ("*backbone*.onnx", "*head*.onnx"):
        matches = list(folder.glob(pattern))
        if len(matches) != 1:
            raise EvaluationError(f"the peer nano needs one file named {pattern} in {folder}; found {len(matches)}")
        files.append(str(matches[0]))
    return files
