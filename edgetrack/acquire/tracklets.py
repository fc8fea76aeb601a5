"""Link blobs from sample to sample, and tell those that have travelled or landed from those that sway or blink."""

import math
from typing import TypeAlias

from edgetrack.acquire.blobs import WIDEST_GAP, Blob
from edgetrack.tracking.boxes import overlap

Tracklet: TypeAlias = list[Blob]

_TRACKLET_SECONDS = 6.0
_MIN_SAMPLES = 5
_TRAVEL_PER_SIDE = 0.5  # Of the side of a square as large as the blob.
_STRAIGHTNESS = 0.7  # The least ratio of displacement to path length.
_PERCH_SECONDS, _LANDING_SECONDS = 0.9, 0.25
_SAME_PLACE = 0.55  # An overlap.
_GROWTH = 1.25  # In area.
_LEAST_STIRS, _LEAST_CELLS = 2, 12


def extended(tracklets: list[Tracklet], blob: Blob) -> Tracklet:
    reach = max(blob.sides) + 2 * WIDEST_GAP
    near = [each for each in tracklets if blob.distance(each[-1]) <= reach and blob.resembles(each[-1])]
    if not near:
        return [blob]
    tracklet = min(near, key=lambda each: blob.distance(each[-1]))
    blob = blob._replace(path=tracklet[-1].path + blob.distance(tracklet[-1]))
    return [*(earlier for earlier in tracklet if blob.time - earlier.time <= _TRACKLET_SECONDS), blob]


def has_usual_area(tracklet: Tracklet) -> bool:
    """A blob shrinks where the ground looks like it, and swells where it touches another. Wait for a usual one."""
    areas = sorted(blob.area for blob in tracklet[-3 * _MIN_SAMPLES :])
    return 0.9 <= tracklet[-1].area / areas[2 * len(areas) // 3] <= 1.25


def has_travelled(tracklet: Tracklet, least: float) -> bool:
    blob = tracklet[-1]
    least = max(least, _TRAVEL_PER_SIDE * math.sqrt(blob.area))
    return any(
        blob.travel(earlier) >= max(least, _STRAIGHTNESS * (blob.path - earlier.path)) and blob.resembles(earlier)
        for earlier in tracklet[: 1 - _MIN_SAMPLES]
        if blob.path - earlier.path >= least
    )


def has_landed(tracklet: Tracklet) -> bool:
    """It has kept its place for a while, and stirs there. A lamp that comes on, or a thing put down, does not stir."""
    blob, stay = tracklet[-1], []
    for earlier in reversed(tracklet):
        if overlap(earlier.box(), blob.box()) < _SAME_PLACE:
            break
        stay.append(earlier)
    settled = [each for each in stay if each.time - stay[-1].time > _LANDING_SECONDS]
    if not settled or blob.travel(settled[-1]) > 1 or not 1 / _GROWTH <= blob.area / settled[-1].area <= _GROWTH:
        return False  # It may be creeping in.
    stirs = sum(each.is_stirring for each in settled)
    return blob.area >= _LEAST_CELLS and blob.time - stay[-1].time >= _PERCH_SECONDS and stirs >= _LEAST_STIRS
