"""Files for their owner alone, as they hold a camera's pictures or a token, and that must outlive a power cut."""

import contextlib
import errno
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

DRAFT_PREFIX = ".draft-"
_DRAFT_BYTES = 6


def for_owner(name: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(name, flags, 0o600)


def unused_name(path: Path) -> Path:
    """The path itself, or else the first of NAME-2.SUFFIX, NAME-3.SUFFIX and so on that nothing has."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def remove_drafts(folder: Path) -> None:
    """Those that a power cut has left."""
    for draft in folder.glob(DRAFT_PREFIX + "[0-9a-f]" * 2 * _DRAFT_BYTES):
        draft.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A draft that then replaces the file in one step, so that a power cut leaves the old contents or the new."""
    if path.exists() and not path.is_file():
        raise OSError(errno.EEXIST, "Exists, and is not a regular file")
    draft = path.with_name(DRAFT_PREFIX + os.urandom(_DRAFT_BYTES).hex())
    try:
        with open(draft, "xb", opener=for_owner) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
