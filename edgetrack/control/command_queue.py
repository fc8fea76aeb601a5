"""Pass jobs from other threads to the frame loop, which runs them between frames and never waits for them."""

import collections
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeAlias, TypeVar

from edgetrack.commands import Command, CommandError, Identity
from edgetrack.media.capture import Capture
from edgetrack.tracking.tracker import Tracker

Answer = TypeVar("Answer")


class Targets(Protocol):
    """What a job needs of the loop's track manager."""

    identities: dict[int, Identity]

    def apply(self, command: Command, capture: Capture | None, earlier: Sequence[Capture] = ()) -> int | None: ...

    def tracker(self, number: int) -> Tracker: ...


Job: TypeAlias = Callable[[Targets, Capture | None], Answer]
"""Its capture is None while the camera is down."""


class UnavailableError(Exception):
    """There is no frame to be had just now."""


class CommandQueue:
    def __init__(self) -> None:
        self._jobs: collections.deque[tuple[Job[Any], Future[Any]]] = collections.deque()

    def submit(self, job: Job[Answer]) -> "Future[Answer]":
        future: Future[Answer] = Future()
        self._jobs.append((job, future))
        return future

    def run_pending(self, targets: Targets, capture: Capture | None) -> None:
        for _ in range(len(self._jobs)):
            job, future = self._jobs.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job(targets, capture))
                except ValueError as error:
                    # A new error, as the traceback of this one would keep the camera's buffer.
                    future.set_exception((type(error) if isinstance(error, CommandError) else ValueError)(str(error)))

    def close(self) -> None:
        while self._jobs:
            fail(self._jobs.popleft()[1], "edgetrack is stopping")


def fail(future: "Future[Any]", reason: str) -> None:
    if future.set_running_or_notify_cancel():
        future.set_exception(UnavailableError(reason))
