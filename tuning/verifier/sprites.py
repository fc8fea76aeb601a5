"""Things to paste over backgrounds: targets cut out of the clips, and made-up jointed shapes.

A few dozen targets are too few to learn from. These make the verifier compare, rather than remember.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tuning.frame_cache import CachedClip
from tuning.verifier.crops import CANVAS, Box, Picture, canvas_of, centred, rotation, warped

_CUTOUTS_PER_CLIP = 20
_TEXTURES_PER_CLIP = 16
_TEXTURE_SIDE = 400
_CUTOUT_ZOOM = 0.7  # A canvas of this times the box holds the box in 46 pixels.
_CUTOUT_HALF = round(CANVAS / 4 / _CUTOUT_ZOOM)
_CUTOUT_BOX = slice(CANVAS // 2 - _CUTOUT_HALF, CANVAS // 2 + _CUTOUT_HALF)


class Sprite(NamedTuple):
    pixels: Picture
    """A canvas of Y, U, V and opacity."""
    outline: NDArray[np.float64]
    """The corners of its convex hull, from the canvas's middle, in half canvases."""


class Pose(NamedTuple):
    """A sprite placed in a scene, with its canvas's middle at `centre` and its edges at the columns of `axes`."""

    sprite: Sprite
    centre: NDArray[np.float64]
    axes: NDArray[np.float64]

    def box(self) -> Box:
        corners = self.sprite.outline @ self.axes.T
        low, high = corners.min(axis=0), corners.max(axis=0)
        return np.concatenate([self.centre + (low + high) / 2, np.maximum(high - low, 1e-3)])


def paste(canvas: Picture, box: Box, pose: Pose) -> NDArray[np.float32]:
    """Draw the sprite on the canvas of `box`, and return its opacity there."""
    to_sprite = np.linalg.inv(pose.axes) * (CANVAS / 2)
    centre = CANVAS / 2 + to_sprite @ (box[:2] - pose.centre)
    drawn = warped(pose.sprite.pixels, centre, to_sprite * box[2:], cv2.BORDER_CONSTANT)
    opacity = drawn[..., 3] * np.float32(1 / 255)
    canvas[:] = cv2.blendLinear(cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR), canvas, opacity, 1 - opacity)
    return opacity


def _sprite(canvas: Picture, mask: Picture) -> Sprite:
    hull = cv2.convexHull(cv2.findNonZero(mask))[:, 0]
    return Sprite(cv2.merge([canvas, cv2.blur(mask, (3, 3))]), (hull + 0.5) / (CANVAS / 2) - 1)


def textures_of(clip: CachedClip) -> list[Picture]:
    height, width = clip.frames[0].y.shape
    zoom = min(_TEXTURE_SIDE / width, 1)
    size = round(width * zoom), round(height * zoom)
    frames = [clip.frames[n] for n in np.linspace(0, len(clip.frames) - 1, _TEXTURES_PER_CLIP).astype(int)]
    return [cv2.merge([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in frame]) for frame in frames]


