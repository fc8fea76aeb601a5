"""Decode a labelled clip once, and play it to every tracker in every way asked for."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import IO

import numpy as np

from edgetrack.acquire import box_around
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.clips import LabelledClip, check_count
from edgetrack.evaluation.contact_sheets import ContactSheet
from edgetrack.evaluation.cover import COVER, plan_cover
from edgetrack.evaluation.datasets import ImageFolder
from edgetrack.evaluation.detector import SimulatedDetector
from edgetrack.evaluation.formats import convert
from edgetrack.evaluation.runs import Run, batch_length, feed_batch, owned_frames
from edgetrack.evaluation.variations import Plan, plan_variation
from edgetrack.sources.base import Source
from edgetrack.sources.clip import Clip
from edgetrack.sources.images import Images
from edgetrack.tracking.boxes import centre_of, checked_box
from edgetrack.tracking.frames import Pixels, frame_size


class Playback:
    """One pass over one clip, as its plan says, and the run of each tracker on it."""

    def __init__(self, plan: Plan, specs: Sequence[TrackerSpec], kinds: Sequence[str], contact_sheet: bool) -> None:
        self.plan = plan
        self.runs = [
            Run(spec, kind, plan.first_box, len(plan.order), _detector(plan, spec)) for kind in kinds for spec in specs
        ]
        self.contact_sheet = ContactSheet(plan) if contact_sheet else None
        self.goes_forward = bool(np.all(np.diff(plan.order) > 0))
        self._position = 0
        self._clock = 0.0

    def play(self, frames: Sequence[Pixels], clip_times: Sequence[float]) -> None:
        """Play the plan's next frames."""
        order = self.plan.order
        if frames and self._position == 0 and self.plan.variation == "point":
            point = np.clip(centre_of(self.plan.first_box), 0, frame_size(frames[0]))
            for run in self.runs:
                run.boxes[:] = box_around(convert(frames[0], run.kind), point)
        shown, times = [], []
        for position, frame in enumerate(frames, self._position):
            if position:
                # The clip's mean frame interval over this step, which keeps time running forward through a jump back.
                now, before = order[position], order[position - 1]
                self._clock += self.plan.stride * float((clip_times[now] - clip_times[before]) / (now - before))
            times.append(self._clock)
            shown.append(self.plan.alter(position, frame))
            if self.contact_sheet:
                self.contact_sheet.offer(position, shown[-1])
        self._position += len(frames)
        if frames:
            feed_batch(self.runs, shown, times)


def play_clip(
    clip: LabelledClip,
    specs: Sequence[TrackerSpec],
    variations: Sequence[str] = ("plain",),
    kinds: Sequence[str] = ("bgr",),
    contact_sheets: bool = False,
) -> list[Playback]:
    """Return a finished playback for each variation that applies to the clip."""
    with closing(open_footage(clip)) as source, tempfile.TemporaryFile() as spool:
        frames = _counted(owned_frames(source), clip)
        first = next(frames)
        shape, length = first[0].shape, batch_length(first[0])
        playbacks = [Playback(p, specs, kinds, contact_sheets) for p in _plans(clip, variations, frame_size(first[0]))]
        # A plan that goes back reads its frames from a temporary file afterwards.
        spooled = max((s.plan.order.max() + 1 for s in playbacks if not s.goes_forward), default=0)

        times: list[float] = []
        frames = itertools.chain([first], frames)
        while batch := list(itertools.islice(frames, length)):
            start = len(times)
            times += [time for _, time in batch]
            spool.writelines(frame.data for frame, _ in batch[: max(spooled - start, 0)])
            for playback in playbacks:
                if playback.goes_forward:
                    low, high = np.searchsorted(playback.plan.order, (start, len(times)))
                    playback.play([batch[number - start][0] for number in playback.plan.order[low:high]], times)
            batch.clear()

        for playback in playbacks:
            if not playback.goes_forward:
                for start in range(0, len(playback.plan.order), length):
                    playback.play([_read(spool, n, shape) for n in playback.plan.order[start : start + length]], times)
            for run in playback.runs:
                run.adapter = None
    return playbacks


def _detector(plan: Plan, spec: TrackerSpec) -> SimulatedDetector | None:
    return None if plan.wild_share is None else SimulatedDetector(plan.labels, plan.wild_share, spec.seed)


def open_footage(clip: LabelledClip) -> Source:
    footage = clip.footage
    return Images(footage.paths(), footage.rate) if isinstance(footage, ImageFolder) else Clip(footage, bgr=True)


def _plans(clip: LabelledClip, variations: Sequence[str], size: tuple[int, int]) -> Iterator[Plan]:
    for variation in variations:
        plan = plan_cover(clip.labels, size) if variation == COVER else plan_variation(variation, clip, size[0])
        if plan is not None:
            try:
                checked_box(plan.first_box, size)
            except ValueError as error:
                raise EvaluationError(f"{clip.label_file}: cannot start at frame {plan.order[0]}: {error}") from None
            yield plan


def _counted(frames: Iterator[tuple[Pixels, float]], clip: LabelledClip) -> Iterator[tuple[Pixels, float]]:
    """The frames, checked against the labels. Only decoding counts them: a container's own count can be wrong."""
    count = 0
    for count, item in enumerate(frames, 1):
        if count <= len(clip.labels):
            yield item
    check_count(clip, count)


def _read(spool: IO[bytes], number: int, shape: tuple[int, ...]) -> Pixels:
    size = int(np.prod(shape))
    spool.seek(int(number) * size)
    return np.frombuffer(spool.read(size), np.uint8).reshape(shape).copy()
