"""What a still camera usually sees, and which cells of a thumbnail differ from it."""

import math

import numpy as np

from edgetrack.acquire.thumbnail import Levels, Mask

_LEAST_CONTRAST = 10.0  # Grey levels.
_NOISE_MARGIN = 5.0  # Times the median difference, which is two thirds of a standard deviation.
_SHAKE_MARGIN = 3.0
_BLACK = 8.0  # Added before taking ratios, which near black would be all noise.
_LARGEST_CHANGE = 0.5  # Of all cells. More is a new scene.
_LEARNING_SECONDS = 1.5
_PARKED_SECONDS = 3.0
_BETWEEN_VISITS_SECONDS = 0.4
_VISIT_MEMORY_SECONDS = 10.0
_SPARSE = np.s_[::3, ::3]  # Enough cells for a median.

Region = tuple[slice, slice]


class Background:
    def __init__(self, levels: Levels, time: float) -> None:
        self.time = time
        self._usual, self._latest = levels.copy(), levels
        self._changed: Mask = np.zeros(levels.shape, bool)
        self._stirred_at = np.full(levels.shape, time)
        self._visited_at = np.full(levels.shape, -math.inf)
        self._visits = np.zeros_like(levels)

    def compare(self, levels: Levels, time: float) -> Mask:
        """Return the cells that light, noise and shake do not explain, and learn from the others."""
        gain = _median((levels[_SPARSE] + _BLACK) / (self._usual[_SPARSE] + _BLACK))
        self._usual = (self._usual + _BLACK) * gain - _BLACK
        difference = levels - self._usual
        distance = np.abs(difference)
        tolerance = self._tolerance(distance)
        changed = distance > tolerance
        changed &= _neighbours(changed) >= 4
        if np.count_nonzero(changed) > _LARGEST_CHANGE * changed.size:
            self._usual[:], changed[:] = levels, False
        else:
            interval = time - self.time
            self._stirred_at[np.abs(levels - self._latest) > tolerance] = time
            # What has stopped joins the background, as does the gap that is left by what has started.
            parked = self._stirred_at < time - _PARKED_SECONDS
            rate = (_neighbours(changed) == 0) * np.float32(1 - math.exp(-interval / _LEARNING_SECONDS))
            rate[changed & parked] = 1
            self._usual += rate * difference
            self._visits *= math.exp(-interval / _VISIT_MEMORY_SECONDS)
            self._visits += changed & (self._visited_at < min(time - _BETWEEN_VISITS_SECONDS, self.time))
            self._visited_at[changed] = time
        self._latest, self._changed, self.time = levels, changed, time
        return changed

    def is_restless(self, region: Region) -> bool:
        """Whether the changed cells here have come and gone before, as under a branch."""
        return _median(self._visits[region][self._changed[region]]) > 1.5

    def is_light(self, region: Region) -> bool:
        """Whether the change here is a shadow or a beam: it has no outline, or the background shows through it."""
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in region)
        changed = self._changed[around]
        seen, usual = (np.log(np.maximum(levels[around], 0) + _BLACK) for levels in (self._latest, self._usual))
        shading = seen - usual
        if np.abs(_steps(shading)).max() < 0.4 * np.abs(shading).max():
            return True
        inside = _neighbours(changed) == 9
        pairs = _steps(inside, np.logical_and)
        texture = np.abs(_steps(usual)[pairs])
        return texture.size >= 8 and bool(np.abs(_steps(shading)[pairs]).sum() < 0.7 * texture.sum())

    def _tolerance(self, distance: Levels) -> Levels:
        """Noise changes all cells alike, and shake changes each by its slope. Both are measured in this frame."""
        slope = np.ones_like(distance)
        slope[1:-1] += np.abs(self._usual[2:] - self._usual[:-2])
        slope[:, 1:-1] += np.abs(self._usual[:, 2:] - self._usual[:, :-2])
        slopes, distances = slope[_SPARSE], distance[_SPARSE]
        typical = _median(slopes)
        noise = _median(distances[slopes <= typical])
        steep = slopes >= typical
        shake = _median((distances[steep] - noise) / slopes[steep])
        return max(_LEAST_CONTRAST, _NOISE_MARGIN * noise) + _SHAKE_MARGIN * max(shake, 0) * slope


def _median(values: Levels) -> float:
    """np.median would import numpy.ma, which takes more memory than a tracker."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def _neighbours(mask: Mask) -> "np.typing.NDArray[np.uint8]":
    """How many of the nine cells around each are set."""
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = mask
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


def _steps(cells: "Levels | Mask", combine: np.ufunc = np.subtract) -> "np.typing.NDArray[np.float32 | np.bool_]":
    """Each pair of neighbours, down and then across."""
    return np.concatenate([combine(cells[1:], cells[:-1]), combine(cells[:, 1:], cells[:, :-1])], axis=None)
