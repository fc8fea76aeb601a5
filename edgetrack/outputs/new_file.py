"""The check that an output makes before a run, so that it fails early and replaces nothing unasked."""

import os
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


def already_exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists", "choose another name, or add --overwrite")
