"""A motion detector for a still camera: background subtraction, then blobs linked into short tracklets.

A blob that differs from the background is not enough. It must travel farther than a branch sways, or land and stir, or
be waved about. And it must not be a shadow or a light.
"""

# From Python 3.15, a run that does not use these is spared their memory.
__lazy_modules__ = [
    "edgetrack.acquire",
    "edgetrack.acquire.background",
    "edgetrack.acquire.blobs",
    "edgetrack.acquire.extent",
    "edgetrack.acquire.probe",
    "edgetrack.acquire.tracklets",
]

import math
from collections.abc import Iterable, Sequence

from edgetrack.acquire import tracklets
from edgetrack.acquire.background import Background, Region
from edgetrack.acquire.blobs import Blob, blobs_of
from edgetrack.acquire.extent import box_around
from edgetrack.acquire.probe import Probe
from edgetrack.acquire.region import WatchedRegion
from edgetrack.acquire.thumbnail import thumbnail
from edgetrack.acquire.tracklets import Tracklet
from edgetrack.tracking.boxes import Point, shared_area
from edgetrack.tracking.frames import Box, Frame, cropped, frame_size

WATCHING_SECONDS = 2.0
"""Nothing is chosen sooner: exposure has to settle, and swaying plants have to be seen to flicker."""

_CELLS = 120  # Along the thumbnail's longer side.
_SAMPLE_SECONDS = 0.06  # Frames that come sooner after the last one used are skipped.
_LONGEST_PAUSE_SECONDS = 5.0
_LEAST_TRAVEL = 0.1  # Of the frame's longer side.
_SWAY_ONSETS, _PERCH_ONSETS = 1.5, 3.5  # More mean a branch. A perch may have had earlier visitors.
_PROBE_SECONDS, _PROBE_CELLS = 1.0, 30  # The least time between two probes' starts, and the least area for one.
_SPARSE, _SOLID = 0.3, 0.5  # The least share of changed cells in the box of a thing that is waved, or has landed.
_FULL, _SMALL = 0.75, 60  # A blob with this share, or of fewer cells, is taken as it is.
_DENSER = 0.2  # By how much a tighter box's share of the change must exceed its share of the area.
_LEAST_FOREGROUND = 0.15  # A box with a smaller share of changed cells holds only background.
_FEWEST_CELLS = 12  # A smaller box is too coarse to judge.
_REACH = 1.0  # No probe stays within so many sides of a followed box: it would be the arm that holds the thing.


