"""Serve the API with waitress, which reads and writes for slow clients without giving them a thread."""

import contextlib
import logging
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import waitress
from waitress import wasyncore

from edgetrack.control import ControlError, access
from edgetrack.control.api import MAX_STREAMS, MAX_VIEWERS, Api
from edgetrack.control.bridge import ControlBridge
from edgetrack.control.connections import MAX_CONNECTIONS, channel_class
from edgetrack.outputs.udp import look_up
from edgetrack.system.threads import shorten_turns
from edgetrack.tracking.target import MAX_FILE_BYTES

log = logging.getLogger(__name__)

MAX_HEADER_BYTES = 2**14
IDLE_SECONDS = 10
RETRY_SECONDS = 5.0
_BACKLOG_BYTES = 2**16  # What may wait for a slow viewer, in waitress and again in the kernel.
_CLOSE_SECONDS = 0.1
_TCP_NOTSENT_LOWAT = 25  # Linux's. Portable builds of Python lack the name, as their headers are too old.


class Server:
    """With `keep_trying`, a failure to start is retried in the background, as tracking matters more than the page."""

    def __init__(
        self, bridge: ControlBridge, address: tuple[str, int], folder: Path, keep_trying: bool = False
    ) -> None:
        self._bridge, self._address, self._folder = bridge, address, folder
        self._closed = threading.Event()
        self._stop: Callable[[], object] = lambda: None
        serve = None
        try:
            serve = self._open()
        except ControlError as error:
            if not keep_trying:
                raise
            log.warning("%s; trying again in the background", str(error))
        self._thread = threading.Thread(target=self._run, args=(serve,), name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._stop()
            self._thread.join(_CLOSE_SECONDS)

    def _run(self, serve: Callable[[], None] | None) -> None:
        while serve is None and not self._closed.wait(RETRY_SECONDS):
            with contextlib.suppress(ControlError):
                serve = self._open()
        if serve:
            serve()

    def _open(self) -> Callable[[], None]:
        host, port = self._address
        try:
            family, address = look_up(host, port)
            both = address[0] == "::" and socket.has_dualstack_ipv6()
            listener = socket.create_server(address, family=family, dualstack_ipv6=both)
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
            raise ControlError(f"cannot serve the page on {host} port {port}: {reason}; change --web") from None
        try:
            self.access, lock = access.announce(self._folder, host, port)
        except OSError as error:
            listener.close()
            raise ControlError(f"cannot keep the page's token in {self._folder}: {error.strerror}") from None
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # waitress itself waits for ever on a client that stops reading.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, IDLE_SECONDS * 1000)
            listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _BACKLOG_BYTES)

        logging.getLogger("waitress").setLevel(logging.ERROR)  # Its warnings would let any client fill the journal.
        shorten_turns()
        channels: dict[int, Any] = {}
        api = Api(self._bridge, self.access.token)
        server: Any = waitress.create_server(
            api,
            map=channels,
            sockets=[listener],
            ident="edgetrack",
            threads=MAX_VIEWERS + MAX_STREAMS + 3,
            connection_limit=MAX_CONNECTIONS + 3,  # Two channels are its own, and a newcomer needs one.
            channel_timeout=IDLE_SECONDS,
            cleanup_interval=1,
            max_request_header_size=MAX_HEADER_BYTES,
            max_request_body_size=MAX_FILE_BYTES,
            outbuf_high_watermark=_BACKLOG_BYTES,
            outbuf_overflow=2**27,  # Past this, pictures would be spooled to the SD card.
            log_socket_errors=False,
            clear_untrusted_proxy_headers=True,
        )
        server.channel_class = channel_class(api)
        self._stop = lambda: server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))

        def serve() -> None:
            with lock:
                server.run()
            server.task_dispatcher.set_thread_count(0)

        if sys.stderr.isatty():
            log.info("the page is at %s", self.access.url)
        else:
            log.info("the page is at %s; `edgetrack ctl url` adds the token", self.access.site)
        return serve
