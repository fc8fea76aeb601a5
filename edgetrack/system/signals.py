"""Turn a signal into an orderly stop, and into an exit within a second if the loop is stuck."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator

GRACE_SECONDS = 0.7
CLEAN_UP_SECONDS = 0.15


@contextlib.contextmanager
def on_signal(clean_up: Callable[[], object]) -> Iterator[threading.Event]:
    """Yield an event that SIGTERM, SIGINT or SIGHUP sets.

    If the block has not ended GRACE_SECONDS later, run `clean_up` on another thread and end the process.
    A camera can hold the main thread inside its driver, where no Python signal handler would ever run.
    """
    stop, finished = threading.Event(), threading.Event()
    # nohup works by having SIGHUP ignored.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    numbers = [signal.SIGTERM, signal.SIGINT, *hang_up]
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def watch() -> None:
        while arrived := os.read(reader, 1):
            if arrived[0] in numbers:
                stop.set()
                if finished.wait(GRACE_SECONDS):
                    return
                cleaner = threading.Thread(target=clean_up, daemon=True)  # It too may be stuck, on a dead disk.
                cleaner.start()
                cleaner.join(CLEAN_UP_SECONDS)
                os._exit(0)

    watcher = threading.Thread(target=watch, name="stop", daemon=True)
    watcher.start()
    earlier_pipe = signal.set_wakeup_fd(writer)
    earlier_handlers = {number: signal.signal(number, lambda *_: None) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_pipe)
        finished.set()
        os.close(writer)
        watcher.join()
        os.close(reader)
