"""The life cycle of targets. Detections correct them and start them, and those that nobody confirms or sees expire.

It only decides. Each change is a command to the tracker set, so a recording replays without it.
"""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from edgetrack.acquire.region import WatchedRegion
from edgetrack.commands import MAX_TARGETS, Command, Origin
from edgetrack.media.capture import Capture
from edgetrack.targets import candidates
from edgetrack.targets.association import Known, matched
from edgetrack.targets.candidates import Candidate
from edgetrack.targets.detections import Detection, checked_detections, within
from edgetrack.targets.recent_frames import RecentFrames
from edgetrack.targets.tracker_set import TrackerSet
from edgetrack.tracking.boxes import centre_of, holds, overlap
from edgetrack.tracking.correction import TimedBox, is_ahead, is_too_old
from edgetrack.tracking.frames import Box

EXPIRY_SECONDS = 5.0
DENIED_SECONDS = 10.0
"""A detector's target expires, although it is tracked, once the detector has reported without it for this long."""
UNMOVED_SECONDS = 60.0
"""So does one that motion picked, if it has never moved since: it is more likely a gap than a visitor."""
_REACH, _PERSONS_REACH = 3.0, 1.5  # From a target's last detection, in sides. Farther off, only its looks count.
_LABEL_VOTES = 3  # A detector's target takes another label once that leads by so many detections.
_EARLIEST_SECONDS = 30.0  # Detections may come before their frame, which then is the next.
_CONFIRM_SECONDS = 0.09
_REDETECTION_SECONDS = 0.5  # A candidate waits this long while a lost target may yet turn out to be there.
_IDLE_SECONDS = 2.0  # A target that has gone unconfirmed for this long gives way when there is no room.
_DUPLICATE_OVERLAP, _DUPLICATE_SECONDS = 0.5, 0.4
_BACKGROUND_SECONDS = 0.4  # Motion's target ends once it has stood on the background for this long.
_MOVING = 0.2  # Sides a second.
_MOST_QUEUED = 64


@dataclasses.dataclass
class _Record:
    """Times are those of frames."""

    started: float
    seen: float
    confirmed: float
    last_detection: TimedBox | None = None
    box: Box | None = None
    """As it was last tracked."""
    label_doubt: int = 0
    last_foreground: float = -math.inf
    """When its box last held more than background."""


