"""Keep a camera's targets in a folder, so that a restart looks for the same objects under the same ids.

Each target is a file of the library's format, named after its id. An index notes the settings they were chosen under.
"""

import contextlib
import json
import logging
import math
import re
import threading
from pathlib import Path
from typing import Any

from edgetrack.commands import IDS, MAX_ID, MAX_TARGETS, Command
from edgetrack.outputs.base import Report
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.tracking.private_files import DRAFT_PREFIX, write_atomically
from edgetrack.tracking.target import Target, TargetError

log = logging.getLogger(__name__)

FOLDER_NAME = "targets"
RETRY_SECONDS = 60.0
FIRST_REFRESH_SECONDS, REFRESH_SECONDS = 60.0, 3600.0
ACQUIRED_SECONDS = 600.0
"""In a busy scene `--acquire motion` picks all day long, so its picks are saved no more often than this."""
_VERSION = 1
_MAX_INDEX_BYTES = 2**16
_CLOSE_SECONDS = 0.3


class TargetStore:
    """The folder of saved targets. They resume only under the same `choice` and `view`, which the index holds as JSON.

    `choice` is the boxes and files that the settings name. `view` is the camera's flips, or a stream's name.
    """

    def __init__(self, state_directory: Path, choice: list[Any], view: list[Any]) -> None:
        self._folder = state_directory / FOLDER_NAME
        self._index = self._folder / "index.json"
        self._settings = json.loads(json.dumps({"version": _VERSION, "choice": choice, "view": view}))
        self._written: dict[int, Target | None] = {}
        self._written_index: object = None
        self.last_id = 0

    def load(self) -> list[Command]:
        """Return the commands that resume the saved targets. Files that cannot be used are renamed, never deleted."""
        paths = []
        with contextlib.suppress(OSError):
            paths = [path for path in self._folder.iterdir() if re.fullmatch(r"[1-9]\d{0,4}\.target", path.name)]
            for draft in self._folder.glob(f"{DRAFT_PREFIX}*"):  # Left by a power cut.
                draft.unlink()
        still_wanted = self._read_index()
        commands: list[Command] = []
        for path in sorted(paths, key=lambda path: int(path.stem)):
            number = int(path.stem)
            if not still_wanted or not IDS.includes(number) or len(commands) == MAX_TARGETS:
                log.info("the settings ask for other targets or another view; %s", _set_aside(path, ".old"))
                self._written[number] = None
                continue
            try:
                self._written[number] = target = Target.load(path)
            except (OSError, TargetError) as error:
                log.warning("cannot resume a target: %s; %s", error, _set_aside(path, ".damaged"))
            else:
                commands.append(Command("load", number, target=target.to_bytes(), origin="restart"))
        if commands:
            log.info("looking for the saved targets: %s", ", ".join(str(command.id) for command in commands))
        return commands

    def write(self, targets: dict[int, Target], last_id: int) -> None:
        """Bring the folder up to date, touching only the files that differ."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number in self._written.keys() - targets.keys():
            self._path(number).unlink(missing_ok=True)
            del self._written[number]
        index = self._settings | {"last_id": last_id}
        if index != self._written_index:
            write_atomically(self._index, json.dumps(index).encode())
            self._written_index = index
        for number, target in targets.items():
            earlier = self._written.get(number)
            if earlier is None or earlier.keyframes != target.keyframes:
                target.save(self._path(number))
                self._written[number] = target

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.target"

    def _read_index(self) -> bool:
        """Say whether the saved targets still suit the settings. If the index is missing or damaged, they do."""
        try:
            with self._index.open("rb") as file:
                index = json.loads(file.read(_MAX_INDEX_BYTES))
            if index["version"] != _VERSION:
                raise ValueError(f"it is not of format version {_VERSION}")
            self._written_index, self.last_id = index, int(index["last_id"]) % (MAX_ID + 1)
            return index["view"] == self._settings["view"] and self._settings["choice"] in ([], index["choice"])
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
            log.warning("cannot use %s (%s); %s", self._index, error, _set_aside(self._index, ".damaged"))
        return True


def _set_aside(path: Path, suffix: str) -> str:
    with contextlib.suppress(OSError):  # On a read-only disk it stays where it is.
        path = path.replace(path.with_name(path.name + suffix))
    return f"it is kept as {path}"


class TargetSaver:
    """An output that decides when to save, and writes in the background: an SD card can take seconds to sync."""

    def __init__(self, store: TargetStore, manager: TrackManager) -> None:
        self._store, self._manager = store, manager
        self._due, self._refresh, self._next_acquired = math.inf, REFRESH_SECONDS, -math.inf
        self._latest: tuple[dict[int, Target], int] = {}, 0
        self._wake, self._closed = threading.Event(), False
        self._writer = threading.Thread(target=self._keep_writing, args=(self._latest,), name="save", daemon=True)
        self._writer.start()

    def send(self, report: Report) -> None:
        now = report.captured
        for command in report.commands:
            if command.origin == "restart":
                self._due = min(self._due, now + REFRESH_SECONDS)
            elif command.origin == "acquire" and now < self._next_acquired:
                self._due = min(self._due, self._next_acquired)
            else:
                self._due, self._refresh = now, FIRST_REFRESH_SECONDS
        if now >= self._due:
            self._due, self._refresh = now + self._refresh, REFRESH_SECONDS
            self._next_acquired = now + ACQUIRED_SECONDS
            manager = self._manager
            self._latest = {number: manager.target(number) for number in manager.results}, manager.last_id
            self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._writer.join(_CLOSE_SECONDS)

    def _keep_writing(self, done: object) -> None:
        failing = False
        while True:
            self._wake.wait(RETRY_SECONDS if failing else None)
            self._wake.clear()
            closed, latest = self._closed, self._latest
            try:
                if latest is not done:
                    self._store.write(*latest)
            except OSError as error:
                if not failing:
                    log.warning("cannot save the targets: %s; trying again every minute", error)
                failing = True
            else:
                done, failing = latest, False
            if closed:
                return
