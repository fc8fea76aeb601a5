"""pymavlink as a ground station, an autopilot and a gimbal, on a loopback port of the test's own."""

import contextlib
import socket
import time

import pytest
from app_support import PATIENCE_SECONDS

mavlink = pytest.importorskip("pymavlink.dialects.v20.common")

CAMERA, STATION = 100, (255, 190)


class Peer:
    def __init__(self, read, write):
        self._read, self.write = read, write
        self._parser = mavlink.MAVLink(None)
        self._parser.robust_parsing = True
        self.station, self.heard, self._unread = self.component(*STATION), [], []

    def component(self, system, component):
        return mavlink.MAVLink(self, system, component)

    def next(self, kind=None, condition=lambda _: True):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self._unread = self._unread or self._parser.parse_buffer(self._read()) or []
            if self._unread:
                self.heard.append(message := self._unread.pop(0))
                if kind in (None, message.get_type()) and condition(message):
                    return message
        raise AssertionError(f"no such {kind} came")

    def command(self, command, *parameters, to=(1, CAMERA)):
        """Return the result."""
        self.station.command_long_send(*to, command, 0, *parameters, *[0] * (7 - len(parameters)))
        answer = self.next("COMMAND_ACK")
        assert (answer.command, answer.target_system, answer.target_component) == (command, *STATION)
        return answer.result


@contextlib.contextmanager
def udp_peer():
    """It answers to where the last datagram came from."""
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(PATIENCE_SECONDS)

        def read():
            data, peer.other_end = port.recvfrom(4096)
            return data

        peer = Peer(read, lambda data: port.sendto(data, peer.other_end))
        peer.address = f"udpout:127.0.0.1:{port.getsockname()[1]}"
        yield peer
