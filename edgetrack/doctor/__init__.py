"""Checks of a real board and its camera. Each yields findings, and a finding that is not fine says what to do."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL", "skip"]
    topic: str
    seen: str
    fix: str = ""
