"""Read a file of one box per frame, as people and the public data sets write it."""

import csv
import math
import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.frame_order import frame_order

Boxes: TypeAlias = NDArray[np.float64]
"""One (x, y, w, h) row per frame; all NaN where a frame has no label."""

MAX_LABEL_BYTES = 32 << 20
MAX_LABEL_LINES = 500_000  # Over four hours at 30 frames a second.

_MAX_LINE = 1000
_NO_LABEL = ("nan", "na", "n/a", "#n/a", "null", "none", "")
_COLUMN_NAMES = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))
# Names that show a line to be a header, even of a layout that we do not read (corners, centres).
_COORDINATE = re.compile(r"[xy](\d|[ _-]?(min|max|c|cent\w+))?|(c|cent\w+)[ _-]?[xy]|left|top|right|bottom")
_THOUSANDS_OR_DECIMAL = re.compile(r"-?(1[0-6]|[1-9]),\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(value!|ref!|div/0!|num!|null!|name\?)")  # Not a comment: it is a frame's row.
_FRAME_COLUMN = re.compile(r"frame[ _-]?(|#|no\.?|nr|num|number|id|idx|index)")
_FILE_COLUMN = re.compile(r"(frame|image|img|file)[ _-]?(|name|path|id)")
_VOT_MASK = re.compile(r"m((?:-?\d+,){3}\d+),")
_VOT_CODES = ("0", "1", "2")


def labelled(labels: Boxes) -> NDArray[np.intp]:
    """The positions of the frames that have a label."""
    return np.flatnonzero(~np.isnan(labels[:, 0]))


