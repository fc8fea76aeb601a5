"""--events."""

import contextlib
import datetime
import json
import os
import threading
import time

import cv2
import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, RESULT, report, wait_until

from edgetrack.cli.main import main
from edgetrack.commands import Command, Identity
from edgetrack.evaluation.formats import convert
from edgetrack.media.capture import Capture
from edgetrack.outputs.event_folder import EventFolder, picture_name
from edgetrack.outputs.events import EventOutput

LOST = RESULT._replace(state="lost")
LABEL = '</b>"é", =1'
NOISE = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)


def lines_in(folder, name="events.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def play(folder, results, frames=None):
    """A command in place of a result ends the target."""
    with contextlib.closing(EventOutput(EventFolder(folder, 10**7, live=False))) as events:
        for number, result in enumerate(results):
            each = (
                report(number, None)._replace(commands=(result,))
                if isinstance(result, Command)
                else report(number, result)
            )
            capture = Capture(frames(number) if frames else NOISE, 0)
            events.send(each._replace(capture=capture, identities={1: Identity("detector", LABEL)}))
    return lines_in(folder)


def test_a_visit_has_its_lines_and_a_flicker_is_none(tmp_path):
    visit = [RESULT] * 5 + [LOST] * 2 + [RESULT] * 3 + [LOST] * 20 + [RESULT] * 30 + [LOST] * 30
    lines = play(tmp_path / "events", [*visit, Command("drop", 1, origin="expiry"), {2: RESULT}])
    assert [(line["event"], line["id"], line["frame"], line.get("reason")) for line in lines] == [
        ("start", 1, 0, None),
        ("lost", 1, 10, None),
        ("found", 1, 30, None),
        ("lost", 1, 60, None),
        ("end", 1, 90, "expired"),
        ("start", 2, 91, None),
        ("end", 2, 91, "stopped"),
    ]
    assert (lines[4]["label"], lines[4]["origin"], lines[4]["seconds"]) == (LABEL, "detector", 2)
    assert datetime.datetime.fromisoformat(lines[0]["date"]).timestamp() == pytest.approx(time.time(), abs=60)
    files = [tmp_path / "events", *(tmp_path / "events").iterdir()]
    assert {path.name for path in files} == {"events", "events.jsonl", lines[0]["picture"], lines[-1]["picture"]}
    assert not any(path.stat().st_mode & 0o077 for path in files)


@pytest.mark.parametrize("kind", ["bgr", "grey", "yuv420"])
def test_the_picture_is_the_visits_best_in_its_true_colours(tmp_path, kind):
    at_the_edge, blurred = RESULT._replace(box=(-30, 50, 80, 60)), RESULT._replace(velocity=(900, 0))
    results = [at_the_edge] * 20 + [blurred] * 20 + [RESULT] * 20 + [RESULT._replace(confidence=0.4)] * 20

    def frames(number):
        return convert(np.full((240, 320, 3), (40, 90, 200) if 40 <= number < 60 else 0, np.uint8), kind)

    picture = cv2.imread(str(tmp_path / play(tmp_path, results, frames)[0]["picture"]))
    wanted = frames(40)[0, 0] if kind == "grey" else (40, 90, 200)
    assert abs(picture.astype(int) - wanted).max() <= 4


def test_the_folder_keeps_to_its_limit_across_restarts_says_so_and_spares_other_files(tmp_path, caplog):
    caplog.set_level("INFO")
    (tmp_path / "mine.jpg").write_bytes(b"mine")
    for run in range(2):
        with contextlib.closing(EventFolder(tmp_path, 10**6, live=False)) as folder:
            for number in range(20):
                name = picture_name(1.8e9 + 100 * run + number, 1)
                folder.add_picture(name, NOISE)
                for _ in range(8):
                    folder.add_line({"event": "start", "picture": name, "unix_time": 0, "label": "x" * 700})
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 10**6
    assert (tmp_path / name).exists()
    assert (tmp_path / "mine.jpg").read_bytes() == b"mine"
    assert "pictures, up to visit-" in caplog.text
    assert "the oldest lines" in caplog.text
    assert any(line["event"] == "removed" for line in lines_in(tmp_path))


def test_a_restart_lists_earlier_visits_and_writes_on_after_half_a_line(tmp_path):
    name = play(tmp_path, [RESULT])[0]["picture"]
    with (tmp_path / "events.jsonl").open("ab") as file:
        file.write(b'{"event": "st\0\0')
    with contextlib.closing(EventFolder(tmp_path, 10**7, live=True)) as folder:
        wait_until(folder.latest_visits)
        assert [visit["event"] for visit in folder.latest_visits()] == ["end"]
        assert folder.picture(name) == (tmp_path / name).read_bytes()
        assert folder.picture("events.jsonl") is None
        folder.add_line({"event": "next"})
    assert (tmp_path / "events.jsonl").read_bytes().endswith(b'\n{"event": "next"}\n')


def test_a_stuck_disk_costs_a_live_run_events_and_no_wait(tmp_path, monkeypatch, caplog):
    release = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: release.wait(PATIENCE_SECONDS))
    with contextlib.closing(EventFolder(tmp_path, 10**8, live=True)) as folder:
        for number in range(1100):
            folder.add_line({"event": "start"})
            folder.add_picture(picture_name(number, 1), NOISE[:8, :8])
        assert "cannot keep up" in caplog.text
        release.set()
        wait_until(lambda: len(list(tmp_path.glob("*.jpg"))) == 16)


def test_the_command_keeps_events_and_refuses_a_file_for_the_folder(tmp_path, capsys):
    assert main(["--demo", "--frames", "5", "--events", str(tmp_path / "seen")]) == 0
    assert [line["event"] for line in lines_in(tmp_path / "seen")] == ["start", "end"]
    assert main(["--demo", "--events", str(tmp_path / "seen/events.jsonl")]) == 1
    assert "name a folder" in capsys.readouterr().err
