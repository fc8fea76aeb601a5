import select
import socket
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from app_support import (
    PATIENCE_SECONDS,
    Receiver,
    calling,
    free_port,
    in_namespace,
    output_of,
    python,
    report,
    wait_until,
)

from edgetrack.outputs import udp
from edgetrack.outputs.udp import UdpOutput


@pytest.fixture
def names(monkeypatch):
    """The only names that resolve: each maps to a function that returns its address."""
    table, real = {}, socket.getaddrinfo

    def getaddrinfo(host, port, type, flags):
        return real(table[host]() if host in table and not flags else host, port, 0, type, 0, socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(udp, "RETRY_LOOKUP_SECONDS", 0.005)
    monkeypatch.setattr(udp, "REFRESH_LOOKUP_SECONDS", 0.005)
    return table


def test_every_destination_gets_every_datagram_though_one_has_no_receiver():
    with Receiver() as one, Receiver() as other:
        addresses = [("127.0.0.1", free_port()), ("127.0.0.1", one.port), ("localhost", other.port)]
        with closing(UdpOutput(addresses)) as output:
            for frame in range(5):
                output.send(report(frame))
        first, second = ([receiver.next() for _ in range(5)] for receiver in (one, other))
    assert first == second
    assert [message["seq"] for message in first] == [0, 1, 2, 3, 4]


def test_a_name_that_resolves_only_later_and_then_moves(names, caplog):
    with Receiver() as receiver, closing(UdpOutput([("base.test", receiver.port)])) as output:
        output.send(report())
        assert not receiver.waiting()
        assert "cannot resolve base.test" in caplog.text
        names["base.test"] = lambda: "127.0.0.2"
        with socket.socket(type=socket.SOCK_DGRAM) as first_home:
            first_home.bind(("127.0.0.2", receiver.port))
            wait_until(lambda: output.send(report()) or select.select([first_home], [], [], 0)[0])
        names["base.test"] = lambda: "127.0.0.1"
        wait_until(lambda: output.send(report()) or receiver.waiting())


def test_a_resolver_that_hangs_holds_up_no_other_destination(names, monkeypatch):
    release = threading.Event()
    names["slow.test"] = lambda: release.wait(PATIENCE_SECONDS) and "127.0.0.1"
    monkeypatch.setattr(udp, "FIRST_LOOKUP_SECONDS", 0.01)
    with (
        Receiver() as slow,
        Receiver() as quick,
        closing(UdpOutput([("slow.test", slow.port), ("127.0.0.1", quick.port)])) as output,
    ):
        output.send(report())
        assert quick.next()["seq"] == 0
        assert not slow.waiting()
        release.set()
        wait_until(lambda: output.send(report()) or slow.waiting())
    wait_until(lambda: "resolve slow.test" not in [thread.name for thread in threading.enumerate()])


def lose_and_regain_the_network():
    """Runs in a network namespace of its own, where loopback starts down."""
    with closing(UdpOutput([("127.0.0.1", 5005)])) as output, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        for frame in range(100):
            output.send(report(frame))
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        receiver.bind(("127.0.0.1", 5005))
        output.send(report(100))
        sys.stdout.buffer.write(receiver.recv(2000))


def test_the_network_down_is_logged_once_and_sending_resumes():
    program = calling(lose_and_regain_the_network)
    with python("-c", program, prefix=in_namespace("net", "ip link set lo down")) as child:
        out, err = child.communicate(timeout=PATIENCE_SECONDS)
    assert '"seq":100,' in out
    assert err.count("cannot send to 127.0.0.1 port 5005") == 1


def send_to_listen(destination, *listening):
    """Runs in a network namespace of its own."""
    with python("-m", "edgetrack", "listen", *listening, "--count", 1, "--timeout", PATIENCE_SECONDS) as listener:
        assert "listening" in listener.stderr.readline()
        with closing(UdpOutput([(destination, 5005)])) as output:
            wait_until(lambda: output.send(report()) or listener.poll() is not None)
        print(listener.stdout.read())


@pytest.mark.parametrize(
    "route",
    [("::1",), ("192.0.2.255",), ("239.1.2.3", "239.1.2.3:5005"), ("ff02::1234%near", "[ff02::1234%near]:5005")],
    ids=["ipv6", "broadcast", "multicast", "ipv6 multicast"],
)
def test_listen_hears_each_kind_of_address(route):
    network = (
        "ip link set lo up && ip link add name near type veth peer name far && ip link set far up && "
        "ip link set near up && ip address add 192.0.2.1/24 broadcast + dev near && "
        "ip address add fe80::1/64 dev near nodad && ip route add default dev near"
    )
    printed = output_of("-c", calling(send_to_listen, *route), prefix=in_namespace("net", network))
    assert "box 100.0,50.5,40.0,30.2" in printed
