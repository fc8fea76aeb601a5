"""Detections, points and labels, through a running edgetrack."""

import csv
import json
import signal

import pytest
from app_support import PATIENCE_SECONDS, Receiver, wait_until
from control_support import serving

from edgetrack.cli.main import main

LABEL = '=HYPERLINK("x"), é;'
SQUARE, OTHER = [40, 60, 40, 40], [200, 150, 40, 40]


def detect_until_known(running, detections, key="frame"):
    def post():
        status = running.ask("GET", "/api/status").json()
        running.status()  # Lets a frame pass, as a detector would.
        body = {key: status[key], "detections": detections}
        assert running.ask("POST", "/api/detections", body).json() == {"frame": status["frame"]}
        return [target["label"] for target in status["targets"]] == [each.get("label") for each in detections]

    running.status()
    wait_until(post)


@pytest.mark.parametrize("key", ["frame", "time"])
def test_detections_start_labelled_targets_and_their_recording_replays_to_the_same_table(tmp_path, key):
    live, again, recording = tmp_path / "live.csv", tmp_path / "again.csv", tmp_path / "a.etrec"
    with Receiver() as receiver:
        options = "--output", live, "--record", recording, "--events", tmp_path / "events", "--udp", receiver.address
        with serving(tmp_path, *options) as running:
            running.set_scene("[[40, 60], [200, 150]]")
            detections = [{"box": [42, 58, 43, 41], "score": 0.9, "label": LABEL}, {"box": OTHER, "score": 0.8}]
            detect_until_known(running, detections, key)
            for _ in range(4):
                detect_until_known(running, [detections[0] | {"box": [38, 60, 50, 40]}, detections[1]], key)
            assert [target["origin"] for target in running.status()["targets"]] == ["detector"] * 2
            running.process.send_signal(signal.SIGTERM)
            assert running.process.wait(PATIENCE_SECONDS) == 0
        assert not any("label" in target for message in receiver.waiting() for target in message["targets"])
    assert main(["--replay", str(recording), "--output", str(again)]) == 0
    assert again.read_bytes() == live.read_bytes()
    assert b'"kind": "correct"' in recording.read_bytes()
    with live.open(encoding="utf-8") as file:
        assert {(row["id"], row["label"]) for row in csv.DictReader(file)} == {("1", f"'{LABEL}"), ("2", "")}
    assert json.loads((tmp_path / "events/events.jsonl").read_text().splitlines()[0])["label"] == LABEL


def test_bad_or_late_detections_are_refused_with_their_cause(tmp_path):
    with serving(tmp_path) as running:
        wait_until(lambda: running.status()["time"] > 1.2)
        for body, code, cause in [
            ({"frame": 0, "detections": []}, 409, "at most a second late"),
            ({"time": -5, "detections": []}, 409, "at most a second late"),
            ({"frame": 10**6, "detections": []}, 400, "no such frame yet"),
            ({"time": 1.8e9, "detections": []}, 400, "no such frame yet"),
            ({"frame": 1, "time": 1, "detections": []}, 400, "not both"),
            ({"detections": {}}, 400, "must be a list"),
            ({"detections": [{"bbox": SQUARE}]}, 400, "no keys but box, score, label"),
            ({"detections": [{"box": SQUARE, "score": 90}]}, 400, "from 0 to 1"),
            ({"detections": [{"box": SQUARE, "label": "x" * 101}]}, 400, "at most 100 characters"),
            ({"detections": [{"box": [0.1, 0.2, 0.3, 0.4]}]}, 400, "in pixels"),
        ]:
            answer = running.ask("POST", "/api/detections", body)
            assert (answer.status, cause in answer.json()["error"]) == (code, True), answer.body
        assert {running.ask("POST", "/api/detections", {"detections": []}).status for _ in range(90)} == {200}


def test_a_point_is_enough_for_the_flag_the_api_and_ctl_and_a_label_outlives_a_restart(tmp_path, capsys):
    (tmp_path / "scene").write_text("[[40, 60], [200, 150], [220, 30]]")
    with serving(tmp_path, "--point", "60,80") as running:
        assert running.ask("POST", "/api/targets", {"point": [220, 170]}).json() == {"id": 2}
        assert main(["ctl", "--state-directory", str(tmp_path), "add", "240,50", "--label", "Rex"]) == 0
        boxes = [number for target in running.status()["targets"] for number in target["box"]]
        assert boxes == pytest.approx([*SQUARE, *OTHER, 220, 30, 40, 40], abs=8)
        assert "inside the 320x240" in running.ask("POST", "/api/targets", {"point": [400, 1]}).json()["error"]
        wait_until((tmp_path / "targets/3.target").exists)
    with serving(tmp_path, "--point", "60,80") as running:
        running.status()
        assert main(["ctl", "--state-directory", str(tmp_path)]) == 0
    assert capsys.readouterr().out.endswith("  Rex\n")


def test_a_field_of_view_gives_the_datagram_its_focal_length_and_the_status_its_bearings(tmp_path, capsys):
    with (
        Receiver() as receiver,
        serving(tmp_path, "--fov", 90, "--box", "40,60,40,40", "--udp", receiver.address) as run,
    ):
        assert run.status()["targets"][0]["bearing"] == pytest.approx([-32, 12], abs=0.3)
        assert receiver.waiting()[0]["focal"] == 160
        assert main(["ctl", "--state-directory", str(tmp_path)]) == 0
    assert "bearing -3" in capsys.readouterr().out
