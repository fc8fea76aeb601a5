import types

import numpy as np
import pytest

from edgetrack.outputs import progress
from edgetrack.system.logs import CLEAR_LINE


@pytest.mark.parametrize(
    ("done", "total", "seconds", "line"),
    [
        (1, 4, 0, "[######------------------] 1/4"),
        (1001, 2002, 100, "[############------------] 1001/2002, 1:40 left, 10 frames/s"),
        (11, None, 1, "11 frames, 10 frames/s"),
        (11, 10, 1, "11 frames, 10 frames/s"),
    ],
)
def test_progress(done, total, seconds, line):
    assert progress.progress(done, total, seconds) == line


def test_the_bar_is_redrawn_rarely_and_then_cleared(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", types.SimpleNamespace(monotonic=iter(np.arange(9) / 16).__next__))
    bar = progress.ProgressBar(None)
    for _ in range(6):
        bar.send(types.SimpleNamespace(state="no_target"))
    bar.close()
    assert capsys.readouterr().err.split(CLEAR_LINE) == [
        "",
        "1 frames, no target",
        "5 frames, 16 frames/s, no target",
        "",
    ]
