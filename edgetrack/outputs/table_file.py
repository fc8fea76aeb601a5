"""The file or pipe under a CSV table. It holds whole rows, whatever a power cut, logrotate or an editor has done."""

import codecs
import contextlib
import errno
import io
import logging
import os
import re
import sys
from pathlib import Path
from typing import Literal, TypeAlias

from edgetrack.outputs.new_file import already_exists, check_room
from edgetrack.tracking.private_files import unused_name

log = logging.getLogger(__name__)

Existing: TypeAlias = Literal["refuse", "overwrite", "append"]

HEADER = b"frame,time,id,state,x,y,w,h,confidence,label\n"
_UNLABELLED_ROW = re.compile(rb"^([^,]*(?:,[^,]*){8}),.*")
STANDARD_OUTPUT = Path("-")
_ROW_START = re.compile(rb"\d+,[-.\d]+,\d+,(tracking|lost),")
_WHOLE_ROW = re.compile(_ROW_START.pattern + rb"([-.\d]+,){4}\d\.\d{3},?")
_CHUNK_BYTES = 2**16


def is_pipe(path: Path) -> bool:
    """Or anything else that is not a regular file."""
    return path == STANDARD_OUTPUT or (os.path.exists(path) and not os.path.isfile(path))


class TablePipe:
    """Unless it `may_wait`, a reader that is absent or slow is an error. Each new reader gets the header."""

    def __init__(self, path: Path, may_wait: bool) -> None:
        self._path, self._may_wait = path, may_wait
        self._file: io.FileIO | None = None

    def write(self, rows: list[bytes]) -> None:
        if self._file is None:
            if self._path == STANDARD_OUTPUT:
                self._file = io.FileIO(os.dup(sys.stdout.fileno()), "w")
            else:
                self._file = io.FileIO(os.open(self._path, os.O_WRONLY | os.O_NONBLOCK * (not self._may_wait)), "w")
            rows = [HEADER, *rows]
        try:
            for data in [b"".join(rows)] if self._may_wait else rows:  # A pipe takes a short write whole or not at all.
                _write_all_or_nothing(self._file, data)
        except BrokenPipeError:
            self.close()
            raise

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


class TableFile:
    """It is not touched before the first rows, so a run that fails to start leaves nothing behind.

    A `live` table follows its name when the file is moved or deleted, and leaves room on the disk. When it reaches
    `limit` bytes it becomes NAME.older.csv, in place of the last one, and starts anew.
    """

    def __init__(self, path: Path, existing: Existing, live: bool, limit: int | None) -> None:
        self._path, self._live, self._limit = path, live, limit
        self._flags = {"refuse": os.O_EXCL, "overwrite": os.O_TRUNC, "append": 0}[existing]
        if existing == "refuse" and os.path.lexists(path):
            raise already_exists(path)
        self._file: io.FileIO | None = None
        self._line_end, self._has_labels = b"\n", True

    def write(self, rows: list[bytes]) -> None:
        """Raise OSError if they cannot be written, and leave no part of a row."""
        if self._file and self._live and not _still_named(self._file, self._path):
            self.close()
        file = self._file or self._open()
        size = file.seek(0, os.SEEK_END)
        fitted = rows if self._has_labels or not size else [_UNLABELLED_ROW.sub(rb"\1", row) for row in rows]
        data = b"".join(fitted).replace(b"\n", self._line_end)
        if self._limit and size > len(HEADER) and size + len(data) > self._limit:
            self._rotate(size > self._limit)
            file, size, data = self._open(), 0, b"".join(rows)
        self._has_labels |= not size
        if self._live:
            check_room(self._path)
        _write_all_or_nothing(file, data if size else HEADER.replace(b"\n", self._line_end) + data)

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _open(self) -> io.FileIO:
        file = io.FileIO(os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT | self._flags, 0o666), "a+")
        try:
            self._line_end = _mend(file)
            # A table from 0.1.0 keeps its nine columns until it starts anew, so that it can still be read as one.
            self._has_labels = os.pread(file.fileno(), _CHUNK_BYTES, 0).partition(b"\n")[0].count(b",") != 8
        except OSError:
            file.close()
            raise
        self._file, self._flags = file, 0
        return file

    def _rotate(self, is_oversized: bool) -> None:
        """A table that grew without this limit may hold months of rows, so nothing ever replaces it."""
        path = self._path.resolve()
        older = path.with_stem(f"{path.stem}.older")
        if is_oversized or not _is_replaceable(older):
            older = unused_name(path.with_stem(f"{path.stem}.kept"))
        path.replace(older)
        self.close()
        log.info("%s has reached its limit, and is now %s", self._path, older)


def _still_named(file: io.FileIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


def _begins_table(head: bytes) -> bool:
    """Zeros stand where a power cut came before the data. logrotate may leave rows without a header."""
    line = head.removeprefix(codecs.BOM_UTF8).strip(b"\0").partition(b"\n")[0].rstrip(b"\r").replace(b'"', b"")
    return HEADER.startswith(line.partition(b"\0")[0]) or bool(_ROW_START.match(line))


def _is_replaceable(path: Path) -> bool:
    if not os.path.isfile(path):
        return not os.path.lexists(path)
    with path.open("rb") as file:
        return _begins_table(file.read(_CHUNK_BYTES))


def _mend(file: io.FileIO) -> bytes:
    """Take off the zeros and the half row that a power cut may have left, and return the file's line end."""
    descriptor = file.fileno()
    if not _begins_table(os.pread(descriptor, _CHUNK_BYTES, 0)):
        raise OSError(errno.EEXIST, "it is not a table that edgetrack wrote")
    end, tail = file.seek(0, os.SEEK_END), b""
    while end and not tail:
        start = max(end - _CHUNK_BYTES, 0)
        tail = os.pread(descriptor, end - start, start).rstrip(b"\0")
        end = start + len(tail)
    tail = os.pread(descriptor, min(end, _CHUNK_BYTES), max(end - _CHUNK_BYTES, 0))
    line_end, last = b"\r\n" if b"\r\n" in tail else b"\n", tail.rpartition(b"\n")[2]
    is_whole = _WHOLE_ROW.fullmatch(last)  # Some editors save no line end after the last row.
    file.truncate(end if is_whole else end - len(last))
    if is_whole:
        file.write(line_end)
    return line_end


def _write_all_or_nothing(file: io.FileIO, data: bytes) -> None:
    written = 0
    try:
        while written < len(data):
            written += os.write(file.fileno(), data[written:])
    except OSError:
        with contextlib.suppress(OSError):  # A pipe cannot take anything back.
            file.truncate(file.seek(0, os.SEEK_END) - written)
        raise
