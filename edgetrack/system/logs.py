"""Log to standard error, with a limit on repeats so that a recurring fault cannot wear out an SD card."""

import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass

CLEAR_LINE = "\r\x1b[K"
"""Wipes a terminal's status line or progress bar."""
BURST = 5
WINDOW_SECONDS = 3600.0


@dataclass
class _Window:
    start: float
    count: int = 0


class RepeatFilter(logging.Filter):
    """Passes BURST lines of each kind in each window, and then says how many it held back."""

    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[str, _Window] = {}  # By message template, so the code bounds its size.

    def filter(self, record: logging.LogRecord) -> bool:
        now, kind = time.monotonic(), record.msg
        window = self._windows.setdefault(kind, _Window(now))
        if now - window.start >= WINDOW_SECONDS:
            if window.count > BURST:
                record.msg += f" ({window.count - BURST} more like this were not logged)"
            window.start, window.count = now, 0
        window.count += 1
        return window.count <= BURST


@contextlib.contextmanager
def to_standard_error() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(CLEAR_LINE * handler.stream.isatty() + "edgetrack: %(message)s"))
    handler.addFilter(RepeatFilter())
    logger = logging.getLogger("edgetrack")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
