"""A trajectory: the trail on the video, and `edgetrack plot`."""

import numpy as np
import pytest
from footage_support import play

from edgetrack.cli.main import main
from edgetrack.evaluation.path_plot import read_paths
from edgetrack.sources.clip import Clip

TABLE = """frame,time,id,state,x,y,w,h,confidence,label
0,0.0,1,tracking,10.5,20,4,6,1,"a,b;c"
1,0.5,1,lost,90,90,4,6,0,
2,1.0,1,tracking,30,40,4,6,1,
0,0.0,1,tracking,50,60,4,6,1,
"""
GAP = [np.nan] * 3


def test_the_trail_follows_the_target_for_its_seconds(tmp_path):
    assert main(["--demo", "--frames", "61", "--video", str(tmp_path / "a.avi"), "--trail", "1"]) == 0
    blue, green, red = np.moveaxis(play(Clip(tmp_path / "a.avi", bgr=True))[0][-1].astype(int), 2, 0)
    rows, columns = np.nonzero((blue - green > 60) & (red - green > 60))
    assert [columns.min(), columns.max(), rows.min(), rows.max()] == pytest.approx([91, 128, 44, 96], abs=8)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode(),
        TABLE.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n,,,,,,,,,\r\n",
        TABLE.replace(",", ";").replace(".", ",").replace("a;b", "é").encode("cp1252"),
    ],
    ids=["clean", "Windows", "a German spreadsheet"],
)
def test_a_path_breaks_at_a_loss_and_a_restart(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    np.testing.assert_equal(read_paths(tmp_path / "t.csv"), {"1": [[0, 12.5, 23], GAP, [1, 32, 43], GAP, [0, 52, 63]]})


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n", "no column time"), (TABLE + "3,1.5,1,tra", "line 6"), (TABLE.replace("tracking", "lost"), "0 targets")],
)
def test_a_table_that_cannot_be_plotted_is_refused(tmp_path, capsys, text, message):
    (tmp_path / "t.csv").write_text(text)
    assert main(["plot", str(tmp_path / "t.csv"), str(tmp_path / "a.png")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "a.png").exists()
