"""The frames that a box may still be drawn on, and those through which it is then followed to the present."""

import math
import threading

from edgetrack.commands import MAX_FRAME_GAP_SECONDS, MAX_VIA, CommandError
from edgetrack.control.pictures import Picture

RECENT_PICTURES, HELD_PICTURES, MOST_VIEWERS = 36, 4, 8
CACHE_BYTES, CATCH_UP_BYTES = 2**24, 3 * 2**24
CATCH_UP_SECONDS = 10.0
"""After a frame is held, later ones are kept for this long, if they fit."""
KEEP_SECONDS, KEEP_CATCH_UP_SECONDS, KEEP_VIEWER_SECONDS = 600.0, 60.0, 15.0
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.12, 0.23  # A frame's period is added to these.


class KeptFrames:
    """Any thread may use it. `now` is on the monotonic clock."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: dict[int, Picture] = {}
        self._held: dict[int, Picture] = {}
        self._on_screen: dict[str, tuple[float, list[Picture]]] = {}
        self._catch_up: list[Picture] = []
        self._latest_held: Picture | None = None
        self._viewed_at = self._held_at = -math.inf

    def add_viewed(self, picture: Picture, now: float) -> None:
        with self._lock:
            self._recent, self._viewed_at = _cached(self._recent, picture, RECENT_PICTURES), now

    def add_on_screen(self, viewer: str, picture: Picture, now: float) -> None:
        """A page asks for one picture at a time, so however slow its link, it shows one of its last two."""
        with self._lock:
            _, earlier = self._on_screen.pop(viewer, (now, []))
            others = [item for item in self._on_screen.items() if now - item[1][0] < KEEP_VIEWER_SECONDS]
            self._on_screen = dict([*others, (viewer, (now, [*earlier[-1:], picture]))][-MOST_VIEWERS:])

    def shown(self, number: int) -> Picture:
        with self._lock:
            picture = self._all().get(number)
        if picture is None:
            raise CommandError(f"frame {number} was not shown, or is no longer kept: take a new picture")
        return picture

    def hold(self, number: int, now: float) -> None:
        """Keep a frame that was shown, however many others are viewed after it, and start keeping later ones."""
        picture = self.shown(number)
        with self._lock:
            self._held, self._latest_held, self._held_at = _cached(self._held, picture, HELD_PICTURES), picture, now
            # Those viewed while the request was on its way would soon be pushed out.
            earlier = [each for each in self._catch_up if each.number < number]
            self._catch_up = [*earlier, *self._chain(picture)][-_capacity(picture) :]

    def wants_for_catch_up(self, time: float, now: float) -> bool:
        """Whether to add the frame of this time. The loop asks at every frame, so this also lets old frames go."""
        held, frames = self._latest_held, self._catch_up
        if held and frames and now - self._held_at < CATCH_UP_SECONDS:
            capacity = _capacity(held)
            interval = min(max(CATCH_UP_SECONDS / capacity, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
            has_room = len(frames) < capacity or frames[0].number < held.number
            return has_room and time - frames[-1].capture.time >= interval
        if frames and now - self._held_at > KEEP_CATCH_UP_SECONDS:
            self._catch_up, self._latest_held = [], None
        if self._recent and now - self._viewed_at > KEEP_SECONDS:
            self._recent, self._held, self._on_screen = {}, {}, {}
        return False

    def add_catch_up(self, picture: Picture) -> None:
        with self._lock:
            self._catch_up = [*self._catch_up, picture][-_capacity(picture) :]

    def chain_from(self, first: Picture) -> list[Picture]:
        """It and the later frames, as far as they are close enough together to track through."""
        with self._lock:
            return self._chain(first)

    def _chain(self, first: Picture) -> list[Picture]:
        frames = [first]
        for _, picture in sorted(self._all().items()):
            if _SHORTEST_INTERVAL * 0.9 < picture.capture.time - frames[-1].capture.time <= MAX_FRAME_GAP_SECONDS:
                frames.append(picture)
        return frames[: MAX_VIA + 1]

    def _all(self) -> dict[int, Picture]:
        on_screen = [picture for _, pictures in self._on_screen.values() for picture in pictures]
        return {picture.number: picture for picture in (*self._catch_up, *on_screen)} | self._recent | self._held


def _capacity(picture: Picture) -> int:
    return min(max(CATCH_UP_BYTES // picture.bytes, 2), MAX_VIA)


def _cached(cache: dict[int, Picture], picture: Picture, most: int) -> dict[int, Picture]:
    """The cache with this picture as its newest. It keeps to CACHE_BYTES, but always has room for two."""
    capacity = min(max(CACHE_BYTES // picture.bytes, 2), most)
    others = [each for each in cache.values() if each.number != picture.number]
    return {each.number: each for each in [*others, picture][-capacity:]}
