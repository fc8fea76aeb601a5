"""What `eval` and `bench` share: the options that choose trackers, and how they report trouble."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from edgetrack.cli import arguments
from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.formats import INPUTS
from edgetrack.evaluation.peers import PEERS, installed_peers, peer_spec
from edgetrack.pipeline.settings import SettingsError
from edgetrack.pipeline.values import one_of, whole
from edgetrack.system.errors import EdgetrackError
from edgetrack.system.urls import redacted
from edgetrack.tracking.methods import DEFAULT_METHOD, MAX_COMPONENTS, METHODS, MIN_COMPONENTS, PRESETS

Item = TypeVar("Item")


class Parser(arguments.Parser):
    def add_list(self, flag: str, read: Callable[[str], object], metavar: str, help: str) -> None:
        """An option that takes several values, separated by commas or by repeating it."""
        items = typed(lambda text: [read(part.strip()) for part in text.split(",")])
        self.add_argument(flag, type=items, action="extend", default=[], metavar=f"{metavar},...", help=help)

    def add_choices(self, flag: str, choices: tuple[str, ...], help: str) -> None:
        self.add_list(flag, one_of((*choices, "all")), "NAME", f"{help}. One or more of {', '.join(choices)}, or all")

    def add_trackers(self, default_preset: str, default_input: str) -> None:
        self.add_choices("--method", METHODS, f"methods to run (default: {DEFAULT_METHOD})")
        self.add_choices("--preset", PRESETS, f"presets to run each method at (default: {default_preset})")
        self.add_list("--components", whole(MIN_COMPONENTS, MAX_COMPONENTS), "N", "component counts to run as well")
        self.add_choices("--input", INPUTS, f"kinds of frame to give (default: {default_input})")
        self.add_choices("--peers", PEERS, "OpenCV's trackers to run beside them; all means those installed")
        self.add_argument("--nano-models", type=Path, metavar="FOLDER", help="where NanoTrack's two .onnx files are")

    def run(self, command: Callable[[argparse.Namespace], int], argv: list[str] | None) -> int:
        try:
            return command(self.parse_args(argv))
        except BrokenPipeError:
            raise
        except (EdgetrackError, OSError) as error:
            note(f"{self.prog}: {redacted(str(error))}")
            return 2 if isinstance(error, SettingsError) else 1


def typed(read: Callable[[str], Item]) -> Callable[[str], Item]:
    """A reader as an argparse type, which keeps the reader's own message."""

    def parse(text: str) -> Item:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def chosen(names: Sequence[str], choices: Sequence[str], default: Sequence[str] = ()) -> list[str]:
    return list(choices if "all" in names else dict.fromkeys(names or default))


def chosen_peers(options: argparse.Namespace, default: Sequence[str] = ()) -> list[TrackerSpec]:
    """A peer asked for by name must run; any other is left out with a note."""
    names = chosen(options.peers, PEERS, default)
    if options.peers and "all" not in options.peers:
        return [peer_spec(name, options.nano_models) for name in names]
    return installed_peers(names, options.nano_models, note)


def note(message: str) -> None:
    print(message, file=sys.stderr)


def progress(message: str) -> None:
    if sys.stderr.isatty():
        note(message)
