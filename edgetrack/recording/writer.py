"""Record frames and commands without holding up the loop.

A tracker learns from every frame, so after one missing frame a replay would give other boxes.
A recording therefore has no gaps: where it cannot go on, it ends and says why.
"""

import contextlib
import json
import logging
import os
import queue
import shutil
import threading
from pathlib import Path
from typing import IO, Any

import numpy as np

from edgetrack import __version__
from edgetrack.commands import Command
from edgetrack.outputs.base import OutputError, Report
from edgetrack.outputs.new_file import DISK_RESERVE_BYTES, check_new_file
from edgetrack.recording import records
from edgetrack.tracking.frames import Frame, LimitedRangeYUV420, frame_size, planes_of
from edgetrack.tracking.private_files import for_owner, sync_folder

log = logging.getLogger(__name__)

BUFFER_BYTES = 32 << 20
MIN_BUFFERS, MAX_BUFFERS = 4, 256
MAX_WAITING_COMMAND_BYTES = 64 << 20
SYNC_SECONDS = 1.0
CLOSE_SECONDS = 10.0

_END_BYTES = 128  # Kept free under the cap for the last record.
_TOO_SLOW = "the disk could not keep up"


class _Buffer:
    """The body of one frame's record, with views to copy each plane into."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        body = np.empty(records.FRAME_HEAD.size + records.pixel_bytes(*shape), np.uint8)
        self.body = body.data
        self.planes = planes_of(records.view_frame(body[records.FRAME_HEAD.size :], *shape))


class Recorder:
    """An output that keeps each report's frame and commands.

    It neither waits for the disk nor raises for its faults, unless the source is not `live`: then `send` waits
    for room, and `close` raises OutputError if the disk failed. No file is touched before the first frame.
    """

    def __init__(
        self,
        path: Path,
        settings: dict[str, Any],
        *,
        max_bytes: int,
        overwrite: bool = False,
        live: bool = True,
    ) -> None:
        check_new_file(path, overwrite)
        self._path, self._max_bytes, self._overwrite, self._live = path, max_bytes, overwrite, live
        self._waiting: queue.SimpleQueue[tuple[bytes, bytes | _Buffer]] = queue.SimpleQueue()
        self._waiting.put((records.SETTINGS, json.dumps({"edgetrack": __version__, "settings": settings}).encode()))
        # Last in, first out: while the disk keeps up, most buffers are never touched and take no memory.
        self._free: queue.LifoQueue[_Buffer] = queue.LifoQueue()
        self._shape: tuple[int, int, int] | None = None
        self._command_bytes_queued = self._command_bytes_written = 0  # Each has one thread that changes it.
        self._first_frame: int | None = None
        self._accepting = True
        self._fault: str | None = None
        self._finished = threading.Event()
        self._writer = threading.Thread(target=self._write, name="record", daemon=True)
        self.frames = 0
        """How many frames are in the file."""
        self.ended: str | None = None
        """Why the recording ended early, if it did."""

    def send(self, report: Report) -> None:
        if not self._accepting:
            return
        if self._first_frame is None:
            self._first_frame = report.frame
        # Commands go first, so that a frame that survives a cut has all of its own.
        for command in report.commands:
            self._queue_command(command, self._first_frame)
        if report.capture and self._accepting:
            self._queue_frame(*report.capture)

    def close(self) -> None:
        """Write what is waiting. Safe to call twice."""
        self._end("")
        if self._shape is None:
            return
        self._writer.join(CLOSE_SECONDS if self._live else None)
        if self._writer.is_alive():
            log.warning("the disk does not answer: %s may end after %d frames or fewer", self._path, self.frames)
        fault, self._fault = self._fault, None
        if fault and not self._live:
            raise OutputError(f"cannot write {self._path} beyond {self.frames} frames: {fault}")

    def _queue_command(self, command: Command, first_frame: int) -> None:
        body = records.encode_command(command.naming([number - first_frame for number in command.named_frames]))
        self._command_bytes_queued += len(body)
        if self._command_bytes_queued - self._command_bytes_written > MAX_WAITING_COMMAND_BYTES:
            self._end(_TOO_SLOW)
        else:
            self._waiting.put((records.COMMAND, body))

    def _queue_frame(self, frame: Frame, time: float) -> None:
        shape = (*frame_size(frame), records.layout_of(frame))
        if self._shape is None:
            self._start(shape)
        if shape != self._shape:
            return self._end("the frames changed size or format")
        try:
            buffer = self._free.get(block=not self._live)
        except queue.Empty:
            return self._end(_TOO_SLOW)
        records.FRAME_HEAD.pack_into(buffer.body, 0, time, *shape, not isinstance(frame, LimitedRangeYUV420))
        for copy, plane in zip(buffer.planes, planes_of(frame), strict=True):
            copy[...] = plane.reshape(copy.shape)
        self._waiting.put((records.FRAME, buffer))

    def _start(self, shape: tuple[int, int, int]) -> None:
        self._shape = shape
        for _ in range(min(max(BUFFER_BYTES // records.pixel_bytes(*shape), MIN_BUFFERS), MAX_BUFFERS)):
            self._free.put(_Buffer(shape))
        self._writer.start()

    def _end(self, reason: str) -> None:
        if self._accepting:
            self._accepting = False
            self._waiting.put((records.END, reason.encode()))
            if reason:
                self._announce(reason)

    def _announce(self, reason: str) -> None:
        self.ended = reason
        log.warning("recording to %s has stopped, and tracking goes on: %s", self._path, reason)

    def _write(self) -> None:
        try:
            path = self._path.resolve()
            if self._overwrite:  # The old file may be open to others, and would keep its permissions.
                path.unlink(missing_ok=True)
            with open(path, "xb", opener=for_owner) as file:
                syncer = threading.Thread(target=self._keep_syncing, args=(file.fileno(),), name="sync", daemon=True)
                syncer.start()
                try:
                    self._write_records(file)
                finally:
                    self._accepting = False  # Before the last sync, or its delay would be reported as a slow disk.
                    self._finished.set()
                    syncer.join()
        except OSError as error:
            self._fail(error)
        finally:
            self._accepting = False
            for held in (self._waiting, self._free):  # Tracking may go on for months without this memory.
                with contextlib.suppress(queue.Empty):
                    while True:
                        held.get_nowait()
            if self._shape and not self._live:
                self._free.put(_Buffer(self._shape))  # The loop may be waiting for one.

    def _write_records(self, file: IO[bytes]) -> None:
        room = shutil.disk_usage(self._path).free - DISK_RESERVE_BYTES
        no_room = "it reached its size cap" if self._max_bytes <= room else "the disk is nearly full"
        room = min(room, self._max_bytes) - _END_BYTES - file.write(records.SIGNATURE)
        kind, checksum = b"", 0
        while kind != records.END:
            kind, item = self._waiting.get()
            body = item.body if isinstance(item, _Buffer) else item
            room -= records.RECORD_HEAD.size + len(body)
            if kind in (records.COMMAND, records.FRAME) and (room < 0 or len(body) > records.MAX_RECORD_BYTES):
                reason = no_room if room < 0 else "a frame was too large to record"
                self._announce(reason)
                kind, body = records.END, reason.encode()
            checksum = records.checksum(checksum, kind, body)
            file.write(records.RECORD_HEAD.pack(kind, len(body), checksum))
            file.write(body)
            file.flush()
            self.frames += kind == records.FRAME
            if isinstance(item, _Buffer):
                self._free.put(item)
            elif kind == records.COMMAND:
                self._command_bytes_written += len(body)

    def _keep_syncing(self, descriptor: int) -> None:
        """On a thread of its own, because an SD card can take longer to sync than the buffers last."""
        with contextlib.suppress(OSError):  # Not every file system can sync a folder.
            sync_folder(self._path.parent)
        last = False
        while not last:
            last = self._finished.wait(SYNC_SECONDS)
            try:
                os.fsync(descriptor)
            except OSError as error:
                return self._fail(error)

    def _fail(self, error: OSError) -> None:
        self._end("")
        self.ended = self._fault = error.strerror or str(error)
        if self._live:
            self._announce(self._fault)
