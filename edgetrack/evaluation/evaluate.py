"""Score trackers on a set of clips, one clip at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.clips import LabelledClip, SkipClip
from edgetrack.evaluation.pictures import PictureFolders
from edgetrack.evaluation.playback import play_clip
from edgetrack.evaluation.results import RunResult, results_of
from edgetrack.sources.base import SourceError


class Listener(NamedTuple):
    """What to call as each clip starts, when a peer fails, and when a clip cannot be played."""

    progress: Callable[[str], None]
    warn: Callable[[str], None]
    skip: SkipClip


def evaluate_clips(
    clips: Sequence[LabelledClip],
    specs: Sequence[TrackerSpec],
    variations: Sequence[str],
    kinds: Sequence[str],
    pictures: PictureFolders,
    listener: Listener,
) -> list[RunResult]:
    """One result for each clip, variation, kind of input and tracker."""
    results: list[RunResult] = []
    for number, clip in enumerate(clips, 1):
        listener.progress(f"{number}/{len(clips)} {clip.name}")
        try:
            playbacks = play_clip(clip, specs, variations, kinds, contact_sheets=bool(pictures.contact_sheets))
        except (EvaluationError, SourceError) as error:
            listener.skip(clip.name, error)
            continue
        results += results_of(clip.name, playbacks)
        for playback in playbacks:
            variation = playback.plan.variation
            for run in playback.runs:
                if run.failure:
                    listener.warn(f"{run.spec.name} counts as lost on {clip.name} ({variation}): {run.failure}")
            pictures.save_clip(clip.name, playback, kinds)
    return results
