"""A video file. A live one is written in fragments and synced, so a power cut takes only its last second or two."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from edgetrack.outputs.base import OutputError
from edgetrack.outputs.encoder import FAULTS, KEY_FRAME_SECONDS, Encoder, Format, Picture
from edgetrack.outputs.new_file import check_new_file, check_room
from edgetrack.tracking.private_files import sync_folder

_FRAGMENTS = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
FORMATS = {
    ".mp4": Format("mp4", _FRAGMENTS),
    ".mov": Format("mov", _FRAGMENTS),
    ".mkv": Format("matroska", {"cluster_time_limit": "1000"}),
    ".avi": Format("avi", {}, "mjpeg", has_steady_rate=True),
}


class VideoFile:
    """No file is touched before the first frame. `rate` is a function, as a stream's is known only then."""

    def __init__(self, path: Path, rate: Callable[[], float], overwrite: bool, live: bool) -> None:
        if path.suffix.lower() not in FORMATS:
            raise OutputError(f"cannot write {path}", f"a video's name must end in one of {', '.join(FORMATS)}")
        check_new_file(path, overwrite)
        self._path, self._rate, self._overwrite, self._live = path, rate, overwrite, live
        self._open_parts = contextlib.ExitStack()
        self._writing: tuple[io.BufferedWriter, Encoder] | None = None
        self._next_sync = 0.0

    def write(self, picture: Picture) -> None:
        with self._as_output_error():
            file, encoder = self._writing = self._writing or self._open(picture)
            if picture.size != encoder.size:
                sizes = "the frames went from {}x{} to {}x{}".format(*encoder.size, *picture.size)
                raise OutputError(f"cannot write {self._path}: {sizes}")
            encoder.encode(picture)
            if self._live and picture.time >= self._next_sync:
                self._next_sync = picture.time + KEY_FRAME_SECONDS
                os.fsync(file.fileno())
                check_room(self._path)

    def close(self) -> None:
        with self._as_output_error():
            self._open_parts.close()

    def _open(self, first: Picture) -> tuple[io.BufferedWriter, Encoder]:
        """FFmpeg opens the file again and writes it by itself. Ours is for creating it safely, and for syncing."""
        file = self._open_parts.enter_context(self._path.open("wb" if self._overwrite else "xb"))
        form = FORMATS[self._path.suffix.lower()]
        form = form._replace(options=form.options | {"flush_packets": "1"} if self._live else {})
        encoder = Encoder(f"file:{self._path}", form, first, self._rate(), self._live)
        self._open_parts.callback(encoder.close)
        with contextlib.suppress(OSError):  # Not every file system can sync a folder.
            sync_folder(self._path.parent)
        return file, encoder

    @contextlib.contextmanager
    def _as_output_error(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error
