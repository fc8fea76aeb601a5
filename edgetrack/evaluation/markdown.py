"""Markdown tables that also line up in a terminal."""

import math
import platform
import re
from collections.abc import Iterable, Sequence

import numpy as np

import edgetrack


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left, and the others right."""
    from tabulate import tabulate

    names, *cells = ([_as_text(cell) for cell in row] for row in (header, *rows))
    sides = ["left" if column < text_columns else "right" for column in range(len(names))]
    return f"### {title}\n\n" + tabulate(cells, names, "pipe", disable_numparse=True, colalign=sides if cells else None)


def _as_text(cell: str) -> str:
    """A clip's name may hold anything that a file's can."""
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", "".join(c if c.isprintable() else "?" for c in cell))


def number(value: float, number_format: str) -> str:
    return "-" if math.isnan(value) else format(value, number_format)


def micros(seconds: float) -> str:
    return number(seconds * 1e6, ".1f" if seconds < 100e-6 else ".0f")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def machine_line() -> str:
    return (
        f"edgetrack {edgetrack.__version__} on {platform.machine()}, vector path {edgetrack.vector_path()}, "
        f"Python {platform.python_version()}, numpy {np.__version__}. Times are in microseconds, on one thread."
    )
