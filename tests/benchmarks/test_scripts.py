"""The benchmark scripts, run whole at a small size."""

import os
import re
import runpy
import sys

import cv2
import pytest
from app_support import ROOT, output_of
from evaluation_support import rows, write_labelled_clip

import edgetrack

BENCHMARKS = ROOT / "benchmarks"


def test_components_script_writes_its_table_and_plot(tmp_path, capsys):
    write_labelled_clip(tmp_path, "david", 60)
    write_labelled_clip(tmp_path, "girl", 5)
    main = runpy.run_path(str(BENCHMARKS / "components.py"))["main"]
    assert main([str(tmp_path), str(tmp_path / "plot.png"), "--components", "100,8", "--seeds", "1"]) == 0
    table = rows(capsys.readouterr().out, f"{edgetrack.DEFAULT_METHOD} on 2 clips")
    assert [row["components"] for row in table] == ["8", "100"]
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 0


@pytest.mark.skipif(sys.platform != "linux", reason="the script reads /proc")
def test_memory_script_measures_the_demo_and_a_long_run(capsys):
    assert runpy.run_path(str(BENCHMARKS / "memory.py"))["main"](["--frames", "200"]) == 0
    output = capsys.readouterr().out
    assert float(rows(output, "Peak")[-1]["MB"]) > 0
    assert [int(row["frame"]) for row in rows(output, "Resident")] == list(range(20, 201, 20))


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads Linux's process tables")
def test_the_loop_benchmark_runs_through_its_faults():
    pytest.importorskip("edgetrack.control.server")
    printed = output_of(BENCHMARKS / "frame_loop.py", 800)
    assert re.search(r"stalled client *\| *[1-9]", printed)
    assert re.search(r"^\| *800 ", printed, re.MULTILINE)


def test_the_latency_benchmark_times_each_datagram(tmp_path, capsys):
    write_labelled_clip(tmp_path, "david", 8)
    assert runpy.run_path(str(BENCHMARKS / "latency.py"))["main"]([str(tmp_path)]) == 0
    (row,) = rows(capsys.readouterr().out, "Frame to datagram")
    assert 0 < float(row["median ms"]) <= float(row["99th percentile ms"])
