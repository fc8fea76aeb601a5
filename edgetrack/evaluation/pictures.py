"""Name and save the plots and contact sheets of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

from edgetrack.evaluation.playback import Playback
from edgetrack.evaluation.plots import new_figure, plot_errors, plot_set
from edgetrack.evaluation.results import RunResult, as_json, summaries


class PictureFolders:
    """Either folder may be None, for no pictures of that kind. The others are created at once."""

    def __init__(self, plots: Path | None, contact_sheets: Path | None) -> None:
        self.plots, self.contact_sheets = plots, contact_sheets
        if plots:
            new_figure(1, 1)  # Find out now, not after the first clip, that matplotlib is missing.
        for folder in filter(None, (plots, contact_sheets)):
            folder.mkdir(parents=True, exist_ok=True)

    def save_clip(self, clip: str, playback: Playback, kinds: Sequence[str]) -> None:
        for kind in kinds:
            runs = [run for run in playback.runs if run.kind == kind and run.spec.seed == 0]
            setting = [clip, playback.plan.variation, kind]
            if self.plots:
                plot_errors(", ".join(setting), playback.plan, runs, self.plots / f"{'-'.join(setting)}-error.png")
            if self.contact_sheets and playback.contact_sheet:
                playback.contact_sheet.save(runs, self.contact_sheets / f"{'-'.join(setting)}-sheet.png")

    def save_set(self, results: Sequence[RunResult]) -> None:
        if self.plots:
            (self.plots / "scores.json").write_text(as_json(results) + "\n")
            for setting, trackers in summaries(results).items():
                plot_set(", ".join(setting), trackers, self.plots / "-".join(setting))
