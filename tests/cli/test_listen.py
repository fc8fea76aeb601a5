import json
import signal
import socket

from app_support import PATIENCE_SECONDS, Receiver, free_port, python, report

from edgetrack.cli.main import main
from edgetrack.outputs import wire


def listen_to(datagrams, *options):
    port = free_port()
    with python("-m", "edgetrack", "listen", f"127.0.0.1:{port}", *options) as listener:
        assert "listening" in listener.stderr.readline()
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for datagram in datagrams:
                sender.sendto(datagram, ("127.0.0.1", port))
        if not datagrams:
            listener.send_signal(signal.SIGTERM)
        out, _ = listener.communicate(timeout=PATIENCE_SECONDS)
    assert listener.returncode == 0
    return out.splitlines()


def test_both_forms_are_printed_and_strays_are_only_counted():
    good = wire.encode_json(report(), 1, 0, 0.001)
    strays = [
        b"hello",
        b'{"version":1}',
        good.replace(b"tracking", b"\\u001b[2J"),
        good.replace(b'"run":1', b'"run":[]'),
    ]
    later = [wire.encode_binary(report(3), 1, 3, 0.001), wire.encode_json(report(0, None, "camera_down"), 2, 0, 0)]
    first, gap, second, restart, down, total = listen_to([good, *strays, *later], "--count", 3)
    assert "box 100.0,50.5,40.0,30.2" in first
    assert first.split()[6:] == second.split()[6:]
    assert gap == "-- gap: 2 missed"
    assert "restarted" in restart
    assert "camera_down" in down
    assert total == "3 received, 2 missed in 1 gaps, 0 late, 4 unreadable"


def test_json_output_holds_nothing_else():
    lines = listen_to([wire.encode_binary(report(), 1, seq, 0) for seq in (0, 9)], "--json", "--count", 2)
    assert [json.loads(line)["seq"] for line in lines] == [0, 9]


def test_a_signal_ends_it_with_the_totals():
    assert listen_to([]) == ["0 received, 0 missed in 0 gaps, 0 late, 0 unreadable"]


def test_a_taken_port_and_a_silent_one_both_fail(capsys):
    with Receiver() as holder:
        assert main(["listen", holder.address]) == 1
    assert "Address already in use" in capsys.readouterr().err
    assert main(["listen", holder.address, "--timeout", "0.01"]) == 1
    assert "0 received" in capsys.readouterr().out
