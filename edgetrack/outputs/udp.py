"""One datagram a report to each destination. Nothing that the network does can stall or stop the sender."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterable
from typing import Any

from edgetrack.outputs import wire
from edgetrack.outputs.base import Report

log = logging.getLogger(__name__)

FIRST_LOOKUP_SECONDS = 1.0
RETRY_LOOKUP_SECONDS = 2.0
REFRESH_LOOKUP_SECONDS = 30.0


def look_up(host: str | bytes, port: int, flags: int = 0) -> tuple[socket.AddressFamily, Any]:
    """Return a family and a socket address. IPv4 wins, because most receivers listen on nothing else."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM, flags=flags)
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, address


class UdpOutput:
    def __init__(self, addresses: Iterable[tuple[str, int]], form: str = "json") -> None:
        self._encode = wire.ENCODERS[form]
        self._run = int.from_bytes(os.urandom(4)) >> 1  # Fits the signed integers that some JSON readers use.
        self._seq = 0
        self._destinations = [_Destination(*address) for address in addresses]
        # A working resolver answers within this wait, so even the first frame's datagram is delivered.
        deadline = time.monotonic() + FIRST_LOOKUP_SECONDS
        for destination in self._destinations:
            destination.looked_up.wait(deadline - time.monotonic())

    def send(self, report: Report) -> None:
        datagram = self._encode(report, self._run, self._seq, max(time.monotonic() - report.captured, 0.0))
        self._seq = (self._seq + 1) % wire.COUNTER_RANGE
        for destination in self._destinations:
            destination.send(datagram)

    def close(self) -> None:
        for destination in self._destinations:
            destination.close()


class _Destination:
    """Has its own socket, so that datagrams queued for a dead host cannot crowd out those for a live one."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self._route: tuple[socket.AddressFamily, Any] | None = None
        self._sockets: dict[socket.AddressFamily, socket.socket] = {}
        self._failing = False
        self._closed = threading.Event()
        self.looked_up = threading.Event()
        try:
            # As bytes, or Python would load a megabyte of Unicode tables to encode it.
            self._route = look_up(host.encode(), port, socket.AI_NUMERICHOST)
            self.looked_up.set()
        except OSError:
            threading.Thread(target=self._keep_resolving, name=f"resolve {host}", daemon=True).start()

    def send(self, datagram: bytes) -> None:
        if self._route is None:
            return
        family, address = self._route
        try:
            # Unconnected, so that a receiver's absence raises nothing.
            (self._sockets.get(family) or self._open(family)).sendto(datagram, address)
        except OSError as error:
            if not self._failing:
                log.warning("cannot send to %s port %d: %s; tracking goes on", self._host, self._port, error.strerror)
            self._failing = True
        else:
            if self._failing:
                log.info("sending to %s port %d again", self._host, self._port)
            self._failing = False

    def close(self) -> None:
        self._closed.set()
        for sender in self._sockets.values():
            sender.close()

    def _open(self, family: socket.AddressFamily) -> socket.socket:
        sender = self._sockets[family] = socket.socket(family, socket.SOCK_DGRAM)
        sender.setblocking(False)
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        return sender

    def _keep_resolving(self) -> None:
        """Look the name up for ever, as DHCP may move it. The last good address outlives a failed look-up."""
        while True:
            pause = REFRESH_LOOKUP_SECONDS
            try:
                route = look_up(self._host, self._port)
            except OSError as error:
                pause = RETRY_LOOKUP_SECONDS
                if not self.looked_up.is_set():
                    log.warning("cannot resolve %s: %s; trying again in the background", self._host, error.strerror)
            else:
                if route != self._route and self.looked_up.is_set():
                    log.info("%s resolves to %s", self._host, route[1][0])
                self._route = route
            self.looked_up.set()
            if self._closed.wait(pause):
                return
