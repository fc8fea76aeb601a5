import os
from contextlib import closing
from pathlib import Path

import pytest
from app_support import RESULT, calling, in_namespace, output_of, report

from edgetrack.outputs.base import OutputError
from edgetrack.outputs.csv_file import HEADER, CsvOutput

ROW = b"0,0.000000,1,tracking,100.00,50.50,40.00,30.25,0.875\n"


def write(path, existing, reports):
    with closing(CsvOutput(path, existing, live=False)) as table:
        for each in reports:
            table.send(each)
    return path.read_bytes()


def test_one_row_per_target_and_frame(tmp_path):
    reports = [report(0), report(1, None), report(3, {1: RESULT._replace(state="lost"), 4: RESULT})]
    assert write(tmp_path / "t.csv", "refuse", reports) == (
        b"frame,time,id,state,x,y,w,h,confidence\n" + ROW + b"3,0.100000,1,lost,100.00,50.50,40.00,30.25,0.875\n"
        b"3,0.100000,4,tracking,100.00,50.50,40.00,30.25,0.875\n"
    )


def test_rows_reach_the_disk_within_a_second_of_camera_time(tmp_path):
    with closing(CsvOutput(tmp_path / "t.csv", "refuse", live=True)) as table:
        for captured in (0.0, 0.5):
            table.send(report(captured=captured))
        assert (tmp_path / "t.csv").read_bytes() == HEADER + ROW
        table.send(report(target=None, state="camera_down", captured=1.0))
        assert (tmp_path / "t.csv").read_bytes() == HEADER + ROW * 2


def test_a_file_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b"precious\n")
    with pytest.raises(OutputError, match=r"already exists.*--overwrite"):
        write(path, "refuse", [report()])
    with pytest.raises(OutputError, match="not a table that edgetrack wrote"):
        write(path, "append", [report()])
    assert write(path, "overwrite", []) == b"precious\n"
    assert write(path, "overwrite", [report()]) == HEADER + ROW


@pytest.mark.parametrize(
    ("before", "kept"), [(b"", HEADER), (HEADER[:9], HEADER), (HEADER + ROW + ROW[:20] + bytes(99), HEADER + ROW)]
)
def test_appending_mends_what_a_power_cut_left(tmp_path, before, kept):
    (tmp_path / "t.csv").write_bytes(before)
    assert write(tmp_path / "t.csv", "append", [report()]) == kept + ROW


def test_a_full_disk_fails_a_replay():
    with pytest.raises(OutputError, match="No space left"):
        CsvOutput(Path("/dev/full"), "refuse", live=False).send(report())


def write_through_disk_faults(folder):
    """Runs on a small disk of its own, which starts read-only."""
    path = Path(folder, "t.csv")
    with closing(CsvOutput(path, "append", live=True)) as table:
        table.send(report(0, captured=0))
        assert os.system(f"mount -o remount,rw {folder}") == 0
        Path(folder, "ballast").write_bytes(bytes(os.sysconf("SC_PAGESIZE")))
        for frame in range(1, 5000):
            table.send(report(frame, captured=frame))
        Path(folder, "ballast").unlink()
        table.send(report(5000, captured=5000))
    print(path.read_text(), end="")


def test_a_live_table_outlives_a_read_only_and_then_full_disk_with_whole_rows(tmp_path):
    disk = in_namespace("mount", f"mount -t tmpfs -o ro,nr_blocks=2 small {tmp_path}")
    program = calling(write_through_disk_faults, str(tmp_path))
    header, *rows = output_of("-c", program, prefix=disk).splitlines(keepends=True)
    assert header == HEADER.decode()
    assert all(row.count(",") == 8 and row.endswith(",0.875\n") for row in rows)
    assert [int(row.split(",")[0]) for row in rows] == [*range(1, len(rows)), 5000]
    assert 10 < len(rows) < 4000
