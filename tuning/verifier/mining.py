"""Collect the tracker's own mistakes: what it takes for the target, and how its box drifts."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edgetrack import YUV420
from edgetrack.evaluation.scores import overlaps
from edgetrack.tracking.methods import Engine, fields, preset_components
from edgetrack.tracking.methods.parameters import DEFAULTS, Parameters
from tuning.frame_cache import CachedClip
from tuning.verifier.crops import Box, centred
from tuning.verifier.examples import Material, Run

_RUNS, _FRAMES_SEEN, _FRAMES_HIDDEN = 12, 6, 14
_EAGER = dataclasses.replace(DEFAULTS, lost_below=-2, nearby_from=-1, anywhere_from=0, confirm_time=0)
_GULLIBLE = dataclasses.replace(_EAGER, lost_below=0, nearby_from=1, anywhere_from=1, certain_from=1)
_UNCORRECTED = dataclasses.replace(DEFAULTS, correct_from=100, lost_below=-100, learn_from=-100)
_VISITS, _FRAMES_VISITED = 150, 8
_DRIFTING_RUNS, _LONGEST_RUN, _LEAST_OVERLAP = 24, 150, 0.25
_INTERVAL = 100_000  # microseconds


def add_mistakes(material: Material, materials: list[Material], weights: Path, random: Generator) -> None:
    clip = material.clip
    for number, boxes in _false_tracks(clip, weights, random).items():
        material.distractors.setdefault(number, []).extend(boxes * 3)
    # Two clips of one length may be the same footage, with another target labelled.
    others = [other.clip for other in materials if len(other.clip.frames) != len(clip.frames)]
    if others:
        material.look_alikes.extend(_false_finds(material, others, weights, random))
    material.runs.extend(_drifting_runs(material, weights, random))


def _started(clip: CachedClip, number: int, parameters: Parameters, weights: Path) -> Engine:
    engine = fields.new_engine("fields", preset_components("fields", "balanced"), 0, parameters, weights)
    engine.start(clip.frames[number], tuple(clip.clip.labels[number]))
    return engine


def _without_target(frame: YUV420, label: Box) -> YUV420:
    planes = []
    for plane, scale in zip(frame, (1, 2, 2), strict=True):
        left, top, right, bottom = (np.r_[label[:2], label[:2] + label[2:]] / scale).clip(0).astype(int)
        planes.append(plane.copy())
        planes[-1][top : bottom + 1, left : right + 1] = 128
    return YUV420(*planes)


def _false_tracks(clip: CachedClip, weights: Path, random: Generator) -> dict[int, list[Box]]:
    """By frame number. The target is painted out after a few frames, from a tracker that is quick to believe."""
    labels, found = clip.clip.labels, {}
    visible = np.flatnonzero(~np.isnan(labels[:, 0]))
    for _ in range(_RUNS + len(visible) // 15):
        numbers = visible[random.integers(max(len(visible) - _FRAMES_SEEN - _FRAMES_HIDDEN, 1)) :]
        engine = _started(clip, numbers[0], _EAGER, weights)
        for position, n in enumerate(numbers[1 : _FRAMES_SEEN + _FRAMES_HIDDEN], 1):
            frame = clip.frames[n] if position < _FRAMES_SEEN else _without_target(clip.frames[n], labels[n])
            box, lost, _, _ = engine.step(frame, _INTERVAL)
            if not lost and overlaps(np.array([box]), labels[n : n + 1])[0] < 0.03 and random.random() < 0.5:
                found.setdefault(n, []).append(centred(np.array(box)))
    return found


def _false_finds(
    material: Material, others: list[CachedClip], weights: Path, random: Generator
) -> Iterator[tuple[YUV420, Box]]:
    """What the search of a whole frame takes for the target in other clips. Their own targets may be the same thing."""
    for _ in range(_VISITS):
        engine = _started(material.clip, random.choice(material.visible), _GULLIBLE, weights)
        other = others[random.integers(len(others))]
        n = random.integers(len(other.frames))
        for _ in range(_FRAMES_VISITED):
            box, lost, _, _ = engine.step(other.frames[n], _INTERVAL)
            if not lost:
                if not overlaps(np.array([box]), other.clip.labels[n : n + 1])[0] > 0.3:
                    yield other.frames[n], centred(np.array(box))
                break


def _drifting_runs(material: Material, weights: Path, random: Generator) -> Iterator[Run]:
    """Half are without the verifier's corrections, so that the box settles on a part or swells as the filter's does."""
    clip, labels = material.clip, material.clip.clip.labels
    for turn in range(_DRIFTING_RUNS):
        order = material.visible[:: random.choice([1, -1]) * random.choice([1, 1, 2])]
        order = order[random.integers(max(len(order) - 20, 1)) :][:_LONGEST_RUN]
        engine = _started(clip, order[0], _UNCORRECTED if turn % 2 else DEFAULTS, weights)
        intervals = np.rint(abs(np.diff(clip.times[order])) * 1e6).astype(int).clip(1)
        followed = [engine.step(clip.frames[n], interval)[0] for n, interval in zip(order[1:], intervals, strict=True)]
        boxes = np.array([labels[order[0]], *followed])
        near = overlaps(boxes, labels[order]) >= _LEAST_OVERLAP
        yield Run(order[near], centred(boxes[near]))
