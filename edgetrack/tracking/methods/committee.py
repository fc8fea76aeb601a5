"""Several trackers follow one target, and the box is the mean of those that agree.

Their errors differ, so the mean is nearer the truth, and one that strays is outvoted. They learn nothing from each
other, which would make their errors alike.
"""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from edgetrack.tracking.boxes import overlap
from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.keyframes import Keyframe
from edgetrack.tracking.methods import OVERRULES, Engine, Step

_AGREEING_OVERLAP = 0.3
_LEAST_WEIGHT = 0.01  # So that lost members still give a guess.
_LONE_CONFIDENCE, _LONE_MICROSECONDS = 0.7, 1_000_000
"""A track needs two members. One that is this confident may keep it going for this long, but cannot start one."""
_RESTART_CONFIDENCE, _RESTART_MICROSECONDS = 0.8, 2_000_000
"""A member that has been apart from so confident a track for this long is moved to it."""


class Member(Engine, Protocol):
    def blocks(self) -> list[Box]: ...


class _Vote(NamedTuple):
    """A member's `Step`."""

    box: Box
    lost: bool
    confidence: float
    velocity: tuple[float, float]


class Committee:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members = members
        self._time_apart = [0] * len(members)
        self._lone_time_left = 0

    @property
    def memory_bytes(self) -> int:
        return sum(member.memory_bytes for member in self._members)

    def start(self, frame: Frame, box: Box) -> None:
        for member in self._members:
            member.start(frame, box)
        self._lone_time_left = _LONE_MICROSECONDS

    def resume(self, keyframes: Sequence[Frame], box: Box) -> None:
        for member in self._members:
            member.resume(keyframes, box)

    def step(self, frame: Frame, microseconds: int, defer: bool = False) -> Step:
        votes = [_Vote._make(member.step(frame, microseconds, defer)) for member in self._members]
        agreeing = _consensus(votes)
        tracking = [vote for vote in agreeing if not vote.lost]
        best, second, *_ = *sorted((vote.confidence for vote in tracking), reverse=True), 0.0, 0.0
        if len(tracking) > 1:
            self._lone_time_left = _LONE_MICROSECONDS
        else:
            self._lone_time_left = self._lone_time_left - microseconds if best >= _LONE_CONFIDENCE else 0
        x, y, width, height, velocity_x, velocity_y = _mean(tracking or agreeing)
        box = x, y, width, height
        if self._lone_time_left <= 0:
            return box, True, 0.0, (0.0, 0.0)
        confidence = (best + second) / 2
        for index, vote in enumerate(votes):
            self._time_apart[index] = 0 if vote in tracking else self._time_apart[index] + microseconds
            if confidence >= _RESTART_CONFIDENCE and self._time_apart[index] >= _RESTART_MICROSECONDS:
                self._members[index].correct(box, OVERRULES)
                self._time_apart[index] = 0
        return box, False, confidence, (velocity_x, velocity_y)

    def catch_up(self, frame: Frame) -> None:
        for member in self._members:
            member.catch_up(frame)

    def correct(self, box: Box, verdict: int) -> None:
        for member in self._members:
            member.correct(box, verdict)

    def keyframe_pixels(self) -> list[Keyframe]:
        return self._members[0].keyframe_pixels()

    def blocks(self) -> list[Box]:
        return [block for member in self._members for block in member.blocks()]

    def time_stages(self) -> None:
        for member in self._members:
            member.time_stages()

    def stage_seconds(self) -> dict[str, float]:
        each = [member.stage_seconds() for member in self._members]
        return {stage: sum(seconds[stage] for seconds in each) for stage in each[0]}


def _weight(vote: _Vote) -> float:
    return vote.confidence + _LEAST_WEIGHT


def _consensus(votes: list[_Vote]) -> list[_Vote]:
    """The heaviest group of votes that overlap one of them."""
    heaviest: list[_Vote] = []
    for box, *_ in votes:
        group = [vote for vote in votes if overlap(box, vote.box) >= _AGREEING_OVERLAP]
        if len(group) == len(votes):
            return group
        heaviest = max(heaviest, group, key=lambda each: math.fsum(map(_weight, each)))
    return heaviest


def _mean(votes: list[_Vote]) -> list[float]:
    """Of the boxes and velocities. Unlike `sum`, `fsum` rounds alike in every version of Python."""
    weights = [_weight(vote) for vote in votes]
    columns, total = zip(*((*vote.box, *vote.velocity) for vote in votes), strict=True), math.fsum(weights)
    return [math.fsum(map(operator.mul, column, weights)) / total for column in columns]
