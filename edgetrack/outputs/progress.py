"""A progress bar for a replay on a terminal."""

import contextlib
import os
import sys
from typing import Any, NoReturn

from tqdm import tqdm

from edgetrack.outputs.base import Report

REDRAW_SECONDS = 0.2


class ProgressBar:
    """`total` is the number of frames to expect. Without it, or once it proves too low, there is only a count."""

    def __init__(self, total: int | None) -> None:
        self._total = total
        self._bar: tqdm[NoReturn] | None = None

    def send(self, report: Report) -> None:
        state = report.state.replace("_", " ")
        with contextlib.suppress(OSError):  # The terminal may have hung up.
            if self._bar is None:
                # Not before the first frame, so that a run that fails to start prints only its error.
                self._bar = tqdm(
                    total=self._total,
                    initial=1,
                    unit=" frames",
                    postfix=state,
                    file=sys.stderr,
                    leave=False,
                    mininterval=REDRAW_SECONDS,
                    miniters=1,
                    **_size_options(),
                )
            else:
                self._bar.set_postfix_str(state, refresh=False)
                self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            with contextlib.suppress(OSError):
                self._bar.close()


def _size_options() -> dict[str, Any]:
    """A serial console gives its size as 0x0, at which tqdm would draw nothing."""
    with contextlib.suppress(OSError):
        if all(os.get_terminal_size(sys.stderr.fileno())):
            return {"dynamic_ncols": True}
    return {"ncols": 79, "nrows": 24}
