import errno
import io
import re
import sys

import pytest
from app_support import report

from edgetrack.outputs import progress


def drawn(capsys, total, frames):
    """Each line that the bar showed, the last being what it left on the terminal."""
    bar = progress.ProgressBar(total)
    for frame in range(frames):
        bar.send(report(frame, None))
    bar.close()
    bar.close()
    return [line.strip() for line in capsys.readouterr().err.split("\r") if line]


@pytest.mark.parametrize(
    ("total", "frames", "line"),
    [
        (4, 1, r"25%\|.*\| 1/4 \[.*, no target\]"),
        (22, 11, r"50%\|.*\| 11/22 \[\d\d:\d\d<\d\d:\d\d, *[\d.]+ frames/s, no target\]"),
        (None, 11, r"11 frames \[\d\d:\d\d, *[\d.]+ frames/s, no target\]"),
        (10, 11, r"11 frames \[\d\d:\d\d, *[\d.]+ frames/s, no target\]"),
    ],
)
def test_it_shows_a_bar_or_without_a_true_total_a_count(monkeypatch, capsys, total, frames, line):
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)
    assert re.fullmatch(line, drawn(capsys, total, frames)[-2])


def test_the_bar_is_redrawn_rarely_and_then_cleared(monkeypatch, capsys):
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 3600)
    first, last = drawn(capsys, None, 6)
    assert (first.startswith("1 frames"), last) == (True, "")


def test_nothing_is_drawn_before_the_first_frame(capsys):
    assert drawn(capsys, 5, 0) == []


def test_a_terminal_that_hung_up_does_not_stop_the_run(monkeypatch):
    class HungUp(io.StringIO):
        def write(self, text):
            attempts.append(text)
            raise OSError(errno.EIO, "Input/output error")

    attempts = []
    monkeypatch.setattr(sys, "stderr", HungUp())
    bar = progress.ProgressBar(3)
    for frame in range(3):
        bar.send(report(frame))
    bar.close()
    assert attempts
