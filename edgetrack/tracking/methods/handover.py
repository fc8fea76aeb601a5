"""Resume a saved target with a method that cannot search the whole frame: "fields" finds it, and hands it over."""

from collections.abc import Sequence

from edgetrack.tracking import methods
from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.keyframes import MAX_KEYFRAMES, Keyframe

SEARCHING_METHOD = "fields"
SETTLING_FRAMES = 10
"""The other methods keep the size that they start with, so the finder first gets time to fit its box."""


def resumed_engine(method: str, components: int, seed: int, keyframes: Sequence[Frame], box: Box) -> methods.Engine:
    engine = methods.new_engine(method, components, seed)
    if method != SEARCHING_METHOD:
        finder_components = methods.preset_components(SEARCHING_METHOD, "balanced")
        engine = Handover(methods.new_engine(SEARCHING_METHOD, finder_components, seed), engine)
    engine.resume(keyframes, box)
    return engine


class Handover:
    def __init__(self, finder: methods.Engine, successor: methods.Engine) -> None:
        self._current, self._successor = finder, successor
        self._inherited: list[Keyframe] = []
        self._frames_tracked = 0

    @property
    def memory_bytes(self) -> int:
        return self._current.memory_bytes

    def start(self, frame: Frame, box: Box) -> None:
        self._successor.start(frame, box)
        self._current = self._successor

    def resume(self, keyframes: Sequence[Frame], box: Box) -> None:
        self._current.resume(keyframes, box)

    def step(self, frame: Frame, microseconds: int, defer: bool = False) -> methods.Step:
        step = box, lost, _, _ = self._current.step(frame, microseconds)
        if self._current is not self._successor:
            self._frames_tracked = 0 if lost else self._frames_tracked + 1
            if self._frames_tracked == SETTLING_FRAMES:
                self._inherited = self._current.keyframe_pixels()
                self.start(frame, box)
        return step

    def catch_up(self, frame: Frame) -> None:
        """`step` defers nothing, since it may replace the engine."""

    def correct(self, box: Box, verdict: int) -> None:
        self._current.correct(box, verdict)

    def keyframe_pixels(self) -> list[Keyframe]:
        """The finder's keyframes give way to the successor's, except the first, which shows what the user chose."""
        own = self._current.keyframe_pixels()
        if not self._inherited:
            return own
        own = own[1 - MAX_KEYFRAMES :]
        return self._inherited[: MAX_KEYFRAMES - len(own)] + own

    def time_stages(self) -> None:
        self._current.time_stages()
        self._successor.time_stages()

    def stage_seconds(self) -> dict[str, float]:
        return self._current.stage_seconds()
