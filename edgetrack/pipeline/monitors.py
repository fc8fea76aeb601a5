"""Outputs that only watch a run."""

import logging
import math

from edgetrack.outputs.base import Report
from edgetrack.sources.demo import Demo

log = logging.getLogger(__name__)


class NoTargetHint:
    """Warns once that there is no target. It waits for a frame, so that a source's failure is the only message."""

    _said = False

    def send(self, report: Report) -> None:
        if report.state == "no_target" and not self._said:
            self._said = True
            log.warning("there is no target: choose one with --box X,Y,W,H, --point X,Y, --acquire or --web")

    def close(self) -> None:
        pass


class DemoScore:
    """Measures the distance in pixels between the centres of each tracked box and of the demo's true box."""

    def __init__(self, demo: Demo) -> None:
        self._demo = demo
        self._total, self._count = 0.0, 0
        self.worst_error = 0.0

    @property
    def mean_error(self) -> float:
        return self._total / max(self._count, 1)

    def send(self, report: Report) -> None:
        if (target := report.targets.get(1)) and target.state == "tracking":
            error = math.dist(*((x + w / 2, y + h / 2) for x, y, w, h in (target.box, self._demo.box)))
            self._total, self._count = self._total + error, self._count + 1
            self.worst_error = max(self.worst_error, error)

    def close(self) -> None:
        pass
