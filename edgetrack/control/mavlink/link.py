"""One of pymavlink's connections, opened again after any fault, and read at a pace that leaves the loop its CPU."""

import contextlib
import errno
import logging
import os
import time
from typing import Any

from pymavlink.dialects.v20 import common as mavlink

# Importing mavutil loads a dialect, so name the one that is loaded already.
os.environ.setdefault("MAVLINK20", "1")
os.environ.setdefault("MAVLINK_DIALECT", "common")
from pymavlink import mavutil

log = logging.getLogger(__name__)
# It prints its faults to standard output, which may be the table.
mavutil.print = lambda *words: log.debug("pymavlink: %s", words)

RETRY_SECONDS = 2.0
_READ_BYTES, _BYTES_A_SECOND, _LEAST_PAUSE = 2048, 200_000, 0.0005
_SILENCE_SECONDS = 0.3  # After this, the rest of a message is not going to come.
_PEER_SECONDS = 30  # A listening UDP port forgets those who have been silent for longer.
_MARKERS = mavlink.PROTOCOL_MARKER_V1, mavlink.PROTOCOL_MARKER_V2


class Link:
    """Only one thread may use it. What cannot be sent is dropped."""

    def __init__(self, address: str, system: int, component: int) -> None:
        self._address = address
        self._connection: Any = None
        self._next_try, self._failing = 0.0, False
        self._parser, self._last_read = mavlink.MAVLink(None), 0.0
        self._parser.robust_parsing = True
        self.sender: Any = mavlink.MAVLink(self, system, component)
        """Its `NAME_send` methods send MAVLink 2."""

    def open(self) -> None:
        """Raise OSError if it cannot be opened now."""
        self._connection = mavutil.mavlink_connection(self._address, retries=0, udp_timeout=_PEER_SECONDS)
        self._connection.handle_eof = _raise_hang_up  # pymavlink would go on reading nothing.

    def write(self, data: bytes) -> None:
        if self._connection:
            self._connection.write(data)

    def receive(self, seconds: float) -> list[Any]:
        """Wait up to so long for messages. Malformed ones are left out."""
        try:
            if self._connection is None and time.monotonic() >= self._next_try:
                self.open()
            if self._connection is None:
                time.sleep(seconds)
            data = self._connection and self._connection.select(seconds) and self._connection.recv(_READ_BYTES)
        except OSError as error:
            self._fail(error)
            return []
        if not data:
            return []
        if self._failing:
            log.info("the MAVLink link is back")
        self._failing = False
        return self._parsed(data[:_READ_BYTES])

    def _fail(self, error: OSError) -> None:
        if not self._failing:
            log.warning("the MAVLink link %s is down: %s; tracking goes on", self._address, error.strerror or error)
        self._failing, self._next_try = True, time.monotonic() + RETRY_SECONDS
        self.close()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with contextlib.suppress(OSError):
                connection.close()

    def _parsed(self, data: bytes) -> list[Any]:
        # A message that was cut short must not swallow the next.
        starts_anew = isinstance(self._connection, mavutil.mavudp) and data[0] in _MARKERS
        if starts_anew or time.monotonic() - self._last_read > _SILENCE_SECONDS:
            self._parser.buf, self._parser.buf_index = bytearray(), 0
        self._last_read = time.monotonic()
        messages = self._parser.parse_buffer(data) or ()
        if self._parser.buf_index > _READ_BYTES:  # It frees what it has read only when nothing is left over.
            self._parser.buf, self._parser.buf_index = self._parser.buf[self._parser.buf_index :], 0
        time.sleep(max(len(data) / _BYTES_A_SECOND, _LEAST_PAUSE))
        return [message for message in messages if message.get_msgId() >= 0]


def _raise_hang_up() -> None:
    raise OSError(errno.ECONNRESET, "the other end has hung up")
