"""Markdown tables that also line up in a terminal."""

import math
import platform
import re
from collections.abc import Iterable, Sequence

import numpy as np

import edgetrack


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    cells = [[_as_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * w if i < text_columns else "-" * (w - 1) + ":" for i, w in enumerate(widths)])
    lines = [
        " | ".join(cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row))
        for row in cells
    ]
    return f"### {title}\n\n" + "\n".join(f"| {line} |" for line in lines)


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
