"""Keep a live source's targets on disk, so that a restart looks for the same objects under the same ids.

Each origin has a folder of its own: `targets/` for the first, and `targets/2/` and so on for the others. A folder holds
an `ID.target` file for each target, and an index. A run locks its folder, and touches no other.
"""

import contextlib
import fcntl
import itertools
import json
import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from edgetrack import commands
from edgetrack.commands import IDS, MAX_ID, MAX_TARGETS, Command, Identity, checked_label
from edgetrack.tracking.private_files import remove_drafts, unused_name, write_atomically
from edgetrack.tracking.target import Target, TargetError

log = logging.getLogger(__name__)

FOLDER_NAME = "targets"
_INDEX_NAME = "index.json"
_VERSION = 1
_MAX_INDEX_BYTES = 2**16
_RESUMED_AS: dict[object, commands.Origin] = {
    "center": "acquire",
    "mavlink": "mavlink",
    "motion": "motion",
    "detector": "detector",
}


class Origin(NamedTuple):
    """Where a set of targets was seen, and how it was chosen. The fields are keys of the index."""

    view: list[Any]
    """A camera's flips, or a stream's public name."""
    source: int
    """The camera's number, or a checksum of the stream's whole address."""
    choice: list[Any]
    """The boxes, the points and the names of the files that the settings give."""
    loaded: list[int]
    """Checksums of the targets in those files."""


class TargetSet(NamedTuple):
    targets: dict[int, Target]
    last_id: int
    identities: dict[int, Identity]


