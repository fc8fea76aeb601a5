"""Background subtraction on a thumbnail, for a still camera: a running mean of each cell's grey level."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from edgetrack.acquire.thumbnail import Levels, Mask

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LEAST_CONTRAST = 10.0  # Grey levels.
_NOISE_MARGIN = 5.0  # Times the median difference, which is two thirds of a standard deviation.
_SHAKE_MARGIN = 3.0  # Times the difference that the measured shake makes at a cell's gradient.
_BLACK = 8.0  # Added before taking ratios, which near black would be all noise.
_LARGEST_CHANGE = 0.5  # Of all cells. More is a new scene.
_LEAST_DRIFT = 3.5  # Grey levels of median difference from the model, below which the camera counts as still.
_STILL_SECONDS = 1.0  # No change is reported for this long after a pan.
_LEARNING_SECONDS = 1.5  # The time constant of the running mean.
_ABSORB_SECONDS = 3.0  # A changed cell that holds one level for this long becomes background.
_ONSET_GAP_SECONDS = 0.35  # A change counts as a new onset after this long without one.
_ONSET_MEMORY_SECONDS = 10.0  # The time constant with which a cell's count of onsets decays.
_SHARPNESS = 0.35  # An outline climbs this much of its contrast in one cell.
_TRANSPARENCY = 0.6  # The correlation of texture above which the background shows through.
_NEW_OUTLINE = 1.5  # An object's outline has this many times the contrast of the background there.
_LEAST_STIR = 2  # Cells.
_EDGE_SHARE = 0.35  # Of each side. Change counts for less toward the edge, where an arm that holds a thing comes in.
_SPARSE = np.s_[::3, ::3]  # Enough cells for a median.

Region = tuple[slice, slice]


class Background:
    def __init__(self, levels: Levels, time: float) -> None:
        self.time, self._noise = time, 0.0
        self._latest, self._panned_at = levels, -math.inf
        self._changed: Mask = np.zeros(levels.shape, bool)
        self._stirred, self._contrast = self._changed, np.zeros_like(levels)
        self._edge_weights = np.minimum.outer(*map(_edge_ramp, levels.shape))
        # Per cell, as (rows, columns): the background level, the candidate level that may replace it,
        # and the seconds for which each has been seen.
        self._model, self._model_seconds = levels.copy(), np.zeros_like(levels)
        self._candidate, self._candidate_seconds = levels.copy(), np.zeros_like(levels)
        self._replaced_at = np.full(levels.shape, -math.inf)  # When the candidate last became the background.
        self._onsets, self._unchanged_seconds = np.zeros_like(levels), np.full_like(levels, math.inf)

    def compare(self, levels: Levels, time: float) -> Mask:
        """Return the cells that light, noise and shake do not explain, and learn from the others."""
        gain = _median((levels[_SPARSE] + _BLACK) / (self._model[_SPARSE] + _BLACK))
        for stored in (self._model, self._candidate):
            stored *= gain
            stored += _BLACK * (gain - 1)
        distance = np.abs(levels - self._model)
        tolerance = self._tolerance(distance)
        changed: Mask = distance > tolerance
        changed &= _neighbours(changed) >= 4
        if np.count_nonzero(changed) > _LARGEST_CHANGE * changed.size:
            self._model[:], self._model_seconds[:], self._replaced_at[:], changed[:] = levels, 0, time, False
        # Under noise and shake a frame is nearer to the model than to the last frame. During a pan it is not.
        if _median(distance[_SPARSE]) > max(
            _LEAST_DRIFT, 0.9 * _median(np.abs(levels[_SPARSE] - self._latest[_SPARSE]))
        ):
            self._panned_at = time
        self._stirred = changed & (np.abs(levels - gain * self._latest - _BLACK * (gain - 1)) > tolerance)
        self._latest, self._changed, self._contrast = levels, changed, distance * changed * self._edge_weights
        self._learn(tolerance, time - self.time)
        self.time = time
        return changed & (not self.is_panning)

    @property
    def is_panning(self) -> bool:
        return self.time - self._panned_at <= _STILL_SECONDS

    def onsets(self, region: Region) -> float:
        """How often the changed cells here have lately come and gone, as they do under a branch."""
        return _median(self._onsets[region][self._changed[region]])

    def forget_onsets(self, region: Region) -> None:
        self._onsets[_widened(region)] = 0

    def is_at_the_edge(self, region: Region) -> bool:
        return any(side.start == 0 or side.stop >= cells for side, cells in zip(region, self._model.shape, strict=True))

    def is_stirring(self, region: Region) -> bool:
        return bool(np.count_nonzero(self._stirred[region]) >= _LEAST_STIR)

    def changed_share(self, region: Region) -> float:
        return np.count_nonzero(self._changed[region]) / max(self._changed[region].size, 1)

    def covers(self, region: Region, fewest: int) -> bool:
        """Whether the region has at least `fewest` cells, and lies wholly inside the thumbnail."""
        return self._model[region].size >= fewest and not self.is_at_the_edge(region)

    def new_share(self, region: Region, since: float) -> float:
        """The share of cells that differ from the background as it was at that time."""
        return float(np.mean(self._changed[region] | (self._replaced_at[region] >= since)))

    def change(self, region: Region) -> float:
        """The sum of the changed cells' contrasts, weighted down toward the frame's edge."""
        return float(self._contrast[region].sum())

    def strongest(self, region: Region) -> tuple[float, float]:
        """The column and row of the middle of the thickest, strongest change here."""
        weights = self._contrast[region].astype(float)
        reach = max(min(weights.shape) / 5, 1)
        rows, columns = (np.arange(count) for count in weights.shape)
        down, across = (np.maximum(1 - abs(each - each[:, None]) / (2 * reach), 0) for each in (rows, columns))
        weights = down @ weights @ across
        row, column = np.unravel_index(weights.argmax(), weights.shape)
        return region[1].start + float(column) + 0.5, region[0].start + float(row) + 0.5

    def is_ghost(self, region: Region) -> bool:
        """Whether the outline of the change here is hardly more in the frame than in the model: a thing has left."""
        around = _widened(region)
        outline = np.logical_xor(*_pairs(self._changed[around]))
        seen, model = (abs(np.subtract(*_pairs(each[around])))[outline].sum() for each in (self._latest, self._model))
        return bool(seen <= _NEW_OUTLINE * model)

    def is_lighting_change(self, region: Region) -> bool:
        """Whether the change here is a shadow or a beam: it has no outline, or the background shows through it."""
        around = _widened(region)
        seen, model = (np.log(np.maximum(levels[around], 0) + _BLACK) for levels in (self._latest, self._model))
        seen_steps, model_steps = np.subtract(*_pairs(seen)), np.subtract(*_pairs(model))
        noise = 2 * self._noise / np.exp(np.minimum(*_pairs(seen)))  # The deviation that it gives each step.
        new_steps = np.minimum(np.abs(seen_steps), np.abs(seen_steps - model_steps)) - 2 * noise
        outline = np.sort(new_steps)[-1 - sum(seen.shape) // 3]  # Not the steepest few, which noise can make.
        if outline < _SHARPNESS * _median(np.abs(seen - model)[self._changed[around]]):
            return True
        inside = np.logical_and(*_pairs(_neighbours(self._changed[around]) == 9))
        seen_steps, model_steps = seen_steps[inside], model_steps[inside]
        texture = max((seen_steps**2 - noise[inside] ** 2).sum(), (seen_steps**2).sum() / 2)
        threshold = _TRANSPARENCY * math.sqrt(texture * (model_steps**2).sum())
        return seen_steps.size >= 8 and bool((seen_steps * model_steps).sum() > threshold)

    def _learn(self, tolerance: Levels, interval: float) -> None:
        levels, changed = self._latest, self._changed
        moved = np.abs(levels - self._candidate) > tolerance
        np.copyto(self._candidate, levels, where=moved)
        self._candidate_seconds += interval
        self._candidate_seconds[moved] = 0
        self._model_seconds += ~changed * np.float32(interval)
        # An object that stops becomes background. A cell whose model is young is replaced sooner, which clears
        # the ghost of an object that was already in the first frame.
        absorbed = changed & (self._candidate_seconds > np.minimum(self._model_seconds, _ABSORB_SECONDS))
        np.copyto(self._model_seconds, self._candidate_seconds, where=absorbed)
        rate = (_neighbours(changed) == 0) * np.float32(1 - math.exp(-interval / _LEARNING_SECONDS))
        rate[absorbed], self._replaced_at[absorbed] = 1, self.time
        self._model += rate * (levels - self._model)

        self._onsets *= math.exp(-interval / _ONSET_MEMORY_SECONDS)
        self._onsets += changed & (self._unchanged_seconds > _ONSET_GAP_SECONDS)
        self._unchanged_seconds += interval
        self._unchanged_seconds[changed] = 0

    def _tolerance(self, distance: Levels) -> Levels:
        """Each cell's threshold in grey levels: noise is the same everywhere, and shake grows with the gradient."""
        slope = np.ones_like(distance)
        slope[1:-1] += np.abs(self._model[2:] - self._model[:-2])
        slope[:, 1:-1] += np.abs(self._model[:, 2:] - self._model[:, :-2])
        slopes, distances = slope[_SPARSE], distance[_SPARSE]
        typical = _median(slopes)
        noise = self._noise = _median(distances[slopes <= typical])
        steep = slopes >= typical
        shake = _median((distances[steep] - noise) / slopes[steep])
        return max(_LEAST_CONTRAST, _NOISE_MARGIN * noise) + _SHAKE_MARGIN * max(shake, 0) * slope


def _edge_ramp(cells: int) -> Levels:
    """From near zero at either end of a row to 1 in its middle."""
    from_edge = np.minimum(np.arange(cells), np.arange(cells)[::-1]) + 1
    return np.minimum(from_edge / (_EDGE_SHARE * cells), 1).astype(np.float32)


def _widened(region: Region) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in region)


def _median(values: Levels) -> float:
    """np.median would import numpy.ma, which takes more memory than a tracker."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def _neighbours(mask: Mask) -> "NDArray[np.uint8]":
    """How many of the nine cells around each are set."""
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = mask
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    counts: NDArray[np.uint8] = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
    return counts


def _pairs(cells: "NDArray[Any]") -> "tuple[NDArray[Any], NDArray[Any]]":
    """The first and the second cell of each pair of neighbours."""
    return np.append(cells[1:], cells[:, 1:]), np.append(cells[:-1], cells[:, :-1])
