"""Readers for the values of settings. Each takes a flag's text or a TOML value, and raises ValueError if it is bad."""

import math
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn, TypeAlias

from edgetrack.sources import camera_setup
from edgetrack.sources.stream import is_live
from edgetrack.system.ranges import Range
from edgetrack.system.urls import redacted
from edgetrack.tracking.boxes import Point, picked_box
from edgetrack.tracking.frames import MAX_FRAME_SIDE, Box

Reader: TypeAlias = Callable[[object], object]

MAX_DESTINATIONS = 32
PORTS = Range(1, 65535)
_COMMAS_OR_SPACES = r"\s*,\s*|\s+"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of an error message that names the nearest choice."""
    import difflib

    nearest = difflib.get_close_matches(str(word).lower()[:100], list(choices), n=1, cutoff=0)
    return f"; did you mean {nearest[0]}?"


def _refuse(accepted: str, value: object, hint: str = "") -> NoReturn:
    shown = str(value).lower() if isinstance(value, bool) else f"{redacted(repr(value)):.100}"
    raise ValueError(f"must be {accepted}, not {shown}{hint}")


def _as_float(value: object) -> float:
    """NaN for whatever is not a number, so that it fails every range check."""
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        _refuse("true or false, without quotes", value)
    return value


def whole(lowest: float, highest: float) -> Callable[[object], int]:
    limits = Range(lowest, highest)

    def read(value: object) -> int:
        accepted = f"a whole number from {limits}"
        try:
            number = int(str(value))
        except ValueError:
            _refuse(accepted, value)
        if not limits.includes(number):
            _refuse(accepted, number, f"; the nearest is {limits.nearest(number)}")
        return number

    return read


def real(lowest: float, highest: float) -> Callable[[object], float]:
    limits = Range(lowest, highest)

    def read(value: object) -> float:
        number = _as_float(value)
        if not limits.includes(number):
            hint = "" if math.isnan(number) else f"; the nearest is {limits.nearest(number):g}"
            _refuse(f"a number from {limits}", value, hint)
        return number

    return read


def or_word(word: str, meaning: object, other: Reader) -> Reader:
    """Accept one word beside the values that `other` reads."""

    def read(value: object) -> object:
        try:
            return meaning if value == word else other(value)
        except ValueError as error:
            raise ValueError(str(error).replace("must be", f"must be {word} or", 1)) from None

    return read


def one_of(choices: tuple[str, ...]) -> Reader:
    def read(value: object) -> object:
        if value not in choices:
            _refuse(f"one of {', '.join(choices)}", value, suggestion(value, choices))
        return value

    return read


def path(value: object) -> Path:
    if not isinstance(value, str) or not value:
        _refuse("the name of a file or folder", value)
    if re.search(r"[\0-\x1f]", value):
        _refuse("a name without control characters", value, "; in a settings file, write / between folders")
    return Path(os.path.expanduser(value))


def footage(value: object) -> Path | str:
    """The address of a stream or a USB camera stays text."""
    return value if isinstance(value, str) and is_live(value) else path(value)


def camera(value: object) -> int:
    if is_live(str(value)):  # Not quoted, as a URL may hold a password.
        raise ValueError("takes the number of a Raspberry Pi camera: give a USB camera or a URL to --replay")
    return whole(*camera_setup.NUMBERS)(value)


def table_path(value: object) -> Path:
    if (file := path(value)).suffix.lower() in (".mp4", ".mov", ".mkv", ".avi", ".webm"):
        _refuse("the name of a table, such as track.csv", value, "; did you mean --video?")
    return file


def byte_count(value: object) -> int:
    written = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([MG])B?", str(value).upper())
    count = round(float(written[1]) * {"M": 1e6, "G": 1e9}[written[2]]) if written else 0
    if count < 1e6:
        _refuse("a size with its unit, such as 500MB or 2GB, and at least 1MB", value)
    return count


def _numbers(value: object, separator: str) -> list[float]:
    parts = value if isinstance(value, list) else re.split(separator, str(value).strip("[]() \t\r\n"))
    return [_as_float(part) for part in parts]


def size(value: object) -> tuple[int, int]:
    sides = _numbers(value, "[xX,]")
    if not camera_setup.is_valid_size(sides):
        _refuse(f"a width and a height such as 640x480, each even and from {camera_setup.SIDES}", value)
    return int(sides[0]), int(sides[1])


def box(value: object) -> Box:
    numbers = _numbers(value, _COMMAS_OR_SPACES)
    if len(numbers) != 4 or any(map(math.isnan, numbers)):
        hint = "; did you mean acquire center?" if str(value).startswith("cent") else ""
        _refuse("four numbers X,Y,W,H", value, "; for a point, use --point" if len(numbers) == 2 else hint)
    try:
        return picked_box(numbers)
    except ValueError as error:
        raise ValueError(str(error).removeprefix("a box ")) from None


def point(value: object) -> Point:
    numbers = _numbers(value, _COMMAS_OR_SPACES)
    if len(numbers) != 2 or not all(0 <= number <= MAX_FRAME_SIDE for number in numbers):
        _refuse("two numbers X,Y, in pixels from the top left", value)
    return numbers[0], numbers[1]


def box_or_point(value: object) -> Box | Point:
    return point(value) if len(_numbers(value, _COMMAS_OR_SPACES)) == 2 else box(value)


def boxes(value: object) -> tuple[Box, ...]:
    return tuple(map(box, _each_pick(value)))


def points(value: object) -> tuple[Point, ...]:
    return tuple(map(point, _each_pick(value)))


def _each_pick(value: object) -> list[object]:
    """There may be one, a list of them, or none."""
    if value in ("none", ["none"]):
        return []
    return value if isinstance(value, list) and not any(isinstance(part, int | float) for part in value) else [value]


def paths(value: object) -> tuple[Path, ...]:
    return tuple(map(path, value if isinstance(value, list) else [value]))


def acquirer(value: object) -> object:
    choice = one_of(("center", "motion", "none"))("center" if value == "centre" else value)
    return None if choice == "none" else choice


def web_address(value: object) -> tuple[str, int]:
    return ("127.0.0.1", whole(*PORTS)(value)) if str(value).isdecimal() else address(value)


def address(value: object) -> tuple[str, int]:
    host, _, port = str(value).strip().rpartition(":")
    is_ipv6 = re.fullmatch(r"\[[0-9a-fA-F.]*:[0-9a-fA-F:.]+(%[\w.-]+)?\]", host)
    if not (is_ipv6 or _is_name_or_ipv4(host)) or not re.fullmatch("[0-9]{1,5}", port) or not PORTS.includes(int(port)):
        _refuse(f"HOST:PORT with a port from {PORTS}, such as 192.168.1.20:5005 or [::1]:5005", value)
    return host.strip("[]"), int(port)


def stream_address(value: object) -> tuple[str, str, int]:
    scheme, _, rest = str(value).strip().partition("://")
    if scheme.lower() not in ("udp", "rtp"):
        _refuse("udp:// or rtp:// and then HOST:PORT", value)
    return scheme.lower(), *address(rest)


def mavlink_address(value: object) -> str:
    """Only those of pymavlink's spellings that are links. It would also read a log, or run a program."""
    text = str(value).strip()
    if serial := re.fullmatch(r"(/[^,:\s]+)(,[1-9][0-9]{2,6})?", text):
        if os.path.isfile(serial[1]) or re.search(r"\.(bin|px4log|log)$", serial[1], re.IGNORECASE):
            _refuse("a serial port and not a file", value)
        return text
    network = re.fullmatch(r"(?:(udpin|udpout|udpbcast|udp|tcpin|tcp):)?([^:]+):([0-9]{1,5})", text)
    if not (network and _is_name_or_ipv4(network[2]) and PORTS.includes(int(network[3]))):
        _refuse(
            "a link such as udpout:127.0.0.1:14550, udpin:0.0.0.0:14555, tcp:HOST:5760 or /dev/serial0,921600", value
        )
    return f"{network[1] or 'udp'}:{network[2]}:{network[3]}"


def _is_name_or_ipv4(host: str) -> bool:
    labels = host.removesuffix(".").split(".")
    if all(label.isdecimal() for label in labels):  # The resolver would read 192.168.20 as 192.168.0.20.
        return len(labels) == 4 and all(re.fullmatch("0|[1-9][0-9]{0,2}", n) and int(n) < 256 for n in labels)
    return len(host) < 255 and all(re.fullmatch(r"[\w-]{1,63}", label, re.ASCII) for label in labels)


def addresses(value: object) -> tuple[tuple[str, int], ...]:
    listed = value if isinstance(value, list) else [value]
    if len(listed) > MAX_DESTINATIONS:
        _refuse(f"at most {MAX_DESTINATIONS} destinations", len(listed))
    return tuple(dict.fromkeys(map(address, listed)))
