"""The folders of OTB, VOT, GOT-10k, LaSOT and MILTrack, read as their own toolkits read them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.label_files import Boxes, labelled, read_labels, read_text
from edgetrack.sources.footage import DEFAULT_RATE
from edgetrack.sources.images import list_images

_LABEL_FILE = re.compile(r"groundtruth\.txt|groundtruth_rect(?P<target>\.\d+)?\.txt|[^.].*_gt\.txt")
_IMAGE_FOLDERS = ("img", "imgs", "color")
_LASOT_FLAGS = ("full_occlusion.txt", "out_of_view.txt")
# Each file of per-frame flags, and the value in it that marks the target as unseen.
_UNSEEN = {"absence.label": 1, "cover.label": 0} | dict.fromkeys(_LASOT_FLAGS, 1)
_RATE_FILES = ("sequence", "meta_info.ini")
_RATE = re.compile(r"^(?:anno_)?fps *[=:] *([1-9]\d{0,3}(?:\.\d+)?)", re.MULTILINE)
# The first and last image of the sequences whose labels cover only a part. No file in their folders says so.
_PARTLY_LABELLED = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
    "monkey-17": (1, 2260),
}


class ImageFolder(NamedTuple):
    """It holds no list of files, which for the whole of LaSOT would fill the memory."""

    folder: Path
    numbers: range | None = None
    """The images to play, by the number that ends their names. None for all."""
    rate: float = DEFAULT_RATE

    def paths(self) -> list[Path]:
        images = list_images(self.folder)
        return images if self.numbers is None else [path for path in images if _number(path) in self.numbers]

    def describe(self) -> str:
        return f"{self.folder}" + (f" (images {self.numbers[0]} to {self.numbers[-1]})" if self.numbers else "")


def targets_in(folder: Path) -> dict[str, Path]:
    """The name and label file of each target in a sequence's folder. Empty for any other folder."""
    names = os.listdir(folder)
    files = [match for match in map(_LABEL_FILE.fullmatch, sorted(names)) if match]
    files = [match for match in files if "imgs" in names or not match[0].endswith("_gt.txt")]
    # OTB's Human4 has an empty file for its first target.
    files = [match for match in files if not match["target"] or (folder / match[0]).stat().st_size > 2] or files
    if len(files) == 1:
        return {_name(folder): folder / files[0][0]}
    return {_name(folder) + (match["target"] or f".{Path(match[0]).stem}"): folder / match[0] for match in files}


def check_not_withheld(sequence: Path) -> None:
    if _name(sequence).startswith("GOT-10k_Test_"):
        raise EvaluationError(
            f"{sequence} cannot be scored: GOT-10k's test set labels only each first frame; give its val folder"
        )


def read_target(label_file: Path) -> tuple[ImageFolder, Boxes]:
    """The frames that the labels belong to, and the labels, from 0,0 and NaN where the target is unseen."""
    sequence = label_file.parent
    labels = read_labels(label_file, published=True)
    is_lasot = any((sequence / name).exists() for name in _LASOT_FLAGS)
    numbers = None
    if label_file.name.endswith("_gt.txt"):
        numbers = _miltrack_numbers(label_file.with_name(label_file.name.removesuffix("gt.txt") + "frames.txt"))
    elif is_lasot or label_file.name.startswith("groundtruth_rect"):
        labels[:, :2] -= 1  # Both sets were labelled for MATLAB, which counts from 1.
        first, last = _PARTLY_LABELLED.get(_name(sequence).lower(), (1, 0))
        if len(labels) == last - first + 1:
            numbers = range(first, last + 1)

    for name, unseen in _UNSEEN.items():
        if (sequence / name).exists() or (is_lasot and name in _LASOT_FLAGS):
            labels[_read_flags(sequence / name, len(labels)) == unseen] = np.nan
    if not len(labelled(labels)):
        raise EvaluationError(f"{sequence} marks its target as unseen in every frame")
    folder = next((sequence / name for name in _IMAGE_FOLDERS if (sequence / name).is_dir()), sequence)
    return ImageFolder(folder, numbers, _rate(sequence)), labels


def _name(folder: Path) -> str:
    """Of `.` too, and without following a link."""
    return os.path.basename(os.path.abspath(folder))


def _number(image: Path) -> int:
    digits = image.stem[len(image.stem.rstrip("0123456789")) :]
    return int(digits or -1)


def _whole_numbers(path: Path) -> list[int]:
    words = read_text(path).replace(",", " ").split()
    if wrong := [word for word in words if not re.fullmatch(r"[0-9]{1,9}", word)]:
        raise EvaluationError(f"{path} must hold only whole numbers; got {wrong[0][:20]!r}")
    return list(map(int, words))


def _miltrack_numbers(path: Path) -> range:
    numbers = _whole_numbers(path)
    if len(numbers) != 2 or numbers[0] > numbers[1]:
        raise EvaluationError(f"{path} must give the numbers of the first and last image, such as 0,364")
    return range(numbers[0], numbers[1] + 1)


def _read_flags(path: Path, count: int) -> NDArray[np.int64]:
    flags = _whole_numbers(path)
    if len(flags) != count:
        raise EvaluationError(f"{path} has {len(flags)} flags but the sequence has {count} labels")
    return np.array(flags, np.int64)


def _rate(sequence: Path) -> float:
    for name in _RATE_FILES:
        if (sequence / name).is_file() and (stated := _RATE.search(read_text(sequence / name))):
            return float(stated[1])
    return DEFAULT_RATE
