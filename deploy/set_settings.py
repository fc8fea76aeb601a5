"""Print a settings file with some keys replaced, keeping its comments. Used by install.sh."""

import argparse
import json
import sys
import tomllib
from pathlib import Path


def with_setting(text: str, key: str, value: str | list[str]) -> str:
    """Return the TOML text with one top-level key set, and nothing else changed."""
    present = tomllib.loads(text)
    wanted = present | {key: value}
    padding = " \t\"'" if key in present else "#"  # A new key takes the place of its commented example.
    assignment = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    lines = text.split("\n")
    # The old value may span lines, so let the parser say which lines to replace.
    for start, line in enumerate(lines):
        if line.partition("=")[0].strip().strip(padding) != key:
            continue
        for end in range(start + 1, len(lines) + 1):
            edited = "\n".join([*lines[:start], assignment, *lines[end:]])
            if _parses_as(edited, wanted):
                return edited
    edited = f"{assignment}\n{text}"
    if not _parses_as(edited, wanted):
        raise ValueError(f"cannot set {key} to {value!r}; edit the file by hand")
    return edited


def _parses_as(text: str, wanted: dict[str, object]) -> bool:
    try:
        return tomllib.loads(text) == wanted
    except tomllib.TOMLDecodeError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--box", action="append")
    parser.add_argument("--acquire")
    parser.add_argument("--web")
    parser.add_argument("--mavlink")
    parser.add_argument("--udp", action="append")
    changes = vars(parser.parse_args())
    file = changes.pop("file")
    try:
        text = file.read_text(encoding="utf-8-sig")
        for key, value in changes.items():
            if value is not None:
                text = with_setting(text, key, value)
    except (OSError, ValueError) as error:
        sys.exit(f"{file}: {error}")
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    main()
