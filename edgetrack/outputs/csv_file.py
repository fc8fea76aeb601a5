"""A CSV table with one row per target and frame. It is written in whole rows, about once a second."""

import functools
import logging
import os
import threading
from pathlib import Path

from edgetrack.outputs.base import OutputError, Report
from edgetrack.outputs.table_file import Existing, TableFile, TablePipe, is_pipe

log = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0
_ROW = b"%d,%.6f,%d,%b,%.2f,%.2f,%.2f,%.2f,%.3f,%b\n"
_FLUSH_ROWS = 1000


@functools.lru_cache(64)
def _cell(label: str | None) -> bytes:
    """A spreadsheet would run a cell that starts as a formula does, unless an apostrophe comes first."""
    if not label:
        return b""
    text = "'" * label.startswith(("=", "+", "-", "@")) + label
    # A semicolon parts the cells in some languages' spreadsheets.
    return ('"{}"'.format(text.replace('"', '""')) if set(text) & set(',";') else text).encode()


class CsvOutput:
    """`existing` says what happens to a file that is already there.

    A `live` table, or a `service`'s, drops the rows that cannot be written and tries again later. Any other raises
    OutputError, as its run can simply be repeated. A service does not wait for a pipe's reader, or end with it.
    """

    def __init__(
        self, path: Path, existing: Existing, live: bool, service: bool = False, limit: int | None = None
    ) -> None:
        self._path, self._live, self._service = path, live or service, service
        if not service and (os.path.isdir(path) or not os.access(path.parent, os.X_OK)):
            raise OutputError(f"cannot write {path}", "name a file in a folder that exists")
        self._table = TablePipe(path, not service) if is_pipe(path) else TableFile(path, existing, self._live, limit)
        self._rows: list[bytes] = []
        self._next_flush = -float("inf")
        self._failing = False
        self._lock = threading.Lock()  # A forced stop flushes from another thread.

    def send(self, report: Report) -> None:
        for number, target in report.targets.items():
            state, label = target.state.encode(), _cell(report.identity(number).label)
            self._rows.append(_ROW % (report.frame, report.time, number, state, *target.box, target.confidence, label))
        if report.captured >= self._next_flush or len(self._rows) >= _FLUSH_ROWS:
            self._next_flush = report.captured + FLUSH_SECONDS
            self._flush()

    def close(self) -> None:
        try:
            if self._rows:
                self._flush()
        finally:
            with self._lock:
                self._table.close()

    def _flush(self) -> None:
        with self._lock:
            rows, self._rows = self._rows, []
            try:
                self._table.write(rows)
            except OSError as error:
                if isinstance(error, BrokenPipeError) and not self._service:
                    raise  # As after `| head`.
                if not self._live:
                    raise OutputError(f"cannot write {self._path}: {error.strerror}") from error
                if not self._failing:
                    log.warning("cannot write %s: %s; rows are dropped, tracking goes on", self._path, error.strerror)
                self._failing = True
            else:
                if self._failing and rows:
                    log.info("writing %s again", self._path)
                    self._failing = False
