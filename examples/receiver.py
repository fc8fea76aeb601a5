"""Receive edgetrack's JSON datagrams with the standard library alone: python receiver.py [PORT [HOST]]"""

import json
import socket
import sys

SILENCE_SECONDS = 2.0
STALE_SECONDS = 0.25


def reports(port=5005, host="0.0.0.0"):
    """Yield each fresh report, and None after each silence. Late, repeated and stale datagrams are dropped."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind((host, int(port)))
        receiver.settimeout(SILENCE_SECONDS)
        print(f"listening on port {port}", file=sys.stderr, flush=True)
        run, seq = None, 0
        while True:
            try:
                report = json.loads(receiver.recv(1400))
                if report["version"] != 1:
                    continue
            except TimeoutError:
                yield None
                continue
            except (ValueError, KeyError, TypeError):
                continue  # Something else was sent to this port.
            # A new run is a restarted sender, which counts from 0 again.
            if report["run"] == run and not 0 < (report["seq"] - seq) % 2**32 < 2**31:
                continue
            run, seq = report["run"], report["seq"]
            if report["latency"] <= STALE_SECONDS:
                yield report


if __name__ == "__main__":
    for report in reports(*sys.argv[1:]):
        if report is None:
            print("the sender is down", flush=True)
        elif not report["targets"]:
            print(report["state"], flush=True)
        else:
            for target in report["targets"]:
                box = target["box"] if target["state"] == "tracking" else ()  # A lost target's box is only a guess.
                print(target["id"], target["state"], *box, flush=True)
