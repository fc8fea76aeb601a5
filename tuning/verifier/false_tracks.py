"""Collect what the tracker itself mistakes for the target. These are the hardest negatives."""

import dataclasses
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edgetrack import YUV420
from edgetrack.evaluation.scores import overlaps
from edgetrack.tracking.methods import fields, preset_components
from edgetrack.tracking.methods.parameters import DEFAULTS
from tuning.frame_cache import CachedClip
from tuning.verifier.crops import Box, centred

_RUNS, _FRAMES_SEEN, _FRAMES_HIDDEN = 12, 6, 14
_EAGER = dataclasses.replace(DEFAULTS, lost_below=-2, nearby_from=-1, anywhere_from=0, confirm_time=0)


def _without_target(frame: YUV420, label: Box) -> YUV420:
    planes = []
    for plane, scale in zip(frame, (1, 2, 2), strict=True):
        left, top, right, bottom = (np.r_[label[:2], label[:2] + label[2:]] / scale).clip(0).astype(int)
        planes.append(plane.copy())
        planes[-1][top : bottom + 1, left : right + 1] = 128
    return YUV420(*planes)


def false_tracks(clip: CachedClip, weights: Path, random: Generator) -> dict[int, list[Box]]:
    """By frame number. The target is painted out after a few frames, from a tracker that is quick to believe."""
    labels, found = clip.clip.labels, {}
    visible = np.flatnonzero(~np.isnan(labels[:, 0]))
    for _ in range(_RUNS + len(visible) // 15):
        numbers = visible[random.integers(max(len(visible) - _FRAMES_SEEN - _FRAMES_HIDDEN, 1)) :]
        engine = fields.new_engine("fields", preset_components("fields", "balanced"), 0, _EAGER, weights)
        engine.start(clip.frames[numbers[0]], tuple(labels[numbers[0]]))
        for position, n in enumerate(numbers[1 : _FRAMES_SEEN + _FRAMES_HIDDEN], 1):
            frame = clip.frames[n] if position < _FRAMES_SEEN else _without_target(clip.frames[n], labels[n])
            box, lost, _, _ = engine.step(frame, 100_000)
            if not lost and overlaps(np.array([box]), labels[n : n + 1])[0] < 0.03 and random.random() < 0.5:
                found.setdefault(n, []).append(centred(np.array(box)))
    return found
