"""A status line once a second, for a terminal or for systemd, whose watchdog it also feeds."""

import contextlib
import os
import socket
import sys
import time

from edgetrack.outputs.base import Report
from edgetrack.system.logs import CLEAR_LINE

STATUS_SECONDS = 1.0


def describe(report: Report, rate: float | None = None) -> str:
    words = report.state.replace("_", " ")
    targets = list(report.targets.values())
    if len(targets) == 1:
        words += " at {:.0f},{:.0f},{:.0f},{:.0f}, confidence {:.2f}".format(*targets[0].box, targets[0].confidence)
    elif targets:
        words = f"tracking {sum(target.state == 'tracking' for target in targets)} of {len(targets)} targets"
    if report.state != "camera_down":
        words += f", frame {report.frame}" + ("" if rate is None else f", {rate:.1f} frames/s")
    return words


class _Status:
    def __init__(self, period: float) -> None:
        self._period = period
        self._shown: tuple[float, int] | None = None

    def send(self, report: Report) -> None:
        now = time.monotonic()
        if self._shown is None:
            self._show(describe(report))
        elif (elapsed := now - self._shown[0]) >= self._period:
            self._show(describe(report, (report.frame - self._shown[1]) / elapsed))
        else:
            return
        self._shown = now, report.frame

    def _show(self, line: str) -> None:
        raise NotImplementedError


class TerminalStatus(_Status):
    def __init__(self) -> None:
        super().__init__(STATUS_SECONDS)

    def close(self) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        with contextlib.suppress(OSError):  # The terminal may have hung up.
            print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)


class SystemdStatus(_Status):
    """Speaks sd_notify. Only reports drive it, so a loop that hangs sets the watchdog off.

    The first report tells systemd that the service is ready, even if it is one of `camera_down`.
    """

    def __init__(self, address: str) -> None:
        watchdog_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        super().__init__(min(STATUS_SECONDS, watchdog_seconds / 4 or STATUS_SECONDS))
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._ready = "READY=1\n"

    def close(self) -> None:
        self._socket.close()

    def _show(self, line: str) -> None:
        with contextlib.suppress(OSError):  # While systemd is too busy to read, the next message will do.
            self._socket.sendto(f"{self._ready}WATCHDOG=1\nSTATUS={line}".encode(), self._address)
            self._ready = ""
