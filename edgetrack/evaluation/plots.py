"""The plots of an evaluation: error per frame, success, precision, accuracy against speed, and reliability."""

import itertools
import math
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import edgetrack
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.label_files import labelled
from edgetrack.evaluation.markdown import counted
from edgetrack.evaluation.results import Summary
from edgetrack.evaluation.runs import Run
from edgetrack.evaluation.scores import (
    ERROR_THRESHOLDS,
    ON_TARGET_OVERLAP,
    OVERLAP_THRESHOLDS,
    PRECISION_PIXELS,
    centre_errors,
)
from edgetrack.evaluation.variations import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PEER_GREY = "0.4"
_LABEL_GAP = 7
# Where a point's name may go, the preferred side first.
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this size in inches, which needs no display."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise EvaluationError("plots need matplotlib", "pip install matplotlib") from None
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def plot_errors(title: str, plan: Plan, runs: Sequence[Run], path: Path) -> None:
    figure, axes = _new_plot(title, 9, len(runs))
    scored = labelled(plan.labels)
    worst = 0.0
    for place, run in enumerate(runs):
        errors = centre_errors(run.boxes[scored], plan.labels[scored])
        style = _line_style(place, run.spec.is_peer)
        axes.plot(plan.order[scored], errors, linewidth=1.1, label=run.spec.name, **style)
        worst = max(worst, errors.max())
    axes.axhline(PRECISION_PIXELS, color="0.5", linewidth=0.8, zorder=1)
    # Otherwise one tracker that has run off would flatten all the others against the axis.
    axes.set_yscale("symlog", linthresh=PRECISION_PIXELS)
    axes.set_yticks(ticks := [0, 5, 10, 15, 20, 50, 100, 200, 500, 1000, 2000], list(map(str, ticks)))
    axes.minorticks_off()
    axes.set(xlabel="frame", ylabel=f"centre error (pixels, logarithmic above {PRECISION_PIXELS})")
    axes.set_ylim(0, 1.2 * max(worst, PRECISION_PIXELS))
    axes.margins(x=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path)


def plot_set(setting: str, trackers: Sequence[Summary], stem: Path) -> None:
    """Write STEM-success.png, STEM-precision.png, STEM-speed.png and STEM-reliability.png."""
    setting = f"{counted(trackers[0].clips, 'clip')}, {setting}"
    figures = {
        "success": success_plot,
        "precision": precision_plot,
        "speed": speed_plot,
        "reliability": reliability_plot,
    }
    for name, draw in figures.items():
        draw(setting, trackers).savefig(f"{stem}-{name}.png")


def success_plot(setting: str, trackers: Sequence[Summary]) -> "Figure":
    figure, axes = _new_plot(f"Success ({setting})", 8, len(trackers))
    _draw_curves(axes, OVERLAP_THRESHOLDS, trackers, [(t.score.auc, t.curves.success) for t in trackers], "AUC")
    axes.set(xlabel="overlap threshold (intersection over union)", ylabel="share of frames above it")
    return figure


def precision_plot(setting: str, trackers: Sequence[Summary]) -> "Figure":
    figure, axes = _new_plot(f"Precision ({setting})", 8, len(trackers))
    curves = [(t.score.precision, t.curves.precision) for t in trackers]
    _draw_curves(axes, ERROR_THRESHOLDS, trackers, curves, f"At {PRECISION_PIXELS} pixels")
    axes.axvline(PRECISION_PIXELS, color="0.5", linewidth=0.8, zorder=1)
    axes.set(xlabel="centre error threshold (pixels)", ylabel="share of frames within it")
    return figure


def reliability_plot(setting: str, trackers: Sequence[Summary]) -> "Figure":
    """A point for each bin that has frames, with an area that grows with their share. Peers have no confidence."""
    figure, axes = _new_plot(f"Reliability of confidence ({setting})", 8, len(trackers))
    axes.plot((0, 1), (0, 1), color="0.5", linewidth=0.8, zorder=1, label="calibrated")
    for place, tracker in enumerate(trackers):
        used = tracker.reliability.frames > 0
        if used.any():
            frames, confidence, overlapping = (values[used] for values in tracker.reliability)
            style = _line_style(place, tracker.is_peer)
            axes.plot(confidence, overlapping, label=tracker.tracker, clip_on=False, **style)
            axes.scatter(confidence, overlapping, 8 + 300 * frames / frames.sum(), style["color"], clip_on=False)
    axes.set(xlim=(0, 1), xlabel="confidence (larger points hold more frames)")
    axes.set(ylim=(0, 1), ylabel=f"share of frames with an overlap of {ON_TARGET_OVERLAP} or more")
    axes.legend(loc="upper left", bbox_to_anchor=(1.03, 1), frameon=False)
    return figure


