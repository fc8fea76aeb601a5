"""A CSV file with one row per target and frame. It is written in whole rows, about once a second."""

import contextlib
import io
import logging
import os
import sys
import threading
from pathlib import Path
from typing import Literal

from edgetrack.outputs.base import OutputError, Report
from edgetrack.outputs.new_file import already_exists

log = logging.getLogger(__name__)

HEADER = b"frame,time,id,state,x,y,w,h,confidence\n"
STANDARD_OUTPUT = Path("-")
FLUSH_SECONDS = 1.0
_ROW = b"%d,%.6f,%d,%b,%.2f,%.2f,%.2f,%.2f,%.3f\n"
_FLUSH_ROWS = 1000
_TAIL_BYTES = 2**16


class CsvOutput:
    """The file is not touched before the first report, so a run that fails to start leaves nothing behind.

    `existing` says what happens to a file that is already there. A `live` table drops the rows that the disk
    refuses and tries again later; any other raises OutputError, as its run can simply be repeated.
    """

    def __init__(self, path: Path, existing: Literal["refuse", "overwrite", "append"], live: bool) -> None:
        self._path, self._live = path, live
        self._mode = {"refuse": "xb", "overwrite": "wb", "append": "a+b"}[existing]
        if path == STANDARD_OUTPUT or (os.path.exists(path) and not os.path.isfile(path)):
            self._mode = "wb"  # A pipe or a device holds nothing to lose.
        if self._mode == "xb" and os.path.lexists(path):
            raise already_exists(path)
        if existing != "append" and (os.path.isdir(path) or not os.access(path.parent, os.X_OK)):
            raise OutputError(f"cannot write {path}", "name a file in a folder that exists")
        self._file: io.FileIO | None = None
        self._header = HEADER
        self._rows: list[bytes] = []
        self._next_flush = -float("inf")
        self._failing = False
        self._lock = threading.Lock()  # A forced stop flushes from another thread.

    def send(self, report: Report) -> None:
        for number, target in report.targets.items():
            state = target.state.encode()
            self._rows.append(_ROW % (report.frame, report.time, number, state, *target.box, target.confidence))
        if report.captured >= self._next_flush or len(self._rows) >= _FLUSH_ROWS:
            self._next_flush = report.captured + FLUSH_SECONDS
            self._flush()

    def close(self) -> None:
        try:
            if self._rows:
                self._flush()
        finally:
            with self._lock:
                if self._file:
                    self._file.close()

    def _flush(self) -> None:
        with self._lock:
            rows, self._rows = self._rows, []
            try:
                self._file = self._file or self._open()
                _write_all_or_nothing(self._file, self._header + b"".join(rows))
            except BrokenPipeError:
                raise  # The reader has gone for good.
            except OSError as error:
                if not self._live:
                    raise OutputError(f"cannot write {self._path}: {error.strerror}") from error
                if not self._failing:
                    log.warning("cannot write %s: %s; rows are dropped, tracking goes on", self._path, error.strerror)
                self._failing = True
            else:
                self._header = b""
                if self._failing and rows:
                    log.info("writing %s again", self._path)
                    self._failing = False

    def _open(self) -> io.FileIO:
        if self._path == STANDARD_OUTPUT:
            return io.FileIO(os.dup(sys.stdout.fileno()), "w")
        file = io.FileIO(self._path, self._mode)
        if file.readable() and (size := file.tell()):
            if not HEADER.startswith(os.pread(file.fileno(), len(HEADER), 0)):
                file.close()
                raise OutputError(f"{self._path} is not a table that edgetrack wrote", "choose another name")
            # A power cut may have left half a row.
            tail = os.pread(file.fileno(), _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
            if file.seek(file.truncate(size - len(tail.rpartition(b"\n")[2]))):
                self._header = b""
        return file


def _write_all_or_nothing(file: io.FileIO, data: bytes) -> None:
    written = 0
    try:
        while written < len(data):
            written += file.write(data[written:])
    except OSError:
        with contextlib.suppress(OSError):  # A pipe cannot take anything back.
            file.seek(file.truncate(file.tell() - written))
        raise
