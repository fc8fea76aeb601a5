"""The ways to play a clip. A gain that holds across all of them is less likely to be luck."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgetrack.evaluation.clips import LabelledClip
from edgetrack.evaluation.label_files import Boxes, labelled, out_of_sight
from edgetrack.tracking.frames import Box, Pixels

VARIATIONS = ("plain", "mid", "backwards", "mirrored", "skip", "offset", "point", "detector", "wild")

_SKIP_STRIDE = 2
_OFFSET = 0.1
_WILD_SHARES = {"detector": 0.0, "wild": 0.1}


class Plan(NamedTuple):
    """One pass over a clip. A position counts the frames played, from 0 where the tracker starts."""

    variation: str
    order: NDArray[np.intp]
    """The clip's frame number at each position."""
    labels: Boxes
    """The true box at each position."""
    absent: NDArray[np.bool_]
    """Whether the target is out of sight at each position. Where it is not and there is no label, nothing is known."""
    first_box: Box
    alter: Callable[[int, Pixels], Pixels] = lambda position, frame: frame
    """Gives the frame to show at a position, leaving the clip's own frame as it was."""
    stride: int = 1
    """How many of the clip's frame intervals pass between two positions."""
    wild_share: float | None = None
    """With one, a simulated detector corrects the tracker, and this share of its boxes is anywhere."""


def plan_variation(variation: str, clip: LabelledClip, width: int) -> Plan | None:
    """None where the variation leaves no labelled frame to start from."""
    order = np.arange(len(clip.labels))
    if variation == "mid":
        order = order[len(order) // 2 :]
    elif variation == "backwards":
        order = order[::-1]
    starts = labelled(clip.labels[order])
    if not len(starts):
        return None
    stride = _SKIP_STRIDE if variation == "skip" else 1
    order = order[starts[0] :: stride]
    labels = clip.labels[order]
    if variation == "mirrored":
        labels[:, 0] = width - labels[:, 0] - labels[:, 2]
    x, y, w, h = labels[0].tolist()
    if variation == "offset":
        # The diagonal differs from clip to clip, but never from run to run.
        bits = zlib.crc32(clip.name.encode(errors="replace"))
        x += w * (_OFFSET if bits & 1 else -_OFFSET)
        y += h * (_OFFSET if bits & 2 else -_OFFSET)
    plan = Plan(
        variation,
        order,
        labels,
        out_of_sight(clip.labels)[order],
        (x, y, w, h),
        stride=stride,
        wild_share=_WILD_SHARES.get(variation),
    )
    return plan._replace(alter=_mirror) if variation == "mirrored" else plan


def _mirror(position: int, frame: Pixels) -> Pixels:
    return np.take(frame, np.arange(frame.shape[1])[::-1], axis=1)