def cutouts_of(clip: CachedClip) -> list[Sprite]:
    """The target in frames spread over the clip, masked by GrabCut, or by an ellipse where that fails."""
    boxes = centred(clip.clip.labels)
    visible = np.flatnonzero(~np.isnan(boxes[:, 0]))
    sprites = []
    for number in visible[np.linspace(0, len(visible) - 1, _CUTOUTS_PER_CLIP).astype(int)]:
        canvas = canvas_of(clip.frames[number], boxes[number] * (1, 1, _CUTOUT_ZOOM, _CUTOUT_ZOOM))
        classes = np.full((CANVAS, CANVAS), cv2.GC_BGD, np.uint8)
        classes[_CUTOUT_BOX, _CUTOUT_BOX] = cv2.GC_PR_FGD
        cv2.grabCut(canvas, classes, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
        mask = (classes == cv2.GC_PR_FGD).astype(np.uint8) * 255
        failed = min(cv2.boundingRect(mask)[2:]) < 1.5 * _CUTOUT_HALF or cv2.countNonZero(mask) < 0.8 * _CUTOUT_HALF**2
        sprites.append(card(canvas, is_oval=True) if failed else _sprite(canvas, mask))
    return sprites


class Texture(NamedTuple):
    """A place in a picture, and how many of its pixels half a canvas spans."""

    picture: Picture
    centre: NDArray[np.float64]
    reach: float

    def canvas(self, box: Box, radians: float = 0.0) -> Picture:
        """`box` is measured from the place, in its reaches."""
        axes = rotation(radians) * self.reach
        return warped(self.picture, self.centre + axes @ box[:2], axes * box[2:], cv2.BORDER_REFLECT)


def random_texture(pictures: list[Picture], random: Generator) -> Texture:
    picture = pictures[random.integers(len(pictures))]
    return Texture(picture, random.uniform(0.1, 0.9, 2) * picture.shape[1::-1], np.exp(random.uniform(2, 4.3)))


def card(canvas: Picture, is_oval: bool) -> Sprite:
    """The middle of the canvas, cut out square or round."""
    mask, middle = np.zeros((CANVAS, CANVAS), np.uint8), CANVAS // 2
    if is_oval:
        cv2.circle(mask, (middle, middle), _CUTOUT_HALF, 255, cv2.FILLED)
    else:
        mask[_CUTOUT_BOX, _CUTOUT_BOX] = 255
    return _sprite(canvas, mask)


def overlay(random: Generator) -> Sprite:
    """Thin lines, as of a fence, a twig or a crosshair."""
    mask, middle = np.zeros((CANVAS, CANVAS), np.uint8), np.full(2, CANVAS // 2)
    for _ in range(random.integers(1, 5)):
        centre = middle + random.integers(-10, 11, 2) * (random.random() < 0.6)
        reach = (rotation(random.choice([0, np.pi / 2, random.uniform(0, np.pi)]))[0] * random.uniform(12, 30)).astype(
            int
        )
        if random.random() < 0.8:
            cv2.line(mask, centre - reach, centre + reach, 255, random.integers(1, 4))
        else:
            cv2.circle(mask, centre, random.integers(5, 16), 255, random.integers(1, 4))
    inner, edge = ((random.uniform(1, 255), *random.normal(128, 10, 2)) for _ in range(2))
    return _sprite(np.where(cv2.erode(mask, None)[..., None], inner, edge).astype(np.uint8), mask)


def jointed_shape(pictures: list[Picture], random: Generator, changes: list[float]) -> list[Sprite]:
    """One shape in several poses. Each of `changes` is how far a pose's joints and textures are from rest."""
    count = random.choice([1, 1, 2, 3, 4, 5, 6])
    textures = [random_texture(pictures, random) for _ in range(min(count, random.integers(1, 4)))]
    tints = random.normal(0, random.choice([0, 1]), (len(textures), 3)) * (40, 18, 18)
    turn, slide = random.normal(size=count), random.normal(size=(len(textures), 2))
    radii = np.vstack([random.uniform(9, 24 if count == 1 else 16, 2), random.uniform((5, 2), (10, 8), (count - 1, 2))])
    bearings = random.uniform(0, 2 * np.pi, count) * (count > 1)
    is_oblong = random.random(count) < 0.3
    sprites = []
    for change in changes:
        canvases = [
            cv2.add(texture.canvas(np.array([*(0.3 * change * move), 1, 1])), (*tint, 0))
            for texture, tint, move in zip(textures, tints, slide, strict=True)
        ]
        picture, mask = canvases[0].copy(), np.zeros((CANVAS, CANVAS), np.uint8)
        angles = bearings + (change * turn + abs(change) * random.normal(0, 0.4, count)) * (count > 1)
        for part in range(count):
            joint = 0.7 * radii[0].min() * rotation(bearings[part])[:, 0]
            centre = CANVAS / 2 + (joint + radii[part, 0] * rotation(angles[part])[:, 0]) * (part > 0)
            shape = tuple(centre), tuple(2 * radii[part]), np.degrees(angles[part] if part else bearings[0])
            drawn = np.zeros_like(mask)
            if is_oblong[part]:
                cv2.fillConvexPoly(drawn, cv2.boxPoints(shape).round().astype(np.int32), 255)
            else:
                cv2.ellipse(drawn, shape, 255, cv2.FILLED)
            cv2.copyTo(canvases[part % len(canvases)], drawn, picture)
            mask |= drawn
        sprites.append(_sprite(picture, mask))
    return sprites
