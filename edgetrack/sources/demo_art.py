"""The demo's pictures, painted from ellipses: a garden seen from above, a leaf and a ladybird. Colours are BGR."""

import math
import random

import numpy as np

from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Pixels

Colour = tuple[int, int, int]

LADYBIRD_SIDE, LADYBIRD_DETAIL = 48, 2
"""Its picture's side in the frame's pixels, and how many of its own pixels make one of those."""
_BLACK, _WHITE = (28, 24, 24), (245, 248, 250)


def garden(size: tuple[int, int]) -> Pixels:
    generator, picture = random.Random(4), np.full((size[1], size[0], 3), (150, 190, 208), np.uint8)

    def anywhere() -> Point:
        return generator.uniform(0, size[0]), generator.uniform(0, size[1])

    for _ in range(170):
        shade, radius = generator.randint(-24, 20), generator.uniform(1.2, 4.5)
        _paint(
            picture,
            anywhere(),
            (radius * 1.4, radius),
            generator.uniform(0, 3),
            (150 + shade, 186 + shade, 202 + shade),
        )
    for x, y in (14, 16), (112, -4), (310, 8), (6, 226), (226, 150), (120, 238), (18, 120):
        for _ in range(16):
            turn, shade = generator.uniform(0, 2 * math.pi), generator.randint(-20, 25)
            _paint(picture, _along((x, y), turn, 13), (15, 2.4), turn, (70 + shade, 150 + shade, 90 + shade))
    for centre in (40, 38), (286, 212), (62, 204):
        for petal in range(11):
            _paint(picture, _along(centre, petal * 0.571, 10), (7, 2.8), petal * 0.571, _WHITE)
        _paint(picture, centre, (5, 5), 0, (40, 195, 245))
    return picture


def leaf(size: tuple[int, int], centre: Point, turn: float) -> Pixels:
    """With its opacity as a fourth channel."""
    picture = np.zeros((size[1], size[0], 4), np.uint8)
    picture[..., :3] = (52, 128, 58)
    _paint(picture, centre, (58, 38), turn, (52, 128, 58))
    _paint(picture, _along(centre, turn, 36), (34, 20), turn, (52, 128, 58))
    for distance in range(-42, 50, 17):
        for side in -0.9, 0.9:
            length = 19 - abs(distance + 10) / 6
            _paint(
                picture,
                _along(_along(centre, turn, distance), turn + side, length),
                (length, 1),
                turn + side,
                (84, 164, 96),
            )
    _paint(picture, _along(centre, turn, -14), (80, 2), turn, (100, 180, 118))
    return picture


def ladybird(shell: Colour, spots: list[Point]) -> Pixels:
    """Facing right, with its opacity as a fourth channel. Each spot has a twin on the other wing."""
    side = LADYBIRD_SIDE * LADYBIRD_DETAIL
    picture = np.zeros((side, side, 4), np.uint8)
    picture[..., :3] = _BLACK

    def paint(x: float, y: float, radii: Point, colour: Colour, turn: float = 0) -> None:
        for sign in -1, 1:
            centre = side / 2 + x * LADYBIRD_DETAIL, side / 2 + sign * y * LADYBIRD_DETAIL
            _paint(picture, centre, (radii[0] * LADYBIRD_DETAIL, radii[1] * LADYBIRD_DETAIL), sign * turn, colour)

    for ahead, aside, turn in (-11, 15, 2.2), (-2, 17, 1.6), (7, 15, 1), (20, 5, 0.7):  # Legs and feelers.
        paint(ahead, aside, (3.5, 0.7), _BLACK, turn)
    paint(12, 0, (8, 9), _BLACK)
    paint(16, 4, (1.9, 1.9), _WHITE)
    paint(-3, 0, (17, 16), shell)
    paint(-3, 0, (17, 0.6), _BLACK)
    for x, y in spots:
        paint(x, y, (3.2, 3.2), _BLACK)
    return picture


def _along(start: Point, turn: float, distance: float) -> Point:
    return start[0] + distance * math.cos(turn), start[1] + distance * math.sin(turn)


def _paint(picture: Pixels, centre: Point, radii: Point, turn: float, colour: Colour) -> None:
    """An ellipse with a soft edge."""
    left, top = (max(int(middle - max(radii)) - 1, 0) for middle in centre)
    area = picture[top : max(int(centre[1] + max(radii)) + 2, 0), left : max(int(centre[0] + max(radii)) + 2, 0)]
    y, x = (
        np.arange(len(area), dtype=np.float32)[:, None] + (top + 0.5 - centre[1]),
        np.arange(area.shape[1], dtype=np.float32) + (left + 0.5 - centre[0]),
    )
    along, across = (
        (x * math.cos(turn) + y * math.sin(turn)) / radii[0],
        (y * math.cos(turn) - x * math.sin(turn)) / radii[1],
    )
    cover = ((1 - np.sqrt(along * along + across * across)) * min(radii) + 0.5).clip(0, 1)
    for channel, level in zip(np.moveaxis(area, 2, 0), (*colour, 255), strict=False):
        channel[...] = channel + (np.float32(level) - channel) * cover + 0.5
