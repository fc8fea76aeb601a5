"""A progress bar for a replay on a terminal."""

import contextlib
import os
import sys
import time

from edgetrack.outputs.base import Report
from edgetrack.system.logs import CLEAR_LINE

REDRAW_SECONDS = 0.2
_BAR = 24


class ProgressBar:
    """`total` is the number of frames to expect. Without it, or once it proves too low, there is only a count."""

    def __init__(self, total: int | None) -> None:
        self._total = total
        self._done = 0
        self._began = self._next_redraw = 0.0

    def send(self, report: Report) -> None:
        self._done += 1
        now = time.monotonic()
        if self._done == 1:
            self._began = now
        if now >= self._next_redraw:
            self._next_redraw = now + REDRAW_SECONDS
            _show(f"{progress(self._done, self._total, now - self._began)}, {report.state.replace('_', ' ')}")

    def close(self) -> None:
        _show("")


def progress(done: int, total: int | None, seconds: float) -> str:
    """`seconds` have passed since the first of the frames that are done."""
    rate = (done - 1) / seconds if seconds > 0 else 0
    speed = f", {rate:.0f} frames/s" if rate else ""
    if not total or done > total:
        return f"{done} frames{speed}"
    left = ", {}:{:02} left".format(*divmod(round((total - done) / rate), 60)) if rate else ""
    return f"[{'#' * (_BAR * done // total):-<{_BAR}}] {done}/{total}{left}{speed}"


def _show(line: str) -> None:
    columns = 0
    with contextlib.suppress(OSError):
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    with contextlib.suppress(OSError):  # The terminal may have hung up.
        # A line that wrapped could not be drawn over.
        print(CLEAR_LINE + line[: (columns or 80) - 1], end="", file=sys.stderr, flush=True)