def speed_plot(setting: str, trackers: Sequence[Summary]) -> "Figure":
    """A tracker that never reported tracking has no speed, and no point."""
    from matplotlib.ticker import LogLocator, NullFormatter

    figure, axes = _new_plot(f"Accuracy against speed ({setting})", 8)
    points = {t.tracker: (t.frames_per_second, t.score.auc) for t in trackers if not math.isnan(t.frames_per_second)}
    peers = {t.tracker for t in trackers if t.is_peer}
    methods = {name: name.partition("/")[0] for name in points if name not in peers}
    colours = dict.fromkeys(peers, _PEER_GREY)
    for place, method in enumerate(dict.fromkeys(methods.values())):
        family = [name for name in methods if methods[name] == method]
        colours |= dict.fromkeys(family, f"C{place}")
        axes.plot(*zip(*sorted(map(points.__getitem__, family)), strict=True), color=f"C{place}", alpha=0.4)
    for name, point in points.items():
        axes.plot(*point, "s" if name in peers else "o", color=colours[name], markersize=7)

    speeds, aucs = zip(*points.values(), strict=True) if points else ((1.0,), (0.0,))
    axes.set(xscale="log", xlim=(min(speeds) / 2, max(speeds) * 3), ylim=(0, max(aucs) + 0.08))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel(f"frames a second on one thread ({platform.machine()}, {edgetrack.vector_path()})")
    axes.set_ylabel("accuracy (AUC)")
    _name_points(figure, axes, points, colours)
    return figure


def _new_plot(title: str, width: float, legend_lines: int = 0) -> tuple["Figure", "Axes"]:
    figure = new_figure(width, max(4.5, 1 + legend_lines / 4))
    axes = figure.add_subplot()
    axes.set_title(title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    return figure, axes


def _line_style(place: int, is_peer: bool) -> dict[str, Any]:
    """By the tracker's place in the run, so that it looks the same in every plot. There are ten colours."""
    dashes = ("--", ":") if is_peer else ("-", "-.")
    return {"color": f"C{place}", "linestyle": dashes[place // 10 % 2], "zorder": 2 if is_peer else 3}


def _draw_curves(
    axes: "Axes", thresholds: Any, trackers: Sequence[Summary], curves: Sequence[tuple[float, Any]], score_name: str
) -> None:
    for place in sorted(range(len(trackers)), key=lambda place: -curves[place][0]):
        (score, shares), tracker = curves[place], trackers[place]
        style = _line_style(place, tracker.is_peer)
        axes.plot(thresholds, shares, label=f"{score:.3f}  {tracker.tracker}", clip_on=False, **style)
    axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1))
    axes.legend(title=score_name, alignment="left", loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _name_points(
    figure: "Figure", axes: "Axes", points: dict[str, tuple[float, float]], colours: dict[str, str]
) -> None:
    """Put each name at the nearest place where it covers no point, line or other name, or else the fewest."""
    from matplotlib.transforms import Bbox

    figure.draw_without_rendering()
    reach = figure.dpi / 72 * (_LABEL_GAP - 2)
    taken = [Bbox(np.array([spot - reach, spot + reach])) for spot in map(axes.transData.transform, points.values())]
    lines = [axes.transData.transform_path(line.get_path()) for line in axes.lines]
    for name, point in points.items():
        options = []
        for distance, (across, up) in itertools.product((1, 3, 5), _SIDES):
            text = axes.annotate(
                name,
                point,
                (across * distance * _LABEL_GAP, up * distance * _LABEL_GAP),
                textcoords="offset points",
                ha=("center", "left", "right")[across],
                va=("center", "bottom", "top")[up],
                color=colours[name],
                in_layout=False,
            )
            box = text.get_window_extent().padded(1)
            outside = not (axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max))
            crossed = sum(line.intersects_bbox(box, filled=False) for line in lines)
            options.append((outside, 3 * box.count_overlaps(taken) + crossed, distance, text))
            text.remove()
            if options[-1][:2] == (False, 0):
                break
        *_, distance, text = min(options, key=lambda option: option[:3])
        axes.add_artist(text)
        taken.append(text.get_window_extent())
        if distance > 1:
            leader = {"arrowstyle": "-", "color": colours[name], "linewidth": 0.6, "shrinkB": 4}
            axes.annotate("", point, text.xyann, textcoords="offset points", arrowprops=leader, in_layout=False)
