"""`edgetrack eval` and `edgetrack bench`, run whole on generated clips."""

import json
import sys

import cv2
import numpy as np
import pytest
from evaluation_support import rows, write_labelled_clip

import edgetrack
from edgetrack.cli import bench, evaluate

DEFAULT = edgetrack.DEFAULT_METHOD


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_labelled_clip(folder, "david", 60)
    write_labelled_clip(folder, "girl", 5)
    return str(folder)


def test_eval_scores_every_tracker_input_and_variation(clips, capsys):
    options = "--preset fast --components 30 --seeds 2 --input all --variations plain,backwards --cover"
    assert evaluate.main([clips, *options.split()]) == 0
    output = capsys.readouterr().out
    for kind in ("bgr", "grey", "yuv420"):
        accuracy = rows(output, f"Accuracy (2 clips, backwards, {kind})")
        assert [(row["tracker"], row["seeds"]) for row in accuracy] == [
            (f"{DEFAULT}/fast", "2"),
            (f"{DEFAULT}/30", "2"),
        ]
        assert all(float(row["AUC"]) > 0.5 for row in accuracy)
        assert rows(output, f"Cover test (1 clip, {kind})")[0]["runs on target"] == "2 of 2"
    assert list(rows(output, "AUC by variation")[0]) == ["tracker", "plain", "backwards", "mean"]


def test_json_holds_one_record_per_run(clips, capsys):
    assert evaluate.main([clips, "--json", "--seeds", "2"]) == 0
    runs = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["runs"]
    assert [(run["clip"], run["seed"]) for run in runs] == [("david", 0), ("david", 1), ("girl", 0), ("girl", 1)]
    assert runs[0]["score"]["precision"] == 1


def test_tracking_a_target_that_is_labelled_out_of_sight_is_false(tmp_path, capsys):
    write_labelled_clip(tmp_path, "a", 10)
    labels = (tmp_path / "a.txt").read_text().splitlines()
    (tmp_path / "a.txt").write_text("\n".join([*labels[:7], "nan", "nan", "nan"]))
    assert evaluate.main([str(tmp_path), "--per-clip", "on-target,false-tracking"]) == 0
    output = capsys.readouterr().out
    (accuracy,) = rows(output, "Accuracy")
    assert (accuracy["on target"], accuracy["false tracking"]) == ("100.0%", "30.0%")
    assert [rows(output, title)[0][DEFAULT] for title in ("On target", "False tracking")] == ["100.0%", "30.0%"]
    assert evaluate.main([str(tmp_path), "--json"]) == 0
    score = json.loads(capsys.readouterr().out)["summaries"][0]["score"]
    assert (score["on_target"], score["false_tracking"]) == (1, 0.3)


def test_one_run_gives_the_tables_every_plot_and_the_figures_behind_them(clips, tmp_path, capsys):
    assert evaluate.main([clips, "--variations", "plain", "--cover", "--plots", str(tmp_path)]) == 0
    pictures = ["david-cover-bgr-error", "david-plain-bgr-error", "girl-plain-bgr-error"]
    pictures += [f"plain-bgr-{name}" for name in ("precision", "reliability", "speed", "success")]
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == pictures
    scores = json.loads((tmp_path / "scores.json").read_text())
    (summary,) = scores["summaries"]
    assert f"{np.mean(summary['curves']['success']):.3f}" == rows(capsys.readouterr().out, "Accuracy")[0]["AUC"]
    assert summary["curves"]["precision"][scores["thresholds"]["precision"].index(20)] == summary["score"]["precision"]
    reliability = summary["reliability"]
    assert len(scores["thresholds"]["reliability"]) == len(reliability["frames"]) + 1
    assert sum(reliability["frames"]) == 59 + 4
    assert reliability["overlapping"] == [1 if frames else None for frames in reliability["frames"]]
    assert [run["cover"] is None for run in scores["runs"]] == [True, False, True]


