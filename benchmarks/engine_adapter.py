"""Lets the evaluation play a bare engine, for variants of a method that `Tracker` does not offer."""

from time import perf_counter

from edgetrack.evaluation.adapters import Step
from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.methods import Engine


class EngineAdapter:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.time = engine, 0.0

    def start(self, frame: Frame, box: Box, time: float) -> float:
        self.time, began = time, perf_counter()
        self.engine.start(frame, box)
        return perf_counter() - began

    def step(self, frame: Frame, time: float) -> Step:
        microseconds, self.time = max(round((time - self.time) * 1e6), 1), time
        began = perf_counter()
        box, lost, confidence, _ = self.engine.step(frame, microseconds)
        return Step(box, lost, perf_counter() - began, confidence)
