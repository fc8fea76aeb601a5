"""The frame and box that a target was picked from, kept so that a restart looks for the same object.

The file is a signature line with the format's version, a CRC-32 of the rest, one line of JSON, and the pixels.
"""

import contextlib
import json
import logging
import math
import os
import threading
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from edgetrack.frames import YUV420, Box, Frame, checked_box, frame_size

log = logging.getLogger(__name__)

FILE_NAME = "target"
RETRY_SECONDS = 60.0
_SIGNATURE = b"edgetrack target 1\n"
_MAX_BYTES = 2**28
_CLOSE_SECONDS = 0.3


class SavedTarget:
    """`choice` is whatever decided the target, as plain data. A target saved under another choice is not loaded."""

    def __init__(self, folder: Path, choice: dict[str, Any]) -> None:
        self.path = folder / FILE_NAME
        self._choice = json.dumps(choice, sort_keys=True)
        self._closed = threading.Event()
        self._writer: threading.Thread | None = None

    def load(self, size: tuple[int, int]) -> tuple[Frame, Box] | None:
        """Return the saved frame and box, if they were saved under this choice and frame size."""
        try:
            if self.path.stat().st_size > _MAX_BYTES:
                raise ValueError("it is too large")
            choice, frame, box = _decode(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError) as error:
            aside = self.path.with_suffix(".damaged")
            with contextlib.suppress(OSError):  # On a read-only disk it stays where it is.
                self.path.replace(aside)
            log.warning("cannot use the saved target %s (%s); setting it aside as %s", self.path, error, aside.name)
            return None
        if choice != self._choice or frame_size(frame) != size:
            log.info("the box or the camera's view has changed, so the saved target is replaced")
            return None
        return frame, box

    def save(self, frame: Frame, box: Box) -> None:
        """Copy the frame now, and write it in the background: an SD card can take seconds to sync."""
        data = _encode(self._choice, frame, box)
        self._writer = threading.Thread(target=self._keep_writing, args=(data,), name="save target", daemon=True)
        self._writer.start()

    def close(self) -> None:
        self._closed.set()
        if self._writer:
            self._writer.join(_CLOSE_SECONDS)

    def _keep_writing(self, data: bytes) -> None:
        warned = False
        while True:
            try:
                _write_atomically(self.path, data)
            except OSError as error:
                if not warned:
                    log.warning("cannot save %s: %s; until then a restart picks anew", self.path, error.strerror)
                warned = True
                if self._closed.wait(RETRY_SECONDS):
                    return
            else:
                log.info("saved the target; to pick another, delete %s and restart", self.path)
                return


def _encode(choice: str, frame: Frame, box: Box) -> bytes:
    planes = frame if isinstance(frame, YUV420) else (frame,)
    header = json.dumps({"choice": choice, "box": box, "shapes": [plane.shape for plane in planes]})
    body = b"".join([header.encode(), b"\n", *(plane.tobytes() for plane in planes)])
    return _SIGNATURE + _checksum(body) + body


def _decode(data: bytes) -> tuple[str, Frame, Box]:
    if not data.startswith(_SIGNATURE):
        raise ValueError("it is not in this version's format")
    checksum, body = data[len(_SIGNATURE) :][:4], data[len(_SIGNATURE) + 4 :]
    if checksum != _checksum(body):
        raise ValueError("its checksum is wrong")
    line, _, pixels = body.partition(b"\n")
    header = json.loads(line)
    planes, offset = [], 0
    for shape in header["shapes"]:
        planes.append(np.frombuffer(pixels, np.uint8, math.prod(shape), offset).reshape(shape))
        offset += planes[-1].size
    frame = planes[0] if len(planes) == 1 else YUV420(*planes)
    return header["choice"], frame, checked_box(header["box"], frame_size(frame))


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


def _write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")  # A fixed name, so that crashes cannot pile drafts up.
    try:
        # The file holds a picture from the camera, so it is for its owner alone.
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
