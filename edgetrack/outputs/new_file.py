"""The checks that keep an output from replacing a file unasked, and from filling the disk."""

__lazy_modules__ = ["shutil"]  # From Python 3.15, this spares most runs its memory.

import errno
import os
import shutil
from pathlib import Path

from edgetrack.outputs.base import OutputError

DISK_RESERVE_BYTES = 50 * 10**6
"""What an output that grows without end leaves free."""


def check_new_file(path: Path, overwrite: bool) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise OutputError(f"cannot write {path}: it is a folder, a pipe or a device; name a file")
    if os.path.lexists(path) and not overwrite:
        raise already_exists(path)
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)):
        raise OutputError(f"cannot write {path}", "name a file in a folder that exists and can be written to")


def check_room(path: Path) -> None:
    """The saved targets and the system need the last of a disk more than a table or a video does."""
    disk = shutil.disk_usage(path)
    if disk.free < min(DISK_RESERVE_BYTES, disk.total // 10):
        raise OSError(errno.ENOSPC, "the disk is nearly full")


def already_exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists", "choose another name, or add --overwrite")