def test_paper_table_stands_beside_the_published_figures_with_pictures(clips, tmp_path, capsys):
    options = ["--paper", "--clips", "girl", "--peers", "mil", "--plots", str(tmp_path), "--sheets", str(tmp_path)]
    assert evaluate.main([clips, "--method", "gramil", *options]) == 0
    output = capsys.readouterr().out
    errors = {row[""]: float(row["girl"]) for row in rows(output, "Centre error")}
    assert list(errors)[:4] == ["gramil", "paper: Gra-MIL", "opencv-mil", "paper: MIL"]
    assert rows(output, "Accuracy")[0]["seeds"] == "5"
    assert (errors["paper: Gra-MIL"], errors["paper: OAB"]) == (17, 56)
    assert rows(output, "Time")[-1]["x opencv-mil"] == "1.00"
    assert cv2.imread(str(tmp_path / "girl-plain-bgr-error.png")).std() > 0
    first_tile = cv2.imread(str(tmp_path / "girl-plain-bgr-sheet.png"))[-240:, :320]
    # Every tracker starts on the label, (64, 44, 32, 32), drawn at twice the size.
    assert len(np.unique(first_tile[88, 128:192], axis=0)) == 1 < len(np.unique(first_tile[90, 130:190], axis=0))


def test_a_bad_clip_is_named_and_the_rest_are_scored(tmp_path, capsys):
    for name in ("good", "short", "outside"):
        write_labelled_clip(tmp_path, name, 5)
    (tmp_path / "short.txt").write_text("10,10,30,30\n")
    (tmp_path / "outside.txt").write_text("500,10,30,30\n" * 5)
    assert evaluate.main([str(tmp_path)]) == 1
    output, errors = capsys.readouterr()
    assert [row["clip"] for row in rows(output, "AUC by clip")] == ["good", "mean"]
    outside, short = errors.splitlines()
    assert "cannot start at frame 0" in outside
    assert "short.avi has 5 frames" in short


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (evaluate, "CLIPS/nowhere", "is not a folder"),
        (evaluate, "CLIPS --method feilds", "did you mean fields?"),
        (evaluate, "CLIPS --components 3", "from 4 to 100"),
        (evaluate, "CLIPS --peers nano", "--nano-models"),
        (evaluate, "CLIPS --peers nano --nano-models CLIPS", "*backbone*.onnx"),
        (evaluate, "CLIPS --clips girl --cover", "has the labels that cover needs"),
        (evaluate, "CLIPS --sheets CLIPS/girl.txt", "girl.txt"),
        (bench, "--size 640", "such as 640x480"),
        (bench, "--size 8000x8000", "at most 4096"),
        (bench, "--size 320x240 --box 400", "fits none of the frames"),
    ],
)
def test_a_mistake_gets_one_line(clips, capsys, command, arguments, message):
    assert command.main([word.replace("CLIPS", clips) for word in arguments.split()]) != 0
    output, errors = capsys.readouterr()
    assert (output, len(errors.splitlines())) == ("", 1)
    assert message in errors


def test_bench_times_frames_and_stages_without_opencv(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    options = "--size 160x120,64x48 --box 24,50 --frames 10 --preset fast --peers all"
    assert bench.main(options.split()) == 0
    output, errors = capsys.readouterr()
    assert "the peer csrt is not installed" in errors
    assert edgetrack.vector_path() in output
    frames, stages = rows(output, "Whole frames"), rows(output, f"Stages of {DEFAULT}/fast")
    assert [(row["frame"], row["box"]) for row in frames[::3]] == [
        ("160x120", "24"),
        ("160x120", "50"),
        ("64x48", "24"),
    ]
    assert [row["input"] for row in stages] == ["bgr", "grey", "yuv420"] * 3
    assert all(float(row["kB"]) > 0 and float(row["AUC"]) > 0.5 for row in frames)
    assert all(float(row["sum"]) > 0 for row in stages)
