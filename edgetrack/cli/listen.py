"""`edgetrack listen`: print the datagrams that arrive, and count the gaps between them."""

import contextlib
import ipaddress
import json
import math
import signal
import socket
import struct
import sys
from typing import Any

from edgetrack.cli import values
from edgetrack.cli.arguments import Parser
from edgetrack.cli.settings import checked
from edgetrack.outputs import wire
from edgetrack.outputs.udp import look_up

DEFAULT_PORT = 5005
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


def main(argv: list[str]) -> int:
    parser = Parser(prog="edgetrack listen", description="Print the datagrams that arrive, and count the gaps.")
    parser.add_argument(
        "address",
        nargs="?",
        default=str(DEFAULT_PORT),
        metavar="[HOST:]PORT",
        help=f"HOST is an address of this machine, or a multicast group to join (default: all, port {DEFAULT_PORT})",
    )
    parser.add_argument("--json", action="store_true", help="print each datagram as a line of JSON")
    parser.add_argument("--count", metavar="N", help="stop after N datagrams")
    parser.add_argument("--timeout", metavar="SECONDS", help="stop after this long a silence")
    options = parser.parse_args(argv)
    count = checked("--count", values.whole(1, 10**12), options.count) if options.count else math.inf
    timeout = checked("--timeout", values.real(0.001, 10**6), options.timeout) if options.timeout else None
    if options.address.isdecimal():
        host, port = "", checked("the port", values.whole(1, 65535), options.address)
    else:
        host, port = checked("the address", values.address, options.address)

    counter = SequenceCounter()
    with contextlib.ExitStack() as stack:
        try:
            receiver = _bind(host, port, stack)
        except OSError as error:
            print(f"edgetrack: cannot listen on {options.address}: {error.strerror}", file=sys.stderr)
            return 1
        receiver.settimeout(timeout)
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        with contextlib.suppress(KeyboardInterrupt, TimeoutError):
            print(f"listening on {host or 'every address,'} port {port}", file=sys.stderr, flush=True)
            while counter.received < count:
                _show(receiver.recv(65535), counter, options.json)
    print(counter, file=sys.stderr if options.json else sys.stdout)
    return 1 if timeout and not counter.received else 0


def _bind(host: str, port: int, stack: contextlib.ExitStack) -> socket.socket:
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


def _show(datagram: bytes, counter: SequenceCounter, as_json: bool) -> None:
    try:
        message = wire.decode(datagram)
        line = _line(message)
    except (ValueError, LookupError, TypeError, OverflowError):
        counter.unreadable += 1
        return
    if remark := counter.count(message["run"], message["seq"]):
        print(f"-- {remark}", file=sys.stderr if as_json else sys.stdout)
    print(json.dumps(message) if as_json else line, flush=True)


def _line(message: dict[str, Any]) -> str:
    """Only numbers and known words get through, so a stray datagram cannot write to the terminal."""
    if message["state"] not in wire.STATES or not isinstance(message["run"], int):
        raise ValueError("not a report")
    line = "seq {seq:<6d} frame {frame:<6d} {time:9.3f} s  {state:11}".format_map(message)
    for target in message["targets"]:
        if len(message["targets"]) > 1:
            line += f" [{target['id']:d} {'tracking' if target['state'] == 'tracking' else 'lost'}]"
        line += " box {:.1f},{:.1f},{:.1f},{:.1f}  confidence {:.2f} ".format(*target["box"][:4], target["confidence"])
    return line + f" latency {message['latency'] * 1e3:.2f} ms"
