import os
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from app_support import RESULT, calling, in_namespace, output_of, report

from edgetrack.commands import Identity
from edgetrack.outputs.base import OutputError
from edgetrack.outputs.csv_file import CsvOutput
from edgetrack.outputs.table_file import HEADER

ROW = b"0,0.000000,1,tracking,100.00,50.50,40.00,30.25,0.875,\n"


def write(path, existing, reports):
    with closing(CsvOutput(path, existing, live=False)) as table:
        for each in reports:
            table.send(each)
    return path.read_bytes()


def test_one_row_per_target_and_frame(tmp_path):
    reports = [report(0), report(1, None), report(3, {1: RESULT._replace(state="lost"), 4: RESULT})]
    assert write(tmp_path / "t.csv", "refuse", reports) == (
        b"frame,time,id,state,x,y,w,h,confidence,label\n" + ROW + b"3,0.100000,1,lost,100.00,50.50,40.00,30.25,0.875,\n"
        b"3,0.100000,4,tracking,100.00,50.50,40.00,30.25,0.875,\n"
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
    ("before", "kept"),
    [
        (b"", HEADER),
        (HEADER[:9], HEADER),
        (HEADER + ROW + ROW[:20] + bytes(99), HEADER + ROW),
        (HEADER + ROW + ROW[:-3] + bytes(200_000), HEADER + ROW),
        (bytes(200_000), HEADER),
        (ROW, ROW),
        (HEADER + ROW[:-1], HEADER + ROW),
    ],
    ids=range(7),
)
def test_appending_mends_what_a_power_cut_logrotate_or_an_editor_left(tmp_path, before, kept):
    (tmp_path / "t.csv").write_bytes(before)
    assert write(tmp_path / "t.csv", "append", [report()]) == kept + ROW


def test_a_table_that_was_saved_on_windows_keeps_its_line_ends(tmp_path):
    before = b"\xef\xbb\xbf" + (HEADER + ROW).replace(b"\n", b"\r\n")
    (tmp_path / "t.csv").write_bytes(before)
    assert write(tmp_path / "t.csv", "append", [report()]) == before + ROW.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: os.truncate(path, 0), lambda path: path.rename(f"{path}.1")]
)
@pytest.mark.parametrize("existing", ["refuse", "overwrite", "append"])
def test_a_live_table_starts_anew_when_its_file_is_taken_away(tmp_path, harm, existing):
    with closing(CsvOutput(tmp_path / "t.csv", existing, live=True)) as table:
        table.send(report(captured=0))
        harm(tmp_path / "t.csv")
        table.send(report(captured=1))
    assert (tmp_path / "t.csv").read_bytes() == HEADER + ROW


def test_a_service_leaves_someone_elses_file_alone_and_goes_on(tmp_path, caplog):
    path = tmp_path / "t.csv"
    path.write_bytes(b"precious\n")
    with closing(CsvOutput(path, "append", live=True, service=True)) as table:
        table.send(report(captured=0))
        assert "not a table that edgetrack wrote" in caplog.text
        assert path.rename(tmp_path / "moved").read_bytes() == b"precious\n"
        table.send(report(captured=1))
    assert path.read_bytes() == HEADER + ROW


def test_a_service_neither_waits_for_a_pipes_reader_nor_ends_with_it(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with closing(CsvOutput(path, "append", live=True, service=True)) as table:
        for visit in range(2):
            table.send(report(captured=visit * 10_000))
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
                for second in range(1, 3000):
                    table.send(report(captured=visit * 10_000 + second))
                header, *rows = reader.read().splitlines(keepends=True)
            assert (header, set(rows)) == (HEADER, {ROW})


def test_a_limited_table_keeps_its_newest_rows_and_whatever_it_did_not_write_under_the_limit(tmp_path):
    history = HEADER + ROW * 100
    (tmp_path / "t.csv").write_bytes(history)
    with closing(CsvOutput(tmp_path / "t.csv", "append", live=True, limit=1000)) as table:
        for frame in range(200):
            table.send(report(frame, captured=frame))
    assert sorted(os.listdir(tmp_path)) == ["t.csv", "t.kept.csv", "t.older.csv"]
    assert (tmp_path / "t.kept.csv").read_bytes() == history
    parts = [(tmp_path / name).read_bytes() for name in ("t.older.csv", "t.csv")]
    assert all(part.startswith(HEADER) and len(part) <= 1000 for part in parts)
    frames = [int(row.split(b",")[0]) for part in parts for row in part.splitlines()[1:]]
    assert frames == list(range(200 - len(frames), 200))
    assert len(frames) > 15


def test_a_live_table_leaves_room_on_the_disk(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**10, free=10**7))
    with closing(CsvOutput(tmp_path / "t.csv", "append", live=True)) as table:
        table.send(report())
    assert not (tmp_path / "t.csv").read_bytes()
    assert "nearly full" in caplog.text


def test_a_full_disk_fails_a_replay():
    with pytest.raises(OutputError, match="No space left"):
        CsvOutput(Path("/dev/full"), "refuse", live=False).send(report())


def write_through_disk_faults(folder):
    """Runs on a small disk of its own, which starts read-only."""
    path = Path(folder, "t.csv")
    with closing(CsvOutput(path, "append", live=True)) as table:
        table.send(report(0, captured=0))
        assert os.system(f"mount -o remount,rw {folder}") == 0
        Path(folder, "ballast").write_bytes(bytes(15 * os.sysconf("SC_PAGESIZE")))
        for frame in range(1, 5000):
            table.send(report(frame, captured=frame))
        Path(folder, "ballast").unlink()
        table.send(report(5000, captured=5000))
    print(path.read_text(), end="")


def test_a_live_table_outlives_a_read_only_and_then_full_disk_with_whole_rows(tmp_path):
    disk = in_namespace("mount", f"mount -t tmpfs -o ro,nr_blocks=20 small {tmp_path}")
    program = calling(write_through_disk_faults, str(tmp_path))
    header, *rows = output_of("-c", program, prefix=disk).splitlines(keepends=True)
    assert header == HEADER.decode()
    assert all(row.count(",") == 9 and row.endswith(",0.875,\n") for row in rows)
    assert [int(row.split(",")[0]) for row in rows] == [*range(1, len(rows)), 5000]
    assert 10 < len(rows) < 4000


def test_a_table_from_before_labels_keeps_its_columns_until_it_starts_anew(tmp_path):
    path, old = tmp_path / "t.csv", HEADER.replace(b",label", b"") + ROW.replace(b",\n", b"\n")
    labelled = report()._replace(identities={1: Identity("detector", "a,b")})
    path.write_bytes(old)
    with closing(CsvOutput(path, "append", live=True)) as table:
        table.send(labelled)
        assert path.read_bytes() == old + ROW.replace(b",\n", b"\n")
        path.write_bytes(b"")
        for seconds in 2, 4:
            table.send(labelled._replace(captured=labelled.captured + seconds))
    assert path.read_bytes() == HEADER + 2 * ROW.replace(b",\n", b',"a,b"\n')