def out_of_sight(labels: Boxes) -> NDArray[np.bool_]:
    """For each frame of a whole clip, whether its lack of a label means that the target cannot be seen.

    It does, unless the clip is labelled sparsely, such as on every fifth frame. A clip is sparse when
    fewer than half of its labels are followed by one on the very next frame.
    """
    known = ~np.isnan(labels[:, 0])
    is_dense = 2 * np.count_nonzero(known[:-1] & known[1:]) >= np.count_nonzero(known)
    return ~known if is_dense else np.zeros_like(known)


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise EvaluationError(f"{path} is too large for a label file; the limit is {MAX_LABEL_BYTES >> 20} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise EvaluationError(f"{path} is not UTF-8 text", "save it as UTF-8") from None


class _Layout(NamedTuple):
    """What a header says of the rows under it."""

    columns: tuple[int, ...] = (0, 1, 2, 3)
    """Of x, y, w and h."""
    width: int = 4
    delimiter: str | None = None
    frame_column: int | None = None
    names_files: bool = False
    """The frame column holds file names, which may as well be those of whole videos."""


def read_labels(path: Path, published: bool = False) -> Boxes:
    """`published` admits what only the public sets write: VOT's regions, and negative sizes for an absent target.

    In anyone else's file, those are more likely a mistake.
    """
    layout = _Layout()
    boxes: list[list[float]] = []
    frames: list[str] = []
    commas: dict[bool, str] = {}
    point = ""
    for number, line in enumerate(_lines(path), 1):
        try:
            cells = _region_cells(line) if published and layout.width == 4 else _cells(line, layout.delimiter)
            if not any(cells):
                continue
            if not boxes and _is_heading(cells, layout):
                layout = _layout_of(cells, _delimiter(line)) or layout
            elif not cells[0].startswith("#") or cells[0] in _NO_LABEL or _SPREADSHEET_ERROR.fullmatch(cells[0]):
                chosen = _chosen(cells, layout)
                boxes.append(_box(chosen, published))
                if layout.frame_column is not None:
                    frames += cells[layout.frame_column : layout.frame_column + 1] or [""]
                for cell in chosen:
                    if "," in cell:
                        commas.setdefault(bool(_THOUSANDS_OR_DECIMAL.fullmatch(cell)), f"line {number}: {cell}")
                    if "." in cell:
                        point = point or f"line {number}: {cell}"
        except (ValueError, csv.Error) as error:
            raise EvaluationError(f"{path}, line {number}: {error}; got {line.strip()[:60]!r}") from None
    if list(commas) == [True]:
        raise EvaluationError(
            f"{path}, {commas[True]} could have a decimal comma or a thousands separator", "use a point or neither"
        )
    if commas and point:
        raise EvaluationError(f"{path}, {point} has a point, but the file has decimal commas", "use one or the other")
    labels = np.array(boxes, np.float64).reshape(-1, 4)
    if not len(labelled(labels)):
        raise EvaluationError(f"{path} labels no frame; it needs one line of x,y,w,h per frame")
    if np.nanmax(labels[:, 2:]) <= 1 and np.nanmax(abs(labels[:, :2])) <= 1:
        raise EvaluationError(
            f"{path} gives shares of the frame, not pixels", "multiply x and w by its width, and y and h by its height"
        )
    try:
        return labels[frame_order(frames)] if any(frames) else labels
    except ValueError as error:
        if layout.names_files:
            return labels
        raise EvaluationError(f"{path}: {error}") from None


def _lines(path: Path) -> list[str]:
    text = read_text(path)
    if text.count("\n") > MAX_LABEL_LINES:
        raise EvaluationError(f"{path} has more than {MAX_LABEL_LINES:,} lines", "cut the clip into several")
    return text.split("\n")


def _region_cells(line: str) -> list[str]:
    """The upright rectangle around a VOT polygon or mask, as its toolkit takes it. Any other line's own cells."""
    if mask := _VOT_MASK.match(line):
        return mask[1].split(",")
    if line.strip() in _VOT_CODES:
        return ["nan"]
    cells = _cells(line)
    values = cells[:-1] if cells[-1:] == [""] else cells
    # VOT publishes no triangles, and six values are more likely a box with two further columns.
    if len(values) < 8 or len(values) % 2 or not all(re.fullmatch(r"[-+.e0-9]+", value) for value in values):
        return cells
    corners = np.array(values, np.float64).reshape(-1, 2)
    return list(map(str, [*corners.min(axis=0), *np.ptp(corners, axis=0)]))


def _delimiter(line: str) -> str:
    """A mark in a note splits off less than the one between four values does."""
    marks = [mark for mark in ";|\t," if mark in line] or [","]
    return next((mark for mark in marks if line.count(mark) >= 3), marks[0])


def _cells(line: str, delimiter: str | None = None) -> list[str]:
    """`delimiter` is the header's, which holds for every row that has it."""
    if len(line) > _MAX_LINE:
        raise ValueError(f"a line may have at most {_MAX_LINE} characters")
    line = line.lower()
    if delimiter is None or line.count(delimiter) < 3:
        delimiter = _delimiter(line)
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    words = line.split()
    spaced = len(words) >= 4 and not any(word[0] in ",;|" or word[-1] in ",;|" for word in words)
    if spaced and (len(cells) < 4 or any(re.search(r"\d\s+[-\d]", cell) for cell in cells)):
        return words
    return [cell.rstrip(",") for cell in cells]


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return cell in _NO_LABEL and cell != ""
    return True


def _is_heading(cells: list[str], layout: _Layout) -> bool:
    """A title, a header or a row of units; not a frame's name with an empty box."""
    is_blank_row = layout.delimiter and len(cells) == layout.width and not any(cells[n] for n in layout.columns)
    return not (is_blank_row or any(map(_is_number, cells[:1] + cells[3:])))


def _layout_of(cells: list[str], delimiter: str) -> _Layout | None:
    """None for a title or a comment."""
    names = [re.sub(r"^#|[(\[].*", "", cell).strip() for cell in cells]
    if names[0] == "" and cells[0] == "#":
        del names[0]
    places = [[place for place, name in enumerate(names) if name in choices] for choices in _COLUMN_NAMES]
    if all(len(place) == 1 for place in places):
        frame, file = (
            next((place for place, name in enumerate(names) if pattern.fullmatch(name)), None)
            for pattern in (_FRAME_COLUMN, _FILE_COLUMN)
        )
        columns = tuple(place[0] for place in places)
        return _Layout(columns, len(cells), delimiter, file if frame is None else frame, frame is None)
    if sum(bool(_COORDINATE.fullmatch(name)) for name in names) >= 2:
        raise ValueError("a header must name the columns x, y, w and h (the top left corner and the size)")
    return None


def _chosen(cells: list[str], layout: _Layout) -> list[str]:
    if all(cell in _NO_LABEL for cell in cells):
        return ["nan"] * 4
    if len(cells) <= max(layout.columns) or any(cells[layout.width :]):
        raise ValueError(f"expected {layout.width} values, holding x,y,w,h, or nan for a frame with no label")
    return [cells[column] for column in layout.columns]


def _box(cells: list[str], negative_is_absent: bool) -> list[float]:
    if all(cell in _NO_LABEL for cell in cells):
        return [math.nan] * 4
    box = [float(cell.replace(",", ".")) if _is_number(cell) and cell not in _NO_LABEL else math.nan for cell in cells]
    if not all(map(math.isfinite, box)) or (min(box[2:]) < 0 and not negative_is_absent):
        raise ValueError("a label is four finite numbers, x,y,w,h, with no negative size, or nan")
    # Public sets mark an unlabelled frame or an absent target with an empty box.
    return box if min(box[2:]) > 0 else [math.nan] * 4