class TargetStore:
    def __init__(self, state_directory: Path, origin: Origin) -> None:
        self._root = state_directory / FOLDER_NAME
        self._origin: dict[str, Any] = json.loads(json.dumps(origin._asdict()))
        self._folder: Path | None = None
        self._lock: int | None = None
        self._written: dict[int, Target] = {}
        self._written_index: dict[str, Any] = {}
        self._rank = 1  # In the order of use. A board without a clock could not go by dates.
        self.last_id = 0
        self._identities: dict[str, list[Any]] = {}

    def load(self) -> list[Command]:
        """Lock this origin's folder, if it has one, and return the commands that resume its targets."""
        indexes = {folder: _read_index(folder) for folder in self._folders()}
        in_view = {folder: index for folder, index in indexes.items() if self._agrees(index, "view", "source")}
        ranks = {folder: index.get("rank", 0) for folder, index in in_view.items()}
        for folder in self._candidates(in_view):
            with contextlib.suppress(OSError):
                if self._try_lock(folder):
                    break
                log.info("another edgetrack is using the targets in %s: this one keeps its own", folder)
        self._rank += max((rank for folder, rank in ranks.items() if folder != self._folder), default=0)
        if self._folder is None:
            return []
        self._adopt(self._folder, indexes[self._folder])
        if self._written:
            log.info("looking for the saved targets: %s, in %s", ", ".join(map(str, self._written)), self._folder)
        return [self._resumption(number, target) for number, target in self._written.items()]

    def write(self, latest: TargetSet) -> None:
        """Bring the folder up to date, touching only the files that differ."""
        folder = self._folder or self._new_folder()
        if not folder.is_dir():  # Someone has deleted it.
            self.close()
            self._written, self._written_index, folder = {}, {}, self._new_folder()
        for number in self._written.keys() - latest.targets.keys():
            (folder / f"{number}.target").unlink(missing_ok=True)
            del self._written[number]
        index = {"version": _VERSION, **self._origin, "rank": self._rank}
        identities = {str(number): list(each) for number, each in latest.identities.items() if each != Identity()}
        index |= {"last_id": latest.last_id, "identities": identities}
        if index != self._written_index:
            write_atomically(folder / _INDEX_NAME, json.dumps(index).encode())
            self._written_index = index
        for number, target in latest.targets.items():
            earlier = self._written.get(number)
            if earlier is None or earlier.keyframes != target.keyframes:
                target.save(folder / f"{number}.target")
                self._written[number] = target

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._folder = self._lock = None

    def _resumption(self, number: int, target: Target) -> Command:
        origin, label = self._identities.get(str(number), Identity())
        return Command("load", number, target=target.to_bytes(), origin=_RESUMED_AS.get(origin, "restart"), label=label)

    def _folders(self) -> list[Path]:
        try:
            numbered = [path for path in self._root.iterdir() if path.name.isdecimal()]
            return [self._root, *sorted(numbered, key=lambda path: int(path.name))]
        except OSError:
            return []

    def _agrees(self, index: dict[str, Any], *keys: str) -> bool:
        """An index that does not give a key suits any value of it."""
        is_ours = index.get("version", _VERSION) == _VERSION
        return is_ours and all(index.get(key, self._origin[key]) == self._origin[key] for key in keys)

    def _candidates(self, in_view: dict[Path, dict[str, Any]]) -> list[Path]:
        """The best first. Settings that name no target, and have no folder, go on with the view's last targets."""
        latest_first = sorted(in_view, key=lambda folder: (not in_view[folder], -in_view[folder].get("rank", 0)))
        # Among equals the oldest comes first: a later one is that of a second edgetrack, perhaps started by accident.
        oldest_first = sorted(in_view, key=lambda folder: not in_view[folder])
        same = [folder for folder in oldest_first if self._agrees(in_view[folder], "choice", "loaded")]
        return same if self._origin["choice"] or any(in_view[folder] for folder in same) else latest_first[:1]

    def _try_lock(self, folder: Path) -> bool:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        except OSError:
            log.warning("%s cannot be locked: give each edgetrack a state directory of its own", folder)
        self._folder, self._lock = folder, descriptor
        return True

    def _new_folder(self) -> Path:
        """Made at the first write, so that a start that fails leaves nothing behind."""
        self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in itertools.chain([self._root], (self._root / str(number) for number in itertools.count(2))):
            with contextlib.suppress(FileExistsError):
                folder.mkdir(mode=0o700)
                if self._try_lock(folder):
                    break
        return folder

    def _adopt(self, folder: Path, index: dict[str, Any]) -> None:
        if index.get("choice") and not self._origin["choice"]:  # The folder stays that of the settings that made it.
            del self._origin["loaded"]
            self._origin |= {key: index[key] for key in ("choice", "loaded") if key in index}
        if not index and os.path.isfile(folder / _INDEX_NAME):
            log.warning("cannot use %s; %s", folder / _INDEX_NAME, _set_aside(folder / _INDEX_NAME))
        with contextlib.suppress(OSError):
            remove_drafts(folder)
        stems = (path.stem for path in folder.glob("*.target"))
        numbers = sorted(int(stem) for stem in stems if re.fullmatch("[1-9][0-9]*", stem) and IDS.includes(int(stem)))
        for number in numbers:
            path = folder / f"{number}.target"
            try:
                if len(self._written) < MAX_TARGETS:
                    self._written[number] = Target.load(path)
            except OSError as error:
                log.warning("cannot read %s: %s", path, error.strerror)
            except TargetError as error:
                log.warning("cannot resume a target: %s; %s", error, _set_aside(path))
        self._written_index = index
        self.last_id = max([index.get("last_id", 0), *numbers])
        self._identities = index.get("identities", {})


def _read_index(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        with (folder / _INDEX_NAME).open("rb") as file:
            index: dict[str, Any] = json.loads(file.read(_MAX_INDEX_BYTES))
        if index["version"] == _VERSION:
            index |= {"last_id": int(index["last_id"]) % (MAX_ID + 1), "rank": int(index.get("rank", 0))}
            identities = dict(index.get("identities", {})).items()
            index |= {"identities": {key: [str(origin), checked_label(label)] for key, (origin, label) in identities}}
            return index
        return {"version": index["version"]}
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return {}


def _set_aside(path: Path) -> str:
    with contextlib.suppress(OSError):  # On a read-only disk it stays where it is.
        path = path.rename(unused_name(path.with_name(f"{path.name}.damaged")))
    return f"it is kept as {path}"
