"""Take the first thing that travels across a still camera's view.

A patch that differs from the background is not enough. It must keep its size while both of its ends move the
same way, for farther than a branch sways, over ground that is usually calm, and it must hide what is behind it.
"""

import math
from typing import NamedTuple

import numpy as np

from edgetrack.acquire.background import Background, Region
from edgetrack.acquire.thumbnail import Mask, thumbnail
from edgetrack.tracking.frames import Box, Frame, frame_size

WATCHING_SECONDS = 2.0
"""Nothing is chosen sooner: exposure has to settle, and what sways has to show itself."""

_CELLS = 120
_LOOK_SECONDS = 0.06
_LONGEST_PAUSE_SECONDS = 5.0
_WIDEST_GAP = 2  # In cells, within one patch.
_MOST_PATCHES = 24
_LIMB = 0.25  # A row or column with less than this share of the fullest one's cells is left out of the box.
_TRAIL_SECONDS = 6.0
_LEAST_LOOKS = 5
_LEAST_TRAVEL = 0.1  # Of the frame's longer side.
_TRAVEL_PER_SIDE = 0.5  # Of the side of a square as large as the patch.
_STRAIGHTNESS = 0.7
_GROWTH = 1.5  # The most that a side may change and still count as the same, besides a cell at each end.


class _Sighting(NamedTuple):
    """A patch, in cells."""

    left: int
    top: int
    right: int
    bottom: int
    time: float
    path: float = 0.0
    """How far its centre has moved in all, along its trail."""

    @property
    def sides(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def area(self) -> int:
        return math.prod(self.sides)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def region(self) -> Region:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def distance(self, other: "_Sighting") -> float:
        return math.dist(self.centre, other.centre)

    def resembles(self, other: "_Sighting") -> bool:
        return all(max(pair) <= _GROWTH * min(pair) + 2 for pair in zip(self.sides, other.sides, strict=True))

    def travel(self, earlier: "_Sighting") -> float:
        """Only what opposite edges share counts, so growing is not travelling."""
        across = sorted((0, self.left - earlier.left, self.right - earlier.right))[1]
        down = sorted((0, self.top - earlier.top, self.bottom - earlier.bottom))[1]
        return math.hypot(across, down)


class Motion:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._background: Background | None = None
        self._trails: list[list[_Sighting]] = []
        self._size, self._first_time = (0, 0), 0.0

    def offer(self, frame: Frame, time: float) -> Box | None:
        size, background = frame_size(frame), self._background
        if background is None or size != self._size or not 0 <= time - background.time <= _LONGEST_PAUSE_SECONDS:
            self._background, self._trails = Background(thumbnail(frame, _CELLS)[0], time), []
            self._size, self._first_time = size, time
            return None
        if time - background.time < _LOOK_SECONDS:
            return None
        levels, pitch = thumbnail(frame, _CELLS)
        self._trails = [self._extended_trail(patch) for patch in _patches(background.compare(levels, time), time)]
        if time - self._first_time < WATCHING_SECONDS:
            return None
        for trail in sorted(self._trails, key=lambda trail: -trail[-1].area):
            patch = trail[-1]
            if _is_whole(trail) and _has_travelled(trail, _LEAST_TRAVEL * max(levels.shape)):
                if not background.is_restless(patch.region) and not background.is_light(patch.region):
                    x, y, w, h = (float(pitch * cells) for cells in (patch.left, patch.top, *patch.sides))
                    return x, y, w, h
                del trail[:-1]  # A shadow does not get a new chance at every look.
        return None

    def _extended_trail(self, patch: _Sighting) -> list[_Sighting]:
        reach = max(patch.sides) + 2 * _WIDEST_GAP
        near = [trail for trail in self._trails if patch.distance(trail[-1]) <= reach and patch.resembles(trail[-1])]
        if not near:
            return [patch]
        trail = min(near, key=lambda trail: patch.distance(trail[-1]))
        patch = patch._replace(path=trail[-1].path + patch.distance(trail[-1]))
        return [*(earlier for earlier in trail if patch.time - earlier.time <= _TRAIL_SECONDS), patch]


def _is_whole(trail: list[_Sighting]) -> bool:
    """A patch shrinks where the ground looks like it, and swells where it touches another. Wait for a usual one."""
    areas = sorted(sighting.area for sighting in trail[-3 * _LEAST_LOOKS :])
    return 0.9 <= trail[-1].area / areas[2 * len(areas) // 3] <= 1.25


def _has_travelled(trail: list[_Sighting], least: float) -> bool:
    patch = trail[-1]
    least = max(least, _TRAVEL_PER_SIDE * math.sqrt(patch.area))
    return any(
        patch.travel(earlier) >= max(least, _STRAIGHTNESS * (patch.path - earlier.path)) and patch.resembles(earlier)
        for earlier in trail[: 1 - _LEAST_LOOKS]
        if patch.path - earlier.path >= least
    )


def _patches(changed: Mask, time: float) -> list[_Sighting]:
    """Cut the cells apart along empty rows and columns. A scene with too many patches has none that stands out."""
    patches: list[_Sighting] = []
    pending = [_Sighting(0, 0, changed.shape[1], changed.shape[0], time)]
    while pending:
        part = pending.pop()
        cells = changed[part.region]
        columns, rows = _runs(cells, part.left), _runs(cells.T, part.top)
        if len(columns) > 1:
            pending += [part._replace(left=left, right=right) for left, right in columns]
        elif len(rows) > 1:
            pending += [part._replace(top=top, bottom=bottom) for top, bottom in rows]
        elif rows:
            (left, right), (top, bottom) = columns[0], rows[0]
            for across in (True, False) if right - left > bottom - top else (False, True):  # Limbs make it long.
                if across:
                    left, right = _body(changed[top:bottom, left:right], left)
                else:
                    top, bottom = _body(changed[top:bottom, left:right].T, top)
            patches.append(_Sighting(left, top, right, bottom, time))
        if len(patches) + len(pending) > _MOST_PATCHES:
            return []
    return patches


def _body(cells: Mask, offset: int) -> tuple[int, int]:
    """The heaviest run of well-filled columns: a box without arms, strings and stray marks."""
    counts = cells.sum(axis=0)
    runs = _runs(cells, 0, _LIMB * counts.max())
    start, end = max(runs, key=lambda run: counts[run[0] : run[1]].sum())
    return start + offset, end + offset


def _runs(cells: Mask, offset: int, least: float = 1) -> list[tuple[int, int]]:
    """The start and end of each run of columns with at least so many cells set."""
    runs: list[tuple[int, int]] = []
    for index in (np.flatnonzero(cells.sum(axis=0) >= least) + offset).tolist():
        start = runs.pop()[0] if runs and index - runs[-1][1] <= _WIDEST_GAP else index
        runs.append((start, index + 1))
    return runs
