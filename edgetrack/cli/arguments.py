"""The tracking command's flags, built from the definition of the settings."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

import edgetrack
from edgetrack.cli.config import combine
from edgetrack.pipeline import values
from edgetrack.pipeline.settings import DEFINITIONS, PICK_KEYS, Settings, SettingsError, flag
from edgetrack.sources.stream import is_live

SUBCOMMANDS = {
    "ctl": ("ctl", "see and change the targets of a running edgetrack"),
    "listen": ("listen", "print the datagrams that arrive, and count the gaps"),
    "plot": ("plot", "draw the paths in a table"),
    "doctor": ("doctor", "check this board and its camera"),
    "eval": ("evaluate", "score trackers on labelled clips"),
    "bench": ("bench", "time each stage on this machine"),
}
_USAGE = """edgetrack (--camera [N] | --replay PATH | --demo | --config FILE) [options]
       edgetrack COMMAND [--help]"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}; see {self.prog} --help")


def build_parser() -> Parser:
    parser = Parser(
        prog="edgetrack",
        usage=_USAGE,
        description="Follow an object in a camera's view or in a clip, and stream its box over UDP.",
        epilog="commands:\n" + "\n".join(f"  {name:8}{text}" for name, (_, text) in SUBCOMMANDS.items()),
        # Adding a flag makes a formatter, and one without a width loads three compression libraries through shutil.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"edgetrack {edgetrack.__version__}")
    parser.add_argument("--config", type=Path, metavar="FILE", help="read settings from a TOML file; flags win")
    parser.add_argument("--check", action="store_true", help="check the flags and the settings file, and exit")
    titles = dict.fromkeys(definition.group for definition in DEFINITIONS.values())
    groups = {title: parser.add_argument_group(title) for title in titles}
    for key, definition in DEFINITIONS.items():
        form: dict[str, Any] = {"metavar": definition.metavar}
        if key == "demo":
            form = {"action": "store_true"}
        elif definition.read is values.switch:
            form = {"action": argparse.BooleanOptionalAction}
        elif key in ("udp", *PICK_KEYS):
            form["action"] = "append"
        elif key == "camera":
            form |= {"nargs": "?", "const": 0}
        groups[definition.group].add_argument(flag(key), default=argparse.SUPPRESS, help=definition.help, **form)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    return parser


def parse(argv: list[str]) -> tuple[Settings, bool]:
    """Return the settings, and whether they are only to be checked."""
    known, unknown = build_parser().parse_known_args(shield_negative_boxes(argv))
    if unknown:
        choices = [*map(flag, [*DEFINITIONS, "config", "check", "help", "version"]), *SUBCOMMANDS]
        raise SettingsError(f"unknown argument {unknown[0]!r}{_hint(unknown[0], choices)}")
    flags = vars(known)
    file, check = flags.pop("config"), flags.pop("check")
    return combine(flags, file), check


def _hint(word: str, choices: list[str]) -> str:
    if word in SUBCOMMANDS:
        return "; a command must come first"
    if is_live(word):
        return "; did you mean --replay?"
    if re.fullmatch(r"[\d.,]+", word):
        return "; write a box without spaces, as in --box 10,20,30,40"
    return "; did you mean --replay?" if "." in word and word[0] != "-" else values.suggestion(word, choices)


def shield_negative_boxes(argv: list[str]) -> list[str]:
    """argparse would take the box -5,10,40,40 for a flag, but not with a space in front."""
    return [f" {word}" if re.match(r"-[\d.]+,", word) else word for word in argv]
