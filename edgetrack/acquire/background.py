"""What a still camera usually sees, and which cells of a thumbnail differ from it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from edgetrack.acquire.thumbnail import Levels, Mask

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LEAST_CONTRAST = 10.0  # Grey levels.
_NOISE_MARGIN = 5.0  # Times the median difference, which is two thirds of a standard deviation.
_SHAKE_MARGIN = 3.0
_BLACK = 8.0  # Added before taking ratios, which near black would be all noise.
_LARGEST_CHANGE = 0.5  # Of all cells. More is a new scene.
_LEAST_DRIFT = 3.5  # Grey levels.
_STILL_SECONDS = 1.0
_LEARNING_SECONDS = 1.5
_PARKED_SECONDS = 3.0
_BETWEEN_VISITS_SECONDS = 0.35
_VISIT_MEMORY_SECONDS = 10.0
_SHARPNESS = 0.35  # An outline climbs this much of its contrast in one cell.
_TRANSPARENCY = 0.6  # The correlation of texture above which the background shows through.
_SPARSE = np.s_[::3, ::3]  # Enough cells for a median.

Region = tuple[slice, slice]


class Background:
    def __init__(self, levels: Levels, time: float) -> None:
        self.time, self._noise = time, 0.0
        self._latest, self._turned_at = levels, -math.inf
        self._changed: Mask = np.zeros(levels.shape, bool)
        # Each cell has a usual level and a rival, the one that it now holds, and how long each has been seen.
        self._usual, self._usual_seconds = levels.copy(), np.zeros_like(levels)
        self._rival, self._rival_seconds = levels.copy(), np.zeros_like(levels)
        self._visits, self._calm_seconds = np.zeros_like(levels), np.full_like(levels, math.inf)

    def compare(self, levels: Levels, time: float) -> Mask:
        """Return the cells that light, noise and shake do not explain, and learn from the others."""
        gain = _median((levels[_SPARSE] + _BLACK) / (self._usual[_SPARSE] + _BLACK))
        for model in (self._usual, self._rival):
            model *= gain
            model += _BLACK * (gain - 1)
        distance = np.abs(levels - self._usual)
        tolerance = self._tolerance(distance)
        changed: Mask = distance > tolerance
        changed &= _neighbours(changed) >= 4
        if np.count_nonzero(changed) > _LARGEST_CHANGE * changed.size:
            self._usual[:], self._usual_seconds[:], changed[:] = levels, 0, False
        # Noise and shake keep a picture nearer to the usual one than to the last. A camera that turns does not.
        if _median(distance[_SPARSE]) > max(
            _LEAST_DRIFT, 0.9 * _median(np.abs(levels[_SPARSE] - self._latest[_SPARSE]))
        ):
            self._turned_at = time
        self._latest, self._changed = levels, changed
        self._learn(tolerance, time - self.time)
        self.time = time
        return changed & (time - self._turned_at > _STILL_SECONDS)

    def is_restless(self, region: Region) -> bool:
        """Whether the changed cells here have come and gone before, as under a branch."""
        return _median(self._visits[region][self._changed[region]]) > 1.5

    def is_light(self, region: Region) -> bool:
        """Whether the change here is a shadow or a beam: it has no outline, or the background shows through it."""
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in region)
        seen, usual = (np.log(np.maximum(levels[around], 0) + _BLACK) for levels in (self._latest, self._usual))
        seen_steps, usual_steps = np.subtract(*_pairs(seen)), np.subtract(*_pairs(usual))
        noise = 2 * self._noise / np.exp(np.minimum(*_pairs(seen)))  # The deviation that it gives each step.
        new_steps = np.minimum(np.abs(seen_steps), np.abs(seen_steps - usual_steps)) - 2 * noise
        outline = np.sort(new_steps)[-1 - sum(seen.shape) // 3]  # Not the steepest few, which noise can make.
        if outline < _SHARPNESS * _median(np.abs(seen - usual)[self._changed[around]]):
            return True
        inside = np.logical_and(*_pairs(_neighbours(self._changed[around]) == 9))
        seen_steps, usual_steps = seen_steps[inside], usual_steps[inside]
        texture = max((seen_steps**2 - noise[inside] ** 2).sum(), (seen_steps**2).sum() / 2)
        likeness = _TRANSPARENCY * math.sqrt(texture * (usual_steps**2).sum())
        return seen_steps.size >= 8 and bool((seen_steps * usual_steps).sum() > likeness)

    def _learn(self, tolerance: Levels, interval: float) -> None:
        levels, changed = self._latest, self._changed
        stirred = np.abs(levels - self._rival) > tolerance
        np.copyto(self._rival, levels, where=stirred)
        self._rival_seconds += interval
        self._rival_seconds[stirred] = 0
        self._usual_seconds += ~changed * np.float32(interval)
        # What has stopped joins the background, and so, sooner, does the gap left by what moved from the start.
        parked = changed & (self._rival_seconds > np.minimum(self._usual_seconds, _PARKED_SECONDS))
        np.copyto(self._usual_seconds, self._rival_seconds, where=parked)
        rate = (_neighbours(changed) == 0) * np.float32(1 - math.exp(-interval / _LEARNING_SECONDS))
        rate[parked] = 1
        self._usual += rate * (levels - self._usual)

        self._visits *= math.exp(-interval / _VISIT_MEMORY_SECONDS)
        self._visits += changed & (self._calm_seconds > _BETWEEN_VISITS_SECONDS)
        self._calm_seconds += interval
        self._calm_seconds[changed] = 0

    def _tolerance(self, distance: Levels) -> Levels:
        """Noise changes all cells alike, and shake changes each by its slope. Both are measured in this frame."""
        slope = np.ones_like(distance)
        slope[1:-1] += np.abs(self._usual[2:] - self._usual[:-2])
        slope[:, 1:-1] += np.abs(self._usual[:, 2:] - self._usual[:, :-2])
        slopes, distances = slope[_SPARSE], distance[_SPARSE]
        typical = _median(slopes)
        noise = self._noise = _median(distances[slopes <= typical])
        steep = slopes >= typical
        shake = _median((distances[steep] - noise) / slopes[steep])
        return max(_LEAST_CONTRAST, _NOISE_MARGIN * noise) + _SHAKE_MARGIN * max(shake, 0) * slope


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
