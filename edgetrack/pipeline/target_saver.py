"""An output that decides when to save the targets, and writes in the background: an SD card can take seconds."""

import contextlib
import logging
import math
import threading

from edgetrack.outputs.base import Report
from edgetrack.pipeline.target_store import TargetSet, TargetStore
from edgetrack.pipeline.track_manager import TrackManager

log = logging.getLogger(__name__)

RETRY_SECONDS = 60.0
FIRST_REFRESH_SECONDS, REFRESH_SECONDS = 60.0, 3600.0
ACQUIRED_SECONDS = 600.0
"""In a busy scene motion or a detector picks all day long, so such picks are saved no more often than this."""
_CLOSE_SECONDS = 5.0  # A signal ends the process sooner.


class TargetSaver:
    """It closes the store when it has finished with it."""

    def __init__(self, store: TargetStore, manager: TrackManager) -> None:
        self._store, self._manager = store, manager
        self._due, self._refresh, self._next_acquired = math.inf, REFRESH_SECONDS, -math.inf
        self._latest: TargetSet | None = None
        self._wake, self._closed = threading.Event(), False
        self._writer = threading.Thread(target=self._keep_writing, name="save", daemon=True)
        self._writer.start()

    def send(self, report: Report) -> None:
        now = report.captured
        for command in report.commands:
            if command.kind == "correct":
                continue
            if command.origin == "restart":  # The targets are unchanged, but the index may have to note this run.
                self._due = now
            elif not command.is_a_persons and now < self._next_acquired:
                self._due = min(self._due, self._next_acquired)
            else:
                self._due, self._refresh = now, FIRST_REFRESH_SECONDS
        if now >= self._due:
            self._due, self._refresh = now + self._refresh, REFRESH_SECONDS
            self._next_acquired = now + ACQUIRED_SECONDS
            manager = self._manager
            targets = {number: manager.tracker(number).target() for number in manager.results}
            self._latest = TargetSet(targets, manager.last_id, manager.identities)
            self._wake.set()

    def close(self) -> None:
        if self._latest:  # Picks that were never saved have used up their ids all the same.
            self._latest = self._latest._replace(last_id=self._manager.last_id)
        self._closed = True
        self._wake.set()
        self._writer.join(_CLOSE_SECONDS)

    def _keep_writing(self) -> None:
        failing = closed = False
        with contextlib.closing(self._store):
            while not closed:
                self._wake.wait(RETRY_SECONDS if failing else None)
                self._wake.clear()
                closed = self._closed
                try:
                    if self._latest:
                        self._store.write(self._latest)
                except OSError as error:
                    if not failing:
                        log.warning("cannot save the targets: %s; trying again every minute", error)
                    failing = True
                else:
                    failing = False
