"""Made-up YUV pictures, unlike any footage. People also track printed markers and things on screens."""

import cv2
import numpy as np
from numpy.random import Generator

from tuning.verifier.crops import Picture

_SIDE = 256


def made_up_picture(random: Generator) -> Picture:
    pattern = (_mottled, _mottled, _shapes, _stripes)[random.integers(4)](random)
    contrast = random.uniform(0.3, 1) * np.array([1, *[random.choice([0.1, 0.35, 0.7])] * 2])
    return (128 + (pattern - 128) * contrast).clip(1, 255).astype(np.uint8)


def _mottled(random: Generator) -> np.ndarray:
    knots = random.integers(8, 90)
    interpolation = random.choice([cv2.INTER_CUBIC, cv2.INTER_CUBIC, cv2.INTER_NEAREST])
    return cv2.resize(random.uniform(0, 255, (knots, knots, 3)), (_SIDE, _SIDE), interpolation=interpolation)


def _shapes(random: Generator) -> np.ndarray:
    """Ever smaller ones, each over those before it."""
    picture = np.full((_SIDE, _SIDE, 3), random.uniform(0, 255, 3))
    for size in np.geomspace(120, 5, random.integers(20, 300)):
        shape = (
            random.uniform(0, _SIDE, 2),
            size * random.uniform(0.3, 1, 2),
            random.choice([0, random.uniform(0, 180)]),
        )
        if random.random() < 0.5:
            cv2.ellipse(picture, shape, random.uniform(0, 255, 3), cv2.FILLED)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), random.uniform(0, 255, 3))
    return picture


def _stripes(random: Generator) -> np.ndarray:
    """Or checks, with some mottling so that no two places are quite alike."""
    grid = np.moveaxis(np.indices((_SIDE, _SIDE)), 0, -1)
    waves = np.sin(grid @ random.normal(0, 0.25, (2, random.integers(1, 3)))).prod(axis=-1)
    return 0.7 * random.uniform(0, 255, (2, 3))[(waves > 0).astype(int)] + 0.3 * _mottled(random)
