"""Cut the verifier's crops out of pictures as cython_src/fields/crop.pxd does, and jitter the boxes that frame them.

A box here is (centre x, centre y, width, height). A canvas is a YUV picture of twice the box, at twice a crop's side.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgetrack import YUV420

Box: TypeAlias = NDArray[np.float64]
Picture: TypeAlias = NDArray[np.uint8]

SIDE = 32
CANVAS = 2 * SIDE
_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_PIXEL_CENTRES = (np.arange(SIDE) + 0.5) / (SIDE / 2) - 1


def centred(labels: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.concatenate([labels[..., :2] + labels[..., 2:] / 2, labels[..., 2:]], axis=-1)


def rotation(radians: float) -> NDArray[np.float64]:
    cos, sin = np.cos(radians), np.sin(radians)
    return np.array([[cos, -sin], [sin, cos]])


def warped(picture: Picture, centre: Box, axes: NDArray[np.float64], border: int = cv2.BORDER_REPLICATE) -> Picture:
    """A canvas about `centre` of the picture. The columns of `axes` run from there to the canvas's edges."""
    steps = axes / (CANVAS / 2)
    origin = centre - 0.5 - steps.sum(axis=1) * (CANVAS - 1) / 2
    return cv2.warpAffine(
        picture, np.column_stack([steps, origin]), (CANVAS, CANVAS), flags=_SAMPLING, borderMode=border
    )


def canvas_of(frame: YUV420, box: Box, radians: float = 0.0) -> Picture:
    axes = rotation(radians) * box[2:]
    return cv2.merge(
        [warped(plane, box[:2] / scale, axes / scale) for plane, scale in zip(frame, (1, 2, 2), strict=True)]
    )


def crop_of(canvas: Picture, box: Box | None = None, frame: YUV420 | None = None) -> Picture:
    """A brightness of zero marks the pixels that lie outside the frame."""
    crop = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    np.maximum(crop[..., 0], 1, out=crop[..., 0])
    if frame is not None:
        x, y = box[0] + _PIXEL_CENTRES * box[2], box[1] + _PIXEL_CENTRES * box[3]
        crop[:, (x < 0) | (x >= frame.y.shape[1]), 0] = 0
        crop[(y < 0) | (y >= frame.y.shape[0]), :, 0] = 0
    return crop


def blurred(canvas: Picture, random: Generator) -> Picture:
    """Now and then, as by motion or distance."""
    if random.random() > 0.12:
        return canvas
    return cv2.blur(canvas, tuple(1 + 2 * random.integers(0, 4, 2)))


def jittered(box: Box, random: Generator, spread: float) -> Box:
    """`spread` is the standard deviation of the shift, in sides. Scale and aspect vary in proportion."""
    shift, scale, aspect = random.normal(0, spread, 2), random.normal(0, 1.3 * spread), random.normal(0, spread)
    size = box[2:] * np.exp(np.clip(scale + np.array([aspect, -aspect]), -0.8, 0.8))
    return np.concatenate([box[:2] + np.clip(shift, -0.55, 0.55) * size, size])


def query_box(truth: Box, random: Generator) -> Box:
    return jittered(truth, random, random.choice([0.05, 0.1, 0.15, 0.25]))


class Drift:
    """A tracker's error lasts, so an example's later keyframes share one, and so do some of its queries."""

    def __init__(self, random: Generator) -> None:
        self._random = random
        self._error = jittered(np.array([0, 0, 1.0, 1.0]), random, random.choice([0.02, 0.05, 0.1, 0.17]))

    def keyframe_box(self, truth: Box) -> Box:
        box = np.concatenate([truth[:2] + self._error[:2] * truth[2:], truth[2:] * self._error[2:]])
        return jittered(box, self._random, 0.035)

    def query_box(self, truth: Box) -> Box:
        return self.keyframe_box(truth) if self._random.random() < 0.3 else query_box(truth, self._random)


def random_part(random: Generator) -> Box:
    """A box within another, in that one's sides and from its centre. People pick a head, or a number plate."""
    size = random.uniform(0.4, 0.9, 2)
    return np.concatenate([random.choice([-0.5, 0, 0.5], 2) * (1 - size) * random.uniform(0.6, 1, 2), size])


def part_of(boxes: Box, part: Box) -> Box:
    return np.concatenate([boxes[..., :2] + part[:2] * boxes[..., 2:], boxes[..., 2:] * part[2:]], axis=-1)


def box_beside(truth: Box, random: Generator) -> Box:
    """One that barely overlaps the truth, if at all."""
    size = jittered(truth, random, 0.2)[2:]
    direction = random.normal(size=2)
    direction /= abs(direction).max()
    return np.concatenate([truth[:2] + direction * (size + truth[2:]) / 2 * random.uniform(0.85, 1.6), size])


def correction(box: Box, truth: Box) -> NDArray[np.float64]:
    """What the verifier should answer: the shift in box sides, and the logarithm of each side's factor."""
    return np.concatenate([(truth[:2] - box[:2]) / box[2:], np.log(truth[2:] / box[2:])])
