"""A motion detector for a still camera: background subtraction, then blobs linked into short tracklets.

A blob that differs from the background is not enough. It must keep its size while opposite edges move the
same way, for farther than a branch sways, over cells that do not flicker, and it must not be a shadow or a light.
"""

import math
from typing import NamedTuple

import numpy as np

from edgetrack.acquire.background import Background, Region
from edgetrack.acquire.thumbnail import Mask, thumbnail
from edgetrack.tracking.frames import Box, Frame, frame_size

WATCHING_SECONDS = 2.0
"""Nothing is chosen sooner: exposure has to settle, and swaying plants have to be seen to flicker."""

_CELLS = 120  # Along the thumbnail's longer side.
_SAMPLE_SECONDS = 0.06  # Frames that come sooner after the last one used are skipped.
_LONGEST_PAUSE_SECONDS = 5.0
_WIDEST_GAP = 2  # In cells, within one blob.
_MAX_BLOBS = 24
_MIN_FILL = 0.25  # A row or column with less than this share of the fullest one's cells is left out of the box.
_TRACKLET_SECONDS = 6.0
_MIN_SAMPLES = 5
_LEAST_TRAVEL = 0.1  # Of the frame's longer side.
_TRAVEL_PER_SIDE = 0.5  # Of the side of a square as large as the blob.
_STRAIGHTNESS = 0.7  # The least ratio of displacement to path length.
_GROWTH = 1.5  # The most that a side may change and still count as the same, besides a cell at each end.


class _Blob(NamedTuple):
    """The bounding box of a group of changed cells, in cells, and when it was seen."""

    left: int
    top: int
    right: int
    bottom: int
    time: float
    path: float = 0.0
    """How far its centre has moved in all, along its tracklet."""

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

    def distance(self, other: "_Blob") -> float:
        return math.dist(self.centre, other.centre)

    def resembles(self, other: "_Blob") -> bool:
        return all(max(pair) <= _GROWTH * min(pair) + 2 for pair in zip(self.sides, other.sides, strict=True))

    def travel(self, earlier: "_Blob") -> float:
        """The displacement in cells that opposite edges have in common, so that growth does not count as motion."""
        across = sorted((0, self.left - earlier.left, self.right - earlier.right))[1]
        down = sorted((0, self.top - earlier.top, self.bottom - earlier.bottom))[1]
        return math.hypot(across, down)


class Motion:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._background: Background | None = None
        self._tracklets: list[list[_Blob]] = []
        self._size, self._first_time = (0, 0), 0.0

    def offer(self, frame: Frame, time: float) -> Box | None:
        size, background = frame_size(frame), self._background
        if background is None or size != self._size or not 0 <= time - background.time <= _LONGEST_PAUSE_SECONDS:
            self._background, self._tracklets = Background(thumbnail(frame, _CELLS)[0], time), []
            self._size, self._first_time = size, time
            return None
        if time - background.time < _SAMPLE_SECONDS:
            return None
        levels, pitch = thumbnail(frame, _CELLS)
        self._tracklets = [self._extended_tracklet(blob) for blob in _blobs(background.compare(levels, time), time)]
        if time - self._first_time < WATCHING_SECONDS:
            return None
        for tracklet in sorted(self._tracklets, key=lambda tracklet: -tracklet[-1].area):
            blob = tracklet[-1]
            if _has_usual_area(tracklet) and _has_travelled(tracklet, _LEAST_TRAVEL * max(levels.shape)):
                if not background.is_flickering(blob.region) and not background.is_lighting_change(blob.region):
                    x, y, w, h = (float(pitch * cells) for cells in (blob.left, blob.top, *blob.sides))
                    return x, y, w, h
                del tracklet[:-1]  # Restart the tracklet, or a shadow would be tested at every sample until it passed.
        return None

    def _extended_tracklet(self, blob: _Blob) -> list[_Blob]:
        reach = max(blob.sides) + 2 * _WIDEST_GAP
        near = [
            tracklet
            for tracklet in self._tracklets
            if blob.distance(tracklet[-1]) <= reach and blob.resembles(tracklet[-1])
        ]
        if not near:
            return [blob]
        tracklet = min(near, key=lambda tracklet: blob.distance(tracklet[-1]))
        blob = blob._replace(path=tracklet[-1].path + blob.distance(tracklet[-1]))
        return [*(earlier for earlier in tracklet if blob.time - earlier.time <= _TRACKLET_SECONDS), blob]


def _has_usual_area(tracklet: list[_Blob]) -> bool:
    """A blob shrinks where the ground looks like it, and swells where it touches another. Wait for a usual one."""
    areas = sorted(blob.area for blob in tracklet[-3 * _MIN_SAMPLES :])
    return 0.9 <= tracklet[-1].area / areas[2 * len(areas) // 3] <= 1.25


def _has_travelled(tracklet: list[_Blob], least: float) -> bool:
    blob = tracklet[-1]
    least = max(least, _TRAVEL_PER_SIDE * math.sqrt(blob.area))
    return any(
        blob.travel(earlier) >= max(least, _STRAIGHTNESS * (blob.path - earlier.path)) and blob.resembles(earlier)
        for earlier in tracklet[: 1 - _MIN_SAMPLES]
        if blob.path - earlier.path >= least
    )


def _blobs(changed: Mask, time: float) -> list[_Blob]:
    """Split the mask along empty rows and columns (an X-Y cut). A scene with too many blobs gives none."""
    blobs: list[_Blob] = []
    pending = [_Blob(0, 0, changed.shape[1], changed.shape[0], time)]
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
            blobs.append(_Blob(left, top, right, bottom, time))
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
        start = runs.pop()[0] if runs and index - runs[-1][1] <= _WIDEST_GAP else index
        runs.append((start, index + 1))
    return runs
