"""Make training examples: the log-polar cells around a point on an object, and that object's box."""

import cv2
import numpy as np
from numpy.random import Generator

from edgetrack import YUV420
from edgetrack.acquire import log_polar
from edgetrack.acquire.log_polar import CHANNELS, RAYS, RING_STEP, RINGS
from tuning.extent.other_objects import OtherObject
from tuning.frame_cache import CachedClip
from tuning.verifier import sprites
from tuning.verifier.crops import CANVAS, Box, centred, rotation
from tuning.verifier.pictures import made_up_picture

CELL_ONE = 24
EXAMPLE = np.dtype([("cells", np.int8, (RAYS, RINGS, CHANNELS)), ("answer", np.float32, 4)])
"""The answer is the ring of the box's half side, its log aspect, and its centre's offset in sides."""
_TARGETS_SHARE, _OTHERS_SHARE = 0.23, 0.25  # The rest are pasted.
# Standard deviations. Without so much variety the network would remember the clips' few targets.
_STRETCH, _ZOOM = 0.2, 0.45  # Of logarithms.
_LEAK = 0.3  # Between brightness and chroma.


class ExampleMaker:
    def __init__(self, clips: list[CachedClip], others: list[OtherObject], random: Generator) -> None:
        self._random, self._others = random, others
        self._other_chances = np.array([other.weight for other in others]) / sum(other.weight for other in others)
        self._clips = [
            (clip, centred(clip.clip.labels), np.flatnonzero(~np.isnan(clip.clip.labels[:, 0]))) for clip in clips
        ]
        self._pictures = [picture for clip in clips for picture in sprites.textures_of(clip)]
        self._pictures += [made_up_picture(random) for _ in range(len(self._pictures) // 7)]
        self._sprites = [sprite for clip in clips for sprite in sprites.cutouts_of(clip)]
        self._sprites += [sprites.jointed_shape(self._pictures, random, [0])[0] for _ in range(len(self._sprites))]
        textures = (sprites.random_texture(self._pictures, random) for _ in range(len(self._sprites) // 4))
        self._sprites += [
            sprites.card(each.canvas(np.array([0, 0, 1.0, 1])), random.random() < 0.4) for each in textures
        ]

    def example(self) -> tuple:
        random = self._random
        frame, box = self._real() if random.random() < _TARGETS_SHARE + _OTHERS_SHARE else self._pasted()
        offset = random.normal(0, random.choice([0.02, 0.07, 0.17]), 2).clip(-0.35, 0.35)
        radius = log_polar.innermost_radius(frame) * np.exp(random.normal(0, _ZOOM))
        stretch = random.normal(0, _STRETCH)
        colours, inside = log_polar.sample(frame, box[:2] - offset * box[2:], radius * np.exp([stretch, -stretch]))
        mixing = np.eye(3) * np.exp(random.normal(0, 0.25)) * random.choice([1, 1, -1])
        mixing[1:, 1:] = rotation(random.uniform(0, 7)) * np.exp(random.normal(0, 0.3)) * (random.random() < 0.85)
        mixing[1:, 0] = random.normal(0, 3 * _LEAK, 2)
        mixing[0, 1:] = random.normal(0, _LEAK / 3, 2) * mixing[1:, 1:].any()
        cells = log_polar.channels_of(colours @ mixing, inside)
        ring = np.log(np.sqrt(box[2] * box[3]) / 2 / radius) / RING_STEP
        answer = np.clip(ring, 0, RINGS - 1), np.log(box[2] / box[3]) / 2 - stretch, *offset
        return np.rint(cells * CELL_ONE).clip(-127, 127), answer

    def _real(self) -> tuple[YUV420, Box]:
        if self._others and self._random.random() < _OTHERS_SHARE / (_TARGETS_SHARE + _OTHERS_SHARE):
            return self._others[self._random.choice(len(self._others), p=self._other_chances)][:2]
        clip, boxes, visible = self._clips[self._random.integers(len(self._clips))]
        number = self._random.choice(visible)
        return clip.frames[number], boxes[number]

    def _pasted(self) -> tuple[YUV420, Box]:
        """The object is pasted last, so that some of the others lie behind it."""
        random = self._random
        picture = self._pictures[random.integers(len(self._pictures))].copy()
        size = np.array(picture.shape[1::-1])
        centre = random.uniform(0.15, 0.85, 2) * size
        for remaining in range(random.choice(3, p=[0.6, 0.3, 0.1]), -1, -1):
            side = np.sqrt(size.prod()) * np.exp(np.clip(random.normal(-2.2, 0.65), -3.6, -0.6))
            axes = (
                rotation(random.normal(0, random.choice([0.02, 0.5]))) * side * 0.7 * np.exp(random.normal(0, 0.3, 2))
            )
            place = centre + remaining * random.normal(0, 1.2 * side, 2)
            pose = sprites.Pose(self._sprites[random.integers(len(self._sprites))], place, axes)
            _paste(picture, pose)
        return YUV420(picture[..., 0], picture[::2, ::2, 1], picture[::2, ::2, 2]), pose.box()


def _paste(picture: np.ndarray, pose: sprites.Pose) -> None:
    box = pose.box()
    left, top = (box[:2] - box[2:] / 2 - 2).clip(0).astype(int)
    right, bottom = (box[:2] + box[2:] / 2 + 3).clip(0).astype(int)
    area = picture[top:bottom, left:right]
    if area.size:
        steps = pose.axes / (CANVAS / 2)
        origin = pose.centre - (left, top) - 0.5 - steps.sum(axis=1) * (CANVAS - 1) / 2
        drawn = cv2.warpAffine(pose.sprite.pixels, np.column_stack([steps, origin]), area.shape[1::-1])
        opacity = drawn[..., 3] * np.float32(1 / 255)
        area[:] = cv2.blendLinear(cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR), area, opacity, 1 - opacity)
