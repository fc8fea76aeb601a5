"""Label the clips' other objects with a pretrained detector. A few dozen targets are too few to learn extents from."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from PIL import Image

from edgetrack import YUV420
from tuning.frame_cache import CachedClip
from tuning.verifier.crops import Box

Detector: TypeAlias = Callable[[Image.Image], list[dict[str, Any]]]

DETECTOR = "facebook/detr-resnet-50"
_FRAMES_PER_CLIP, _LEAST_SCORE = 4, 0.8
_SHORTEST_SIDE, _LARGEST_SHARE = 8, 0.25


class OtherObject(NamedTuple):
    frame: YUV420
    box: Box
    weight: float
    """Lower in a crowd, which would outnumber all other clips."""


def load_detector(name: str) -> Detector:
    import transformers  # Slow, and not needed without a detector.

    pipeline = transformers.pipeline("object-detection", name)
    pipeline.image_processor.size = {"shortest_edge": 480, "longest_edge": 860}
    return lambda image: pipeline(image, threshold=_LEAST_SCORE)


def objects_in(clip: CachedClip, detector: Detector) -> list[OtherObject]:
    frames = [clip.frames[number] for number in np.linspace(0, len(clip.frames) - 1, _FRAMES_PER_CLIP).astype(int)]
    found = [(frame, box) for frame in frames for box in _boxes_in(frame, detector)]
    return [OtherObject(frame, box, len(found) ** -0.5) for frame, box in found]


def _boxes_in(frame: YUV420, detector: Detector) -> Iterator[Box]:
    planes = [frame.y, *(cv2.resize(plane, frame.y.shape[::-1]) for plane in (frame.u, frame.v))]
    for detection in detector(Image.fromarray(cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YUV2RGB))):
        low, high = (np.array([detection["box"][axis + end] for axis in "xy"]) for end in ("min", "max"))
        if (high - low).min() >= _SHORTEST_SIDE and (high - low).prod() < _LARGEST_SHARE * frame.y.size:
            yield np.r_[(low + high) / 2, high - low]