class Motion:
    """It watches the whole frame, or only the `region`, (x, y, width, height), and then sees smaller things."""

    def __init__(self, region: Iterable[float] | None = None) -> None:
        self._region = None if region is None else WatchedRegion(region)
        self.reset()

    def reset(self) -> None:
        """Forget all frames so far. Call it before using the acquirer again."""
        self._background: Background | None = None
        self._tracklets: list[Tracklet] = []
        self._probe: Probe | None = None
        self._size, self._pitch, self._corner = (0, 0), 1, (0, 0)
        self._first_time = self._probed = 0.0

    @property
    def sees_a_pan(self) -> bool:
        return bool(self._background and self._background.is_panning)

    def offer(self, frame: Frame, time: float) -> Box | None:
        return next(iter(self.movers(frame, time)), None)

    def movers(self, frame: Frame, time: float, followed: Sequence[Box] = ()) -> list[Box]:
        """The things that have just been confirmed in this frame, largest first, other than those `followed`."""
        size, background = frame_size(frame), self._background
        if background and size == self._size and 0 <= time - background.time < _SAMPLE_SECONDS:
            return []
        left = top = 0
        if self._region:
            frame, (left, top) = cropped(frame, self._region.in_frame(size))
        self._corner = left, top
        levels, self._pitch = thumbnail(frame, _CELLS)
        if background is None or size != self._size or not 0 <= time - background.time <= _LONGEST_PAUSE_SECONDS:
            self.reset()
            self._background, self._size, self._first_time, self._probed = Background(levels, time), size, time, time
            return []
        blobs = blobs_of(background.compare(levels, time), time)
        blobs = [blob._replace(is_stirring=background.is_stirring(blob.region)) for blob in blobs]
        self._tracklets = sorted((tracklets.extended(self._tracklets, each) for each in blobs), key=_smallness)
        taken = [self._in_region(box) for box in followed]
        found = self._confirmed(background, frame, taken) if time - self._first_time >= WATCHING_SECONDS else []
        found += self._waved(background, frame, taken + found)
        return [(x + left, y + top, w, h) for x, y, w, h in found]

    def is_background(self, box: Box, since: float) -> bool:
        """Whether the box surely shows only what was there before that time. A thing that has parked since does not."""
        background = self._background
        if background is None or background.is_panning or since < self._first_time + WATCHING_SECONDS:
            return False
        cells = self._cells_of(self._in_region(box))
        return background.covers(cells, _FEWEST_CELLS) and background.new_share(cells, since) < _LEAST_FOREGROUND

    def _confirmed(self, background: Background, frame: Frame, taken: list[Box]) -> list[Box]:
        found = []
        least_travel = min(_LEAST_TRAVEL * max(self._size) / self._pitch, _CELLS / 3)  # A small region is soon crossed.
        for tracklet in self._tracklets:
            blob = tracklet[-1]
            if _touches(blob.box(self._pitch), taken):
                background.forget_onsets(blob.region)  # Or a path that many take would pass for a branch.
                del tracklet[:-1]
                continue
            if tracklets.has_usual_area(tracklet) and tracklets.has_travelled(tracklet, least_travel):
                is_thing = background.onsets(blob.region) <= _SWAY_ONSETS
            elif tracklets.has_landed(tracklet) and not background.is_at_the_edge(blob.region):
                is_solid = background.changed_share(blob.region) >= _SOLID and not background.is_ghost(blob.region)
                is_thing = is_solid and background.onsets(blob.region) <= _PERCH_ONSETS
            else:
                continue
            if is_thing and not background.is_lighting_change(blob.region):
                found.append(self._tightened(background, frame, blob))
                for earlier in tracklet:
                    background.forget_onsets(earlier.region)
            del tracklet[:-1]  # Restart the tracklet, or a shadow would be tested at every sample until it passed.
        return found

    def _tightened(self, background: Background, frame: Frame, blob: Blob) -> Box:
        """A blob takes in shadows and strings. The object's own box holds more than its share of the change."""
        box = blob.box(self._pitch)
        if blob.area < _SMALL or background.changed_share(blob.region) >= _FULL:
            return box
        own = box_around(frame, self._strongest(background, blob))
        area_share = own[2] * own[3] / (box[2] * box[3])
        change_share = background.change(self._cells_of(own)) / background.change(blob.region)
        return own if change_share >= max(area_share + _DENSER, 0.5) else box

    def _waved(self, background: Background, frame: Frame, taken: list[Box]) -> list[Box]:
        time, probe = background.time, self._probe
        near = [(x - _REACH * w, y - _REACH * h, w + 2 * _REACH * w, h + 2 * _REACH * h) for x, y, w, h in taken]
        if probe and (background.is_panning or not probe.follow(frame, time) or _touches(probe.box, near)):
            self._probe = probe = None
        if probe and time - self._first_time >= WATCHING_SECONDS and probe.is_waved():
            rows, columns = cells = self._cells_of(probe.box)
            if background.changed_share(cells) >= _SPARSE and probe.vote(background.is_lighting_change(cells)):
                self._probe, blob = None, Blob(columns.start, rows.start, columns.stop, rows.stop, time)
                return [self._tightened(background, frame, blob)]
        if not probe and time - self._probed >= _PROBE_SECONDS:
            blobs = (each[-1] for each in self._tracklets if each[-1].area >= _PROBE_CELLS and each[-1].is_stirring)
            if free := [blob for blob in blobs if not _touches(blob.box(self._pitch), near)]:
                blob = max(free, key=lambda each: background.change(each.region))
                box = box_around(frame, self._strongest(background, blob))
                self._probe, self._probed = Probe(frame, box, time, max(self._size)), time
        return []

    def _strongest(self, background: Background, blob: Blob) -> Point:
        column, row = background.strongest(blob.region)
        return max(column * self._pitch, 1), row * self._pitch

    def _in_region(self, box: Box) -> Box:
        return box[0] - self._corner[0], box[1] - self._corner[1], box[2], box[3]

    def _cells_of(self, box: Box) -> Region:
        x, y, w, h = (side / self._pitch for side in box)
        return slice(max(round(y), 0), max(math.ceil(y + h), 1)), slice(max(round(x), 0), max(math.ceil(x + w), 1))


def _smallness(tracklet: Tracklet) -> int:
    return -tracklet[-1].area


def _touches(box: Box, others: list[Box]) -> bool:
    return any(shared_area(box, each) for each in others)
