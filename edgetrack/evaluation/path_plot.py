"""Plot the paths in a table that `--output` wrote."""

import array
import collections
import csv
import itertools
import math
from pathlib import Path

import numpy as np

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.plots import new_figure

_COLUMNS = ("time", "id", "state", "x", "y", "w", "h")
_MOST_PATHS = 100


def read_paths(table: Path) -> dict[str, np.ndarray]:
    """For each id, rows of time, x and y of the box's centre. A row of NaN stands for each loss and each restart."""
    paths: dict[str, array.array[float]] = collections.defaultdict(lambda: array.array("d"))
    try:
        with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header = file.readline(1000)
            rows = csv.DictReader(itertools.chain([header], file), delimiter=max(",;\t", key=header.count))
            if missing := [name for name in _COLUMNS if name not in (rows.fieldnames or ())]:
                raise EvaluationError(f"{table} is not a table from --output: it has no column {missing[0]}")
            for row in rows:
                if not any(row.values()):
                    continue
                # A spreadsheet that parts cells with semicolons writes decimal commas.
                time, x, y, w, h = (float(row[name].replace(",", ".")) for name in ("time", *_COLUMNS[3:]))
                path = paths[row["id"]]
                if row["state"] != "tracking" or (path and time < path[-3]):
                    path.extend([math.nan] * 3)
                if row["state"] == "tracking":
                    path.extend([time, x + w / 2, y + h / 2])
    except OSError as error:
        raise EvaluationError(f"cannot read {table}: {error.strerror}") from None
    except (ValueError, AttributeError, csv.Error):
        raise EvaluationError(f"{table}, line {rows.line_num}: it is not a whole row of numbers") from None
    return {number: np.array(path).reshape(-1, 3) for number, path in paths.items()}


def plot_paths(table: Path, picture: Path) -> None:
    paths = {number: path for number, path in read_paths(table).items() if np.isfinite(path).any()}
    if not 0 < len(paths) <= _MOST_PATHS:
        raise EvaluationError(f"{table} has {len(paths)} targets that were tracked", f"a plot takes 1 to {_MOST_PATHS}")
    figure = new_figure(11, 4.5)
    axes = figure.subplot_mosaic([["path", "x"], ["path", "y"]])
    for number, path in paths.items():
        time, x, y = path.T
        (line,) = axes["path"].plot(x, y, label=f"target {number}")
        axes["path"].plot(*path[np.isfinite(time).argmax(), 1:], "o", color=line.get_color())
        axes["x"].plot(time, x)
        axes["y"].plot(time, y)
    axes["path"].set(xlabel="x, pixels", ylabel="y, pixels", aspect="equal", title="The centre, from the dot on")
    axes["path"].invert_yaxis()
    if len(paths) <= 10:
        axes["path"].legend()
    axes["x"].set(ylabel="x, pixels")
    axes["y"].set(xlabel="seconds", ylabel="y, pixels")
    try:
        figure.savefig(picture)
    except OSError as error:
        raise EvaluationError(f"cannot write {picture}: {error.strerror}") from None
