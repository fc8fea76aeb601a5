"""`edgetrack listen`: print the datagrams that arrive, and count the gaps between them."""

import contextlib
import json
import math
import select
import signal
import socket
import sys
import time
from typing import Any

from edgetrack.cli.arguments import Parser
from edgetrack.outputs import wire
from edgetrack.outputs.receiver import SequenceCounter, open_receiver
from edgetrack.pipeline import values
from edgetrack.pipeline.settings import checked

DEFAULT_PORT = 5005
_LONGEST_WAIT = 0.25  # Seconds. Python handles a signal that comes just before a wait only after it.


def main(argv: list[str]) -> int:
    parser = Parser(prog="edgetrack listen", description="Print the datagrams that arrive, and count the gaps.")
    parser.add_argument(
        "address",
        nargs="?",
        default=str(DEFAULT_PORT),
        metavar="[HOST:]PORT",
        help=f"HOST is an address of this machine, or a multicast group to join (default: all, port {DEFAULT_PORT})",
    )
    parser.add_argument(
        "--json", action="store_true", help="print each datagram as a line of JSON, and the rest on stderr"
    )
    parser.add_argument("--count", metavar="N", help="stop after N datagrams")
    parser.add_argument(
        "--timeout", metavar="SECONDS", help="stop after this long a silence; exit with 1 if nothing came"
    )
    options = parser.parse_args(argv)
    count = checked("--count", values.whole(1, 10**12), options.count) if options.count else math.inf
    timeout = checked("--timeout", values.real(0.001, 10**6), options.timeout) if options.timeout else None
    if options.address.isdecimal():
        host, port = "", checked("the port", values.whole(*values.PORTS), options.address)
    else:
        host, port = checked("the address", values.address, options.address)

    counter = SequenceCounter()
    with contextlib.ExitStack() as stack:
        try:
            receiver = open_receiver(host, port, stack)
        except OSError as error:
            print(f"edgetrack: cannot listen on {options.address}: {error.strerror}", file=sys.stderr)
            return 1
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        with contextlib.suppress(KeyboardInterrupt, TimeoutError):
            print(f"listening on {host or 'every address,'} port {port}", file=sys.stderr, flush=True)
            while counter.received < count:
                _show(_next_datagram(receiver, timeout or math.inf), counter, options.json)
    print(counter, file=sys.stderr if options.json else sys.stdout)
    return 1 if timeout and not counter.received else 0


def _next_datagram(receiver: socket.socket, timeout: float) -> bytes:
    deadline = time.monotonic() + timeout
    while not select.select([receiver], [], [], min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT))[0]:
        if time.monotonic() >= deadline:
            raise TimeoutError
    return receiver.recv(65535)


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
