"""Every change to the set of targets, as plain data. The same frames and commands give the same boxes."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from edgetrack.system.ranges import Range
from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Box

MAX_TARGETS = 8
MAX_ID = 2**16 - 1
IDS = Range(1, MAX_ID)
MAX_VIA = 64
MAX_LABEL_LENGTH = 100
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
MAX_FRAME_GAP_SECONDS = 0.3
"""Across a longer gap between the frames that a command names, the object is re-detected instead of tracked."""

Origin: TypeAlias = Literal[
    "api", "mavlink", "settings", "restart", "acquire", "motion", "detector", "expiry", "merge", "room"
]
"""Who gave a command. "acquire" is `--acquire center`, and the last three are the life cycle's reasons for a drop."""


class Identity(NamedTuple):
    origin: Literal["person", "mavlink", "center", "motion", "detector"] = "person"
    """Who picked the target. "mavlink" is a person at a ground station."""
    label: str | None = None

    @property
    def may_expire(self) -> bool:
        return self.origin in ("motion", "detector")


class Command(NamedTuple):
    """A "correct" is applied before its frame is tracked, and any other kind after."""

    kind: Literal["add", "load", "drop", "correct"]
    id: int | None = None
    """None means a new id, or for a drop, every target. Adding or loading under an id in use replaces that target."""
    box: Box | None = None
    frame: int | None = None
    """The number of the earlier frame that `box` was drawn on. None is the frame that the command is applied with."""
    via: tuple[int, ...] = ()
    """The frames after `frame` through which the object is followed to the present."""
    target: bytes | None = None
    """What to load, from `Target.to_bytes`."""
    origin: Origin = "api"
    point: Point | None = None
    """In place of `box`, for an add."""
    label: str | None = None
    time: float | None = None
    """That of the frame that a correction's box is in."""

    @property
    def identity(self) -> Identity:
        """That of the target which this starts."""
        if self.origin in ("mavlink", "motion", "detector"):
            return Identity(self.origin, self.label)
        return Identity("center" if self.origin == "acquire" else "person", self.label)

    @property
    def is_a_persons(self) -> bool:
        """A restart is not: it only takes up an earlier pick."""
        return self.origin in ("api", "mavlink", "settings")

    def naming(self, frames: Sequence[int]) -> "Command":
        return self._replace(frame=frames[0], via=tuple(frames[1:])) if frames else self

    @property
    def named_frames(self) -> tuple[int, ...]:
        return () if self.frame is None else (self.frame, *self.via)


def checked_label(label: object) -> str | None:
    """Spaces and line ends around it, as from a file of class names, are taken off."""
    if label is None:
        return None
    if not isinstance(label, str) or len(label) > MAX_LABEL_LENGTH or _CONTROL.search(label.strip()):
        raise ValueError(
            f"a label must be one line of text, of at most {MAX_LABEL_LENGTH} characters; got {label!r:.100}"
        )
    return label.strip() or None


class CommandError(ValueError):
    """A well-formed command cannot be applied in the present state. Nothing has changed."""


class UnknownTargetError(CommandError):
    pass
