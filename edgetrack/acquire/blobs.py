"""Group the changed cells of a thumbnail into blobs."""

import math
from typing import NamedTuple

import numpy as np

from edgetrack.acquire.background import Region
from edgetrack.acquire.thumbnail import Mask
from edgetrack.tracking.frames import Box

WIDEST_GAP = 2  # In cells, within one blob.
_MAX_BLOBS = 24
_MIN_FILL = 0.25  # A row or column with less than this share of the fullest one's cells is left out of the box.
_GROWTH = 1.5  # The most that a side may change and still count as the same, besides a cell at each end.


class Blob(NamedTuple):
    """The bounding box of a group of changed cells, in cells, and when it was seen."""

    left: int
    top: int
    right: int
    bottom: int
    time: float
    path: float = 0.0
    """How far its centre has moved in all, along its tracklet."""
    is_stirring: bool = False
    """Whether some of it has changed since the last sample."""

    def box(self, pitch: float = 1) -> Box:
        x, y, w, h = (float(pitch * cells) for cells in (self.left, self.top, *self.sides))
        return x, y, w, h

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

    def distance(self, other: "Blob") -> float:
        return math.dist(self.centre, other.centre)

    def resembles(self, other: "Blob") -> bool:
        return all(max(pair) <= _GROWTH * min(pair) + 2 for pair in zip(self.sides, other.sides, strict=True))

    def travel(self, earlier: "Blob") -> float:
        """The displacement in cells that opposite edges have in common, so that growth does not count as motion."""
        across = sorted((0, self.left - earlier.left, self.right - earlier.right))[1]
        down = sorted((0, self.top - earlier.top, self.bottom - earlier.bottom))[1]
        return math.hypot(across, down)


def blobs_of(changed: Mask, time: float) -> list[Blob]:
    """Split the mask along empty rows and columns (an X-Y cut). A scene with too many blobs gives none."""
    blobs: list[Blob] = []
    pending = [Blob(0, 0, changed.shape[1], changed.shape[0], time)]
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
            for across in (True, False) if right - left > bottom - top else (False, True):  # Longer side first.
                if across:
                    left, right = _densest_run(changed[top:bottom, left:right], left)
                else:
                    top, bottom = _densest_run(changed[top:bottom, left:right].T, top)
            blobs.append(Blob(left, top, right, bottom, time))
        if len(blobs) + len(pending) > _MAX_BLOBS:
            return []
    return blobs


def _densest_run(cells: Mask, offset: int) -> tuple[int, int]:
    """The run of well-filled columns with the most cells, which leaves out thin parts such as arms and strings."""
    counts = cells.sum(axis=0)
    runs = _runs(cells, 0, _MIN_FILL * counts.max())
    start, end = max(runs, key=lambda run: counts[run[0] : run[1]].sum())
    return start + offset, end + offset


def _runs(cells: Mask, offset: int, least: float = 1) -> list[tuple[int, int]]:
    """The start and end of each run of columns with at least so many cells set."""
    runs: list[tuple[int, int]] = []
    for index in (np.flatnonzero(cells.sum(axis=0) >= least) + offset).tolist():
        start = runs.pop()[0] if runs and index - runs[-1][1] <= WIDEST_GAP else index
        runs.append((start, index + 1))
    return runs
