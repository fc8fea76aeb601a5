"""Find what looks most like the target elsewhere in a frame. These are the hard negatives."""

import cv2
import numpy as np
from numpy.random import Generator

from edgetrack import YUV420
from tuning.verifier.crops import Box

_TEMPLATE_SIDE = 8
_LARGEST_MAP_SIDE = 160
_PER_MEASURE = 3


def distractors_in(frame: YUV420, truth: Box, random: Generator) -> list[Box]:
    """The best matches in pattern, and the best in colour, at one random size."""
    frame_size = np.array(frame.y.shape[::-1])
    size = truth[2:] * np.exp(random.normal(0, 0.25))
    span = np.minimum(size * _LARGEST_MAP_SIDE / _TEMPLATE_SIDE, frame_size)
    corner = np.clip(truth[:2] - span / 2, 0, frame_size - span)
    map_size = np.maximum(span / size * _TEMPLATE_SIDE, _TEMPLATE_SIDE).astype(int)
    region = _shrunk(frame, corner, span, map_size)
    template = _shrunk(frame, np.clip(truth[:2] - truth[2:] / 2, 0, frame_size - 2), truth[2:], [_TEMPLATE_SIDE] * 2)
    x, y = (
        corner[axis]
        + (np.arange(map_size[axis] - _TEMPLATE_SIDE + 1) + _TEMPLATE_SIDE / 2) * span[axis] / map_size[axis]
        for axis in range(2)
    )

    def near(centre: Box, reach: Box) -> np.ndarray:
        return (abs(x - centre[0]) < reach[0]) & (abs(y - centre[1]) < reach[1])[:, None]

    pattern = cv2.matchTemplate(region[..., 0], template[..., 0], cv2.TM_CCOEFF_NORMED)
    colour = -cv2.matchTemplate(region * np.float32([1, 3, 3]), template * np.float32([1, 3, 3]), cv2.TM_SQDIFF)
    found = []
    for scores in (pattern, colour):
        scores[near(truth, 0.45 * (size + truth[2:]))] = -np.inf
        for _ in range(_PER_MEASURE):
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            if np.isfinite(scores[row, column]):
                found.append(np.array([x[column], y[row], *size]))
                scores[near(found[-1], 0.7 * size)] = -np.inf
    return found


def _shrunk(frame: YUV420, corner: Box, span: Box, size: Box) -> np.ndarray:
    planes = []
    for plane, scale in zip(frame, (1, 2, 2), strict=True):
        (left, top), (width, height) = (corner / scale).astype(int), np.ceil(span / scale).astype(int)
        planes.append(cv2.resize(plane[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA))
    return cv2.merge(planes).astype(np.float32)
