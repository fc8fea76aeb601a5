"""One axis of a head: a model of where it is, an estimate of the target's angle and rate, and the command."""

import collections
import itertools
import math

COAST_SECONDS = 0.3
"""The target's rate is followed for this long after its last sighting has arrived. Then the head holds."""
_APPROACH_SECONDS = 0.28  # The time constant with which an error is taken up. A shorter one needs an exact `lag`.
_RATE_WINDOW, _RATE_SECONDS = 0.5, 0.1  # The span of the median rate, and the time constant after it.
_LEAST_RATES = 5  # A blurred step can span two frames.
_HISTORY_SECONDS = 2.0


class Axis:
    def __init__(self, limits: tuple[float, float], top_speed: float, lag: float, angle: float) -> None:
        self._limits, self._top_speed, self._lag = limits, top_speed, lag
        self.command = angle
        self._history: collections.deque[tuple[float, float, float]] = collections.deque()
        """The time of each command, the head's angle then, and the command."""
        self._sightings: collections.deque[tuple[float, float]] = collections.deque()
        self._rate = 0.0

    def head_at(self, time: float) -> float:
        """The head follows each command with a first-order lag."""
        for start, angle, command in reversed(self._history):
            if start <= time:
                return command + (angle - command) * math.exp((start - time) / self._lag)
        return self._history[0][1] if self._history else self.command

    def sight(self, angle: float, time: float) -> None:
        """A median ignores a single step, which any linear estimate would take for speed, and overshoot."""
        sightings = self._sightings
        interval = time - sightings[-1][0] if sightings else 0
        sightings.append((time, angle))
        while len(sightings) > _LEAST_RATES + 1 and sightings[0][0] < time - _RATE_WINDOW:
            sightings.popleft()
        rates = sorted((new - old) / (now - then) for (then, old), (now, new) in itertools.pairwise(sightings))
        if len(rates) >= _LEAST_RATES:
            median = (rates[len(rates) // 2] + rates[~(len(rates) // 2)]) / 2
            self._rate += (median - self._rate) * -math.expm1(-interval / _RATE_SECONDS)

    def forget(self) -> None:
        self._sightings.clear()
        self._rate = 0.0

    def follow(self, now: float, interval: float, arrived: float) -> None:
        """Lead the target by the age of its last sighting, the head's lag, and half the time to the next command."""
        if not self._sightings:
            return self.approach(self.command, now, interval)
        time, angle = self._sightings[-1]
        lead = self._lag + interval / 2 - time
        before, goal = (
            angle + self._rate * (min(each, arrived + COAST_SECONDS) + lead) for each in (now - interval, now)
        )
        if now > arrived:  # A coast goes at most half of the way to an end stop.
            start = self._within_limits(angle + self._rate * (arrived + lead))
            low, high = ((start + limit) / 2 for limit in self._limits)
            before, goal = (min(max(each, low), high) for each in (before, goal))
        self.approach(before, now, interval, goal - before)

    def approach(self, goal: float, now: float, interval: float, advance: float = 0.0) -> None:
        step = advance + (goal - self.command) * -math.expm1(-interval / _APPROACH_SECONDS)
        longest = self._top_speed * interval
        head, self.command = self.head_at(now), self._within_limits(self.command + min(max(step, -longest), longest))
        self._history.append((now, head, self.command))
        while self._history[0][0] < now - _HISTORY_SECONDS:
            self._history.popleft()

    def _within_limits(self, angle: float) -> float:
        return min(max(angle, self._limits[0]), self._limits[1])
