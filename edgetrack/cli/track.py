"""`edgetrack` without a subcommand: track, and print a summary."""

import sys
from collections.abc import Iterator

from edgetrack.cli import arguments
from edgetrack.outputs.table_file import STANDARD_OUTPUT
from edgetrack.pipeline.run import RunSummary, check, check_source, run
from edgetrack.pipeline.settings import Settings


def main(argv: list[str]) -> int:
    settings, only_check = arguments.parse(argv)
    if only_check:
        check_source(settings)
        for warning in check(settings):
            print(f"edgetrack: {warning}", file=sys.stderr)
        print("The settings are valid.")
    else:
        stream = sys.stderr if settings.output == STANDARD_OUTPUT else sys.stdout
        run(settings, lambda summary: print("\n".join(_lines(summary, settings)), file=stream, flush=True))
    return 0


def _lines(summary: RunSummary, settings: Settings) -> Iterator[str]:
    loop, seconds, tracker, score, recorder = summary
    yield f"{loop.frames} frame{'s' * (loop.frames != 1)} in {seconds:.2f} s, tracking in {loop.tracking_frames}."
    if loop.tracker_seconds:
        each = loop.tracker_seconds / loop.tracker_steps
        yield (
            f"Tracker ({tracker.method}, {tracker.components} components): "
            f"{each * 1e6:.0f} us a frame, or {1 / each:.0f} frames/s."
        )
    if score:
        yield f"Centre error: mean {score.mean_error:.2f} pixels, worst {score.worst_error:.2f}."
    if recorder:
        cause = f"; it ended early: {recorder.ended}" if recorder.ended else ""
        yield f"Recorded {recorder.frames} frames in {settings.record}{cause}."
