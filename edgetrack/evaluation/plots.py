"""Plots of centre error against frame number."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.labels import labelled
from edgetrack.evaluation.runs import Run
from edgetrack.evaluation.scores import PRECISION_PIXELS, centre_errors
from edgetrack.evaluation.variations import Plan

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this size in inches, which needs no display."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise EvaluationError("plots need matplotlib: pip install matplotlib") from None
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def plot_errors(title: str, plan: Plan, runs: Sequence[Run], path: Path) -> None:
    figure = new_figure(9, 4)
    axes = figure.subplots()
    scored = labelled(plan.labels)
    for run in runs:
        errors = centre_errors(run.boxes[scored], plan.labels[scored])
        style = "--" if run.contender.is_peer else "-"
        axes.plot(plan.order[scored], errors, style, linewidth=1.2, label=run.contender.name)
    axes.axhline(PRECISION_PIXELS, color="grey", linewidth=0.6, zorder=0)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="frame", ylabel="centre error (pixels)", ylim=(0, None))
    axes.margins(x=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path)
