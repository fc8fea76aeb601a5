"""Find the labelled clips in a folder: the user's own, or a public data set's."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.datasets import ImageFolder, check_not_withheld, read_target, targets_in
from edgetrack.evaluation.label_files import Boxes, read_labels
from edgetrack.sources.base import SourceError
from edgetrack.sources.images import in_natural_order

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".h264", ".mjpeg", ".y4m")
LABEL_SUFFIXES = (".txt", ".csv", ".tsv")

_MAX_DEPTH = 3  # LaSOT's sequences are two folders down, and unpacking an archive often adds one.
_NAMES_SHOWN = 40


class LabelledClip(NamedTuple):
    name: str
    footage: Path | ImageFolder
    """A video file, or images."""
    label_file: Path
    labels: Boxes


class _Found(NamedTuple):
    name: str
    place: Path
    read: Callable[[], LabelledClip]


SkipClip: TypeAlias = Callable[[str, Exception], None]


def find_clips(folder: Path, names: Sequence[str] = (), leave_out: SkipClip | None = None) -> list[LabelledClip]:
    """Every clip in the folder, or only those in `names`. A faulty one goes to `leave_out`, or else raises."""
    if not folder.is_dir():
        raise EvaluationError(f"{folder} is not a folder", "give the folder that holds the clips and their labels")
    found: dict[str, list[_Found]] = {}
    for entry in _search(folder, 0):
        found.setdefault(entry.name, []).append(entry)
    if not found:
        raise EvaluationError(
            f"{folder} holds no clips; each is a video, NAME.mp4, beside its labels, NAME.txt, "
            "or a sequence of OTB, VOT, GOT-10k, LaSOT or MILTrack"
        )
    for name in names or found:
        if name not in found:
            known = ", ".join(list(found)[:_NAMES_SHOWN]) + " and more" * (len(found) > _NAMES_SHOWN)
            raise EvaluationError(f"{folder} has no clip named {name}; it has {known}")
        first, *others = found[name]
        if others:
            raise EvaluationError(f"{first.place} and {others[0].place} are both named {name}", "score them separately")
        check_not_withheld(first.place)

    clips = []
    for name in names or found:
        try:
            clip = found[name][0].read()
            if isinstance(clip.footage, ImageFolder):
                check_count(clip, len(clip.footage.paths()))
            clips.append(clip)
        except (EvaluationError, SourceError, OSError) as error:
            if leave_out is None:
                raise
            leave_out(name, error)
    return clips


def check_count(clip: LabelledClip, frames: int) -> None:
    if frames != len(clip.labels):
        footage = clip.footage.name if isinstance(clip.footage, Path) else clip.footage.describe()
        raise EvaluationError(
            f"{clip.label_file} has {len(clip.labels)} labels but {footage} has {frames} frames",
            "give one line per frame, with nan for a frame that has no label",
        )


def _search(folder: Path, depth: int) -> Iterator[_Found]:
    if targets := targets_in(folder):
        for name, label_file in targets.items():
            yield _Found(name, folder, partial(_published_clip, name, label_file))
        return
    if depth == _MAX_DEPTH:
        return
    by_name: dict[str, list[Path]] = {}
    for path in in_natural_order(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "lost+found":  # Only root may look in that one.
            by_name.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
    for name, paths in by_name.items():
        footage = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()]
        label_files = [path for path in paths if path.suffix.lower() in LABEL_SUFFIXES and not path.is_dir()]
        for subfolder in filter(Path.is_dir, paths):
            inside = list(_search(subfolder, depth + 1))
            yield from inside
            if label_files and not inside and not footage:
                footage.append(subfolder)
        # Deeper down, a video is more often a tracker's output than a clip.
        if footage and depth == 0:
            yield _Found(name, footage[0], partial(_own_clip, folder / name, footage, label_files))


def _published_clip(name: str, label_file: Path) -> LabelledClip:
    images, labels = read_target(label_file)
    return LabelledClip(name, images, label_file, labels)


def _own_clip(stem: Path, footage: list[Path], label_files: list[Path]) -> LabelledClip:
    if not label_files:
        raise EvaluationError(f"the clip {stem.name} has no label file: {stem}.txt is missing")
    for paths, kind in ((footage, "video"), (label_files, "label file")):
        if len(paths) > 1:
            raise EvaluationError(f"{paths[0]} and {paths[1].name} could each be the clip's {kind}", "keep one")
    frames = ImageFolder(footage[0]) if footage[0].is_dir() else footage[0]
    return LabelledClip(stem.name, frames, label_files[0], read_labels(label_files[0]))
