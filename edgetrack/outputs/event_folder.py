"""The folder of events: lines of JSON and a picture for each visit, written by a thread and kept under a size."""

import collections
import contextlib
import json
import logging
import os
import queue
import re
import threading
import time
from pathlib import Path
from typing import Any

from edgetrack.outputs.base import OutputError
from edgetrack.outputs.new_file import check_room
from edgetrack.system.threads import give_way_to_the_loop
from edgetrack.tracking.frames import Frame
from edgetrack.tracking.private_files import for_owner, remove_drafts, replacing

log = logging.getLogger(__name__)

LINES, OLDER_LINES = "events.jsonl", "events.older.jsonl"
PICTURE_NAME = re.compile(r"visit-\d{8}-\d{6}-\d{3}-\d+\.jpg")
LATEST_VISITS = 12
_LINES_SHARE = 0.1  # Of the limit, for each of the two files of lines.
_SPARE_SHARE = 0.05  # Removed at once, so that this is seldom done.
_MOST_WAITING, _MOST_WAITING_PICTURES = 1000, 16
_TAIL_BYTES = 2**16
_CLOSE_SECONDS = 5.0
_TOO_SLOW = "the disk cannot keep up"


def picture_name(unix_time: float, number: int) -> str:
    return (
        f"visit-{time.strftime('%Y%m%d-%H%M%S', time.localtime(unix_time))}-{int(unix_time % 1 * 1000):03}-{number}.jpg"
    )


class EventFolder:
    """If it is `live`, what the disk cannot take is dropped with a warning. Otherwise `close` raises OutputError."""

    def __init__(self, path: Path, limit: int, live: bool) -> None:
        try:
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot keep events in {path}: {error.strerror}", "name a folder") from None
        self._path, self._limit, self._live = path, limit, live
        self._waiting: queue.Queue[dict[str, Any] | tuple[str, Frame] | None] = queue.Queue(_MOST_WAITING)
        self._room_for_pictures = threading.Semaphore(_MOST_WAITING_PICTURES)
        self._picture_bytes: collections.OrderedDict[str, int] = collections.OrderedDict()  # The oldest first.
        self._all_picture_bytes = 0
        self._fault: str | None = None
        self._visits: dict[str, dict[str, Any]] = {}  # Each change makes a new dict, for other threads.
        self._writer = threading.Thread(target=self._keep_writing, name="events", daemon=True)
        self._writer.start()

    def add_line(self, line: dict[str, Any]) -> None:
        try:
            self._waiting.put(line, block=not self._live)
        except queue.Full:
            self._fail(_TOO_SLOW)

    def add_picture(self, name: str, frame: Frame) -> bool:
        """Return whether there was room for it."""
        if (self._live and self._waiting.full()) or not self._room_for_pictures.acquire(blocking=not self._live):
            self._fail(_TOO_SLOW)
            return False
        self._waiting.put((name, frame))
        return True

    def latest_visits(self) -> list[dict[str, Any]]:
        """The last line of each, newest first, with the `unix_time` of its start and the `bytes` of its picture."""
        visits = reversed(self._visits.values())
        return [visit | {"bytes": self._picture_bytes.get(visit["picture"], 0)} for visit in visits]

    def picture(self, name: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self._path / name).read_bytes() if name in self._picture_bytes else None
        return None

    def close(self) -> None:
        if self._writer.is_alive():
            with contextlib.suppress(queue.Full):
                self._waiting.put(None, block=not self._live)
            self._writer.join(_CLOSE_SECONDS if self._live else None)
        fault, self._fault = self._fault, None
        if fault and not self._live:
            raise OutputError(f"cannot keep events in {self._path}: {fault}")

    def _keep_writing(self) -> None:
        if self._live:
            give_way_to_the_loop()
        with contextlib.suppress(OSError):
            self._take_stock()
        while item := self._waiting.get():
            try:
                if not self._path.exists():  # Someone has deleted it.
                    self._path.mkdir(mode=0o700)
                    self._picture_bytes, self._all_picture_bytes = collections.OrderedDict(), 0
                check_room(self._path)
                if isinstance(item, dict):
                    self._write_line(item)
                else:
                    self._write_picture(*item)
                self._keep_to_limit()
                self._fault = None if self._live else self._fault
            except OSError as error:
                self._fail(error.strerror or str(error))
            if isinstance(item, tuple):
                self._room_for_pictures.release()

    def _fail(self, reason: str) -> None:
        if self._live and not self._fault:
            log.warning("cannot keep events in %s: %s; some are dropped, tracking goes on", self._path, reason)
        self._fault = reason

    def _take_stock(self) -> None:
        remove_drafts(self._path)
        for name in sorted(filter(PICTURE_NAME.fullmatch, os.listdir(self._path))):
            self._count(name)
        with (self._path / LINES).open("rb") as file:
            os.fchmod(file.fileno(), 0o600)
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            for text in file:
                with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                    self._note(json.loads(text))

    def _note(self, line: dict[str, Any]) -> None:
        if PICTURE_NAME.fullmatch(name := line["picture"]):
            visit = line | {"unix_time": self._visits.get(name, line)["unix_time"]}
            self._visits = dict(list((self._visits | {name: visit}).items())[-LATEST_VISITS:])

    def _count(self, name: str) -> None:
        size = (self._path / name).stat().st_size
        self._all_picture_bytes += size - self._picture_bytes.get(name, 0)
        self._picture_bytes[name] = size

    def _write_line(self, line: dict[str, Any]) -> None:
        with open(self._path / LINES, "ab+", opener=for_owner) as file:
            # A power cut may have left half a line.
            is_whole = not file.tell() or os.pread(file.fileno(), 1, file.tell() - 1) == b"\n"
            file.write(b"\n" * (not is_whole) + json.dumps(line).encode() + b"\n")
            file.flush()
            if self._live:
                os.fsync(file.fileno())
            is_full = file.tell() >= self._limit * _LINES_SHARE - _TAIL_BYTES // 16
        if "picture" in line:
            self._note(line)
        if is_full:
            had_older = (self._path / OLDER_LINES).exists()
            (self._path / LINES).replace(self._path / OLDER_LINES)
            if had_older:
                self._say_removed("the oldest lines", OLDER_LINES, OLDER_LINES, 1)

    def _write_picture(self, name: str, frame: Frame) -> None:
        from edgetrack.media.stills import write_jpeg  # The page imports this module, and may have no Pillow.

        with replacing(self._path / name) as file:
            write_jpeg(file, frame)
        self._count(name)

    def _keep_to_limit(self) -> None:
        room, removed = self._limit * (1 - 2 * _LINES_SHARE), []
        if self._all_picture_bytes > room:
            while self._all_picture_bytes > room - self._limit * _SPARE_SHARE:
                name, size = self._picture_bytes.popitem(last=False)
                (self._path / name).unlink(missing_ok=True)
                self._all_picture_bytes -= size
                removed.append(name)
            self._say_removed(f"{len(removed)} pictures", removed[0], removed[-1], len(removed))

    def _say_removed(self, what: str, first: str, last: str, files: int) -> None:
        log.info("%s has reached its limit: removed %s, up to %s", self._path, what, last)
        self._write_line(
            {"event": "removed", "unix_time": round(time.time(), 3), "files": files, "first": first, "last": last}
        )
