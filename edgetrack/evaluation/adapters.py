"""The trackers under test, behind one interface that times nothing but the tracker's own call."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import NamedTuple, Protocol

import numpy as np

from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.methods import DEFAULT_METHOD
from edgetrack.tracking.tracker import Tracker


class Step(NamedTuple):
    """What a tracker said of one frame."""

    box: Box
    lost: bool
    seconds: float
    """Of the `update` call."""
    confidence: float = math.nan
    """From 0 to 1, or NaN for a tracker that gives none."""


class TrackerAdapter(Protocol):
    def start(self, frame: Frame, box: Box, time: float) -> float:
        """Return the seconds that `init` took."""

    def step(self, frame: Frame, time: float) -> Step: ...


class PeerError(Exception):
    """Another library's tracker gave up with an error. Its run counts as lost from there on."""


class TrackerSpec(NamedTuple):
    """A tracker to evaluate. `make` gives a fresh adapter for each run. A peer is another library's tracker."""

    name: str
    make: Callable[[], TrackerAdapter]
    seed: int = 0
    is_peer: bool = False


class EdgetrackAdapter:
    def __init__(self, method: str, components: int, seed: int) -> None:
        self.tracker = Tracker(method, components=components, seed=seed)

    def start(self, frame: Frame, box: Box, time: float) -> float:
        began = perf_counter()
        self.tracker.init(frame, box, time)
        return perf_counter() - began

    def correct(self, box: Box, time: float) -> None:
        self.tracker.correct(box, time)

    def step(self, frame: Frame, time: float) -> Step:
        update = self.tracker.update
        began = perf_counter()
        result = update(frame, time)
        seconds = perf_counter() - began
        return Step(result.box, result.state == "lost", seconds, result.confidence)


def edgetrack_specs(
    methods: Sequence[str] = (DEFAULT_METHOD,),
    presets: Sequence[str] = (),
    components: Sequence[int] = (),
    seeds: Sequence[int] = (0,),
) -> list[TrackerSpec]:
    """Every method at every preset and every component count, once for each seed."""
    specs = []
    for method in methods:
        trackers = {f"{method}/{preset}": Tracker(method, preset) for preset in presets}
        trackers |= {f"{method}/{count}": Tracker(method, components=count) for count in components}
        trackers = trackers or {method: Tracker(method)}
        for (name, tracker), seed in itertools.product(trackers.items(), seeds):
            specs.append(TrackerSpec(name, partial(EdgetrackAdapter, method, tracker.components, seed), seed))
        # Load the method's compiled module now, or the first timed `init` would include it.
        Tracker(method).init(np.zeros((64, 64), np.uint8), (16, 16, 32, 32))
    return specs