class LifeCycle:
    """New targets start only where their centre is in the `region`. Any thread may call `queue`."""

    def __init__(self, targets: TrackerSet, region: Box | None = None, expiry: float = EXPIRY_SECONDS) -> None:
        self._targets, self._region, self._expiry = targets, region and WatchedRegion(region), expiry
        self._queued: collections.deque[tuple[list[Detection], float]] = collections.deque(maxlen=_MOST_QUEUED)
        self._corrections: list[Command] = []
        self._records: dict[int, _Record] = {}
        self._candidates: list[Candidate] = []
        self._recent = RecentFrames()
        self._together_since: dict[tuple[int, int], float] = {}
        self._now = self._last_detections = -math.inf
        self.exempt: set[int] = set()
        """Ids whose end is decided elsewhere, as by a recording."""

    def queue(self, detections: Iterable[Sequence[Any]], time: float | None) -> bool:
        """Check one frame's detections, for the next `update`. Return False if they are too old to use."""
        now, checked = self._now, checked_detections(detections)
        if (time := now if time is None else time) == -math.inf:
            raise ValueError("there has been no frame yet, so detections need their frame's time")
        if -math.inf < now < time - _EARLIEST_SECONDS:
            raise ValueError(f"time must be on the frames' clock, which is at {now:.3f}; got {time}")
        if not is_too_old(time, now):
            self._queued.append((checked, time))
        return not is_too_old(time, now)

    def update(self, capture: Capture) -> None:
        """Correct the targets, track them into this frame, and start and end some."""
        targets, size = self._targets, self._targets.size
        for _ in range(len(self._queued)):
            detections, time = self._queued.popleft()
            if is_ahead(time, self._now):
                self._queued.append((detections, time))
            elif not is_too_old(time, self._now):
                self._take_detections(within(detections, size), time)
        for command in self._corrections:
            if command.id in targets.results:
                targets.apply(command, None)
        self._corrections = []
        targets.track(capture)
        if targets.size != size or capture.time < self._now:
            self._start_afresh()
        self._now = capture.time
        if self._candidates:
            self._start_confirmed(capture)
        if targets.results:
            self._note_seen()
            self._end_some()

    def take_movers(self, movers: list[Box], capture: Capture) -> None:
        """After `update`, with the things that motion has confirmed in that frame."""
        pairs, new = matched(self._known(capture.time), map(Detection, movers), capture.time)
        for number, mover in pairs.items():
            if self._targets.identities[number].origin == "motion":  # Its boxes are too rough to mend any other's.
                self._confirm(number, mover, capture.time)
        for mover in new:
            self._start(mover, capture.time, "motion", capture, {})

    def end_on_background(self, is_background: Callable[[Box, float], bool]) -> None:
        """End motion's targets whose thing has gone on without them. They would keep it from being picked again."""
        for number in self._expirable():
            record, result = self._record(number), self._targets.results[number]
            is_motions = self._targets.identities[number].origin == "motion" and result.state == "tracking"
            if not (is_motions and is_background(result.box, record.started)):
                record.last_foreground = self._now
            elif self._now - max(record.last_foreground, record.confirmed) >= _BACKGROUND_SECONDS:
                self._drop(number, "expiry")

    def _start_afresh(self) -> None:
        """What is known is in other pixels, or on another clock."""
        if self._region:
            self._region.in_frame(self._targets.size)
        if self._now > -math.inf:
            self._queued.clear()
        self._candidates, self._records, self._together_since = [], {}, {}
        self._recent, self._last_detections = RecentFrames(), -math.inf

    def _take_detections(self, detections: list[Detection], time: float) -> None:
        pairs, new = matched(self._known(time), detections, time)
        for number, detection in pairs.items():
            self._confirm(number, detection, time)
        for pair in itertools.combinations(sorted(pairs), 2):
            self._together_since.pop(pair, None)
        self._candidates = candidates.linked(self._candidates, new, time)
        self._last_detections = max(self._last_detections, time)

    def _known(self, time: float) -> dict[int, Known]:
        """A person's target that is long lost is left out, or whatever came to its place would take its id."""
        known = {}
        for number, result in self._targets.results.items():
            record, is_seen = self._record(number), result.state == "tracking"
            if is_seen or self._now - max(record.seen, record.confirmed) < self._expiry:
                # A lost tracker's own box is a guess, which any look-alike draws.
                box = self._targets.tracker(number).box_at(time) if is_seen else record.box or result.box
                identity = self._targets.identities[number]
                reach = _REACH if identity.may_expire else _PERSONS_REACH
                known[number] = Known(box, identity.label, is_seen, record.last_detection, reach)
        return known

    def _record(self, number: int) -> _Record:
        if number not in self._records:
            self._records[number] = _Record(self._now, self._now, self._now)
        return self._records[number]

    def _confirm(self, number: int, detection: Detection, time: float) -> None:
        record, identity = self._record(number), self._targets.identities[number]
        is_other = detection.label not in (None, identity.label)
        record.label_doubt = min(max(record.label_doubt + (1 if is_other else -1), -_LABEL_VOTES), _LABEL_VOTES)
        is_outvoted = identity.may_expire and record.label_doubt == _LABEL_VOTES
        label = detection.label if is_outvoted or not identity.label else None
        record.label_doubt *= not label
        record.confirmed, record.last_detection = time, TimedBox(time, detection.box)
        self._corrections.append(Command("correct", number, detection.box, origin="detector", label=label, time=time))

    def _start_confirmed(self, capture: Capture) -> None:
        any_lost = any(not each.is_seen for each in self._known(capture.time).values())
        waiting = []
        for candidate in candidates.current(self._candidates, capture.time):
            is_due = candidate.is_confirmed(_REDETECTION_SECONDS if any_lost else _CONFIRM_SECONDS)
            frames = self._recent.since(candidate.time) if is_due else {}
            if not (frames and self._start(candidate.detection, candidate.time, "detector", capture, frames)):
                waiting.append(candidate)
        self._candidates = waiting
        if waiting:
            self._recent.keep(self._targets.frame_number, capture)
        else:
            self._recent = RecentFrames()

    def _start(
        self, detection: Detection, time: float, origin: Origin, capture: Capture, frames: dict[int, Capture]
    ) -> bool:
        """Return False if there is no room."""
        if self._region and not holds(self._region.in_frame(self._targets.size), centre_of(detection.box)):
            return True
        if len(self._targets.results) == MAX_TARGETS:
            idle = [
                number for number in self._expirable() if self._now - self._record(number).confirmed > _IDLE_SECONDS
            ]
            if not idle:
                return False
            self._drop(min(idle, key=lambda number: self._record(number).confirmed), "room")
        command = Command("add", box=detection.box, origin=origin, label=detection.label).naming(list(frames))
        if number := self._targets.apply(command, capture, list(frames.values())):
            self._records[number] = _Record(self._now, self._now, time, TimedBox(time, detection.box))
        return True

    def _expirable(self) -> list[int]:
        identities = self._targets.identities
        return [number for number, each in identities.items() if each.may_expire and number not in self.exempt]

    def _note_seen(self) -> None:
        targets, now = self._targets, self._now
        if self._records.keys() != targets.results.keys():
            self._records = {number: self._record(number) for number in targets.results}
        for number, (box, state, _, velocity) in targets.results.items():
            if state == "tracking":
                record = self._records[number]
                record.seen, record.box = now, box
                if targets.identities[number].origin == "motion":  # Motion does not report what is being followed.
                    record.last_detection = TimedBox(now, box)
                    if math.hypot(*velocity) > _MOVING * max(box[2:]):
                        record.confirmed = now

    def _end_some(self) -> None:
        targets, now = self._targets, self._now
        if expirable := self._expirable():
            tracked = {number: result.box for number, result in targets.results.items() if result.state == "tracking"}
            for number in expirable:
                record, is_detectors = self._records[number], targets.identities[number].origin == "detector"
                is_denied = is_detectors and self._last_detections - record.confirmed > DENIED_SECONDS
                is_unmoved = not is_detectors and record.confirmed == record.started < now - UNMOVED_SECONDS
                if is_denied or is_unmoved or now - max(record.seen, record.confirmed) >= self._expiry:
                    self._drop(number, "expiry")
            self._merge_duplicates(tracked)

    def _merge_duplicates(self, tracked: dict[int, Box]) -> None:
        """Of two targets on one object, the later one goes, unless it is a person's."""
        self._together_since = {
            pair: self._together_since.get(pair, self._now)
            for pair in itertools.combinations(tracked, 2)
            if overlap(tracked[pair[0]], tracked[pair[1]]) >= _DUPLICATE_OVERLAP
        }
        for pair, since in self._together_since.items():
            are_one = self._now - since >= _DUPLICATE_SECONDS and self._targets.results.keys() >= set(pair)
            if are_one and (expirable := [number for number in self._expirable() if number in pair]):
                self._drop(max(expirable, key=lambda number: (self._records[number].started, number)), "merge")

    def _drop(self, number: int, origin: Origin) -> None:
        self._targets.apply(Command("drop", number, origin=origin), None)
