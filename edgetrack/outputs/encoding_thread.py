"""An output that only takes each picture, and leaves drawing, encoding and writing to a thread."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from edgetrack.outputs.base import OutputError, Report
from edgetrack.system.threads import give_way_to_the_loop

log = logging.getLogger(__name__)

CLOSE_SECONDS = 5.0


class _Closable(Protocol):
    def close(self) -> None: ...


_Picture = TypeVar("_Picture", bound=_Closable)
_Written = TypeVar("_Written", contravariant=True)


class Sink(Protocol[_Written]):
    """Its calls may block, and raise OutputError when it can take no more."""

    def write(self, picture: _Written) -> None: ...

    def close(self) -> None: ...


class EncodingThread(Generic[_Picture]):
    """At most `backlog` frames wait. If it is `live`, more are dropped and a failure is only logged."""

    def __init__(self, sink: Sink[_Picture], take: Callable[[Report], _Picture], live: bool, backlog: int) -> None:
        self._sink, self._take, self._live = sink, take, live
        self._room = threading.Semaphore(backlog)
        self._waiting: queue.SimpleQueue[_Picture | None] = queue.SimpleQueue()
        self._failure: OutputError | None = None
        self._is_open = True
        self._thread = threading.Thread(target=self._keep_encoding, name="encode", daemon=True)
        self._thread.start()

    def send(self, report: Report) -> None:
        self._raise_failure()
        if report.capture and self._is_open and self._room.acquire(blocking=not self._live):
            self._waiting.put(self._take(report))

    def close(self) -> None:
        self._is_open = False
        self._waiting.put(None)
        self._thread.join(CLOSE_SECONDS if self._live else None)
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure

    def _keep_encoding(self) -> None:
        if self._live:
            give_way_to_the_loop()
        try:
            while picture := self._waiting.get():
                with contextlib.closing(picture):
                    self._sink.write(picture)
                self._room.release()
            self._sink.close()
        except OutputError as error:
            with contextlib.suppress(OutputError):  # The first error is the cause.
                self._sink.close()
            if self._live:
                log.warning("%s; tracking goes on without it", str(error))
            else:
                self._failure = error
        finally:
            self._is_open = False
            self._room.release()  # The loop may be waiting.
            with contextlib.suppress(queue.Empty):  # Tracking may go on for months without this memory.
                while True:
                    self._waiting.get_nowait()
