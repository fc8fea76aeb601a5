"""The receiving end of the UDP output: a socket, and a count of the datagrams that went missing."""

import contextlib
import ipaddress
import socket
import struct

from edgetrack.outputs import wire
from edgetrack.outputs.udp import look_up

_REMEMBERED_RUNS = 256
_RECEIVE_BUFFER_BYTES = 2**22  # A replay that runs flat out sends faster than a terminal scrolls.


class SequenceCounter:
    """Counts datagrams. Each run of each sender numbers its own, so gaps are counted run by run."""

    def __init__(self) -> None:
        self.received = self.missed = self.gaps = self.late = self.unreadable = 0
        self._newest: dict[int, int] = {}

    def count(self, run: int, seq: int) -> str | None:
        """Return a remark if this datagram does not simply follow the last."""
        newest = self._newest.get(run)
        ahead = 1 if newest is None else (seq - newest) % wire.COUNTER_RANGE
        self.received += 1
        if not 0 < ahead < wire.COUNTER_RANGE // 2:
            self.late += 1
            return "late or repeated"
        remark = None
        if newest is None and self._newest:
            remark = f"new run {run}: the sender restarted, or another has joined"
        elif ahead > 1:
            self.gaps += 1
            self.missed += ahead - 1
            remark = f"gap: {ahead - 1} missed"
        self._newest[run] = seq
        if len(self._newest) > _REMEMBERED_RUNS:
            del self._newest[next(iter(self._newest))]
        return remark

    def __str__(self) -> str:
        return (
            f"{self.received} received, {self.missed} missed in {self.gaps} gaps, "
            f"{self.late} late, {self.unreadable} unreadable"
        )


def open_receiver(host: str, port: int, stack: contextlib.ExitStack) -> socket.socket:
    """A bound socket that `stack` closes. An empty `host` is every address, and a multicast one is joined."""
    family, address = look_up(host or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0"), port)
    receiver = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
    if family == socket.AF_INET6:
        receiver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    group = ipaddress.ip_address(address[0])
    if group.is_multicast:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # Other members may share this machine.
        if family == socket.AF_INET6:
            receiver.setsockopt(
                socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group.packed + struct.pack("I", address[3])
            )
        else:
            receiver.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group.packed + bytes(4))
    receiver.bind(address)
    return receiver
