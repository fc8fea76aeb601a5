"""Refuse an output that would replace an input, the saved state or another output."""

import os
import re
import stat
from pathlib import Path

from edgetrack.outputs.table_file import STANDARD_OUTPUT
from edgetrack.pipeline.settings import Settings, SettingsError, flag
from edgetrack.pipeline.target_store import FOLDER_NAME
from edgetrack.sources.footage import STANDARD_INPUT


def check_paths(settings: Settings, state_directory: Path | None) -> None:
    outputs = {key: path for key in ("output", "video", "record") if (path := getattr(settings, key))}
    taken = _inputs(settings) if outputs else []
    for key, path in outputs.items():
        if path == STANDARD_OUTPUT:
            if key != "output":
                raise SettingsError(f"{flag(key)} cannot go to standard output", "name a file")
            continue
        identity = _identity(path)
        clash = next((what for other, what in taken if _identity(other) == identity), None)
        if state_directory and _is_state(path, state_directory):
            clash = "among the saved targets and tokens"
        if clash:
            raise SettingsError(f"{flag(key)} {path} is {clash}", "choose another name")
        taken.append((path, f"also the file of {flag(key)}"))


def _inputs(settings: Settings) -> list[tuple[Path, str]]:
    inputs = [(path, "a target to load") for path in settings.load]
    if settings.file:
        inputs.append((settings.file, "the settings file"))
    if isinstance(settings.replay, Path):
        inputs.append((Path("/dev/stdin") if settings.replay == STANDARD_INPUT else settings.replay, "the clip itself"))
        if settings.overwrite and os.path.isdir(settings.replay):
            from edgetrack.sources.images import list_images

            inputs += [(path, "an image of the clip") for path in list_images(settings.replay)]
    return inputs


def _identity(path: Path) -> object:
    """Equal for all names of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else os.path.realpath(path)


def _is_state(path: Path, state_directory: Path) -> bool:
    inside = os.path.relpath(os.path.realpath(path), os.path.realpath(state_directory))
    return bool(re.fullmatch(rf"{FOLDER_NAME}(/.*)?|web-[0-9]+\.json", inside))
