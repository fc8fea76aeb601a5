"""Tiny folders in the layout of each public data set. An image's brightness is its number."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgetrack.cli import evaluate
from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.adapters import Step, TrackerSpec
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.playback import play_clip

BOX, UNSEEN = [10, 20, 12, 8], [np.nan] * 4
ROW = "10,20,12,8\n"


def write(folder, pattern, numbers, files):
    (folder / pattern).parent.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        cv2.imwrite(str(folder / (pattern % number)), np.full((40, 40), number % 256, np.uint8))
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def played(clip):
    """The number and time of each frame that a tracker is shown."""
    seen = {}

    class Watcher:
        def start(self, frame, box, time):
            return self.step(frame, time)[2]

        def step(self, frame, time):
            seen[int(frame[0, 0, 0])] = time
            return Step(BOX, False, 1.0)

    play_clip(clip, [TrackerSpec("watcher", Watcher)])
    return seen


def test_otb_counts_from_one_and_may_have_several_targets_in_a_folder(tmp_path):
    two = {"groundtruth_rect.1.txt": "11\t21\t12\t8\r\n" * 2, "groundtruth_rect.2.txt": "1 1 5 5\n" * 2}
    write(tmp_path / "Jogging", "img/%04d.jpg", [1, 2], two)
    write(tmp_path / "Human4", "img/%04d.jpg", [1, 2], two | {"groundtruth_rect.1.txt": ""})
    write(tmp_path / "BlurCar3", "img/%04d.jpg", [3, 4], {"groundtruth_rect.txt": "11,21,12,8\n0,0,0,0\n\n"})
    (tmp_path / "Jogging.zip").touch()
    clips = {clip.name: clip for clip in find_clips(tmp_path)}
    firsts = {name: clip.labels[0].tolist() for name, clip in clips.items()}
    assert firsts == {"BlurCar3": BOX, "Human4": [0, 0, 5, 5], "Jogging.1": BOX, "Jogging.2": [0, 0, 5, 5]}
    assert played(clips["BlurCar3"]) == pytest.approx({3: 0, 4: 1 / 30})


@pytest.mark.parametrize(("name", "images", "first", "last"), [("David", 770, 300, 770), ("Football1", 81, 1, 74)])
def test_a_partly_labelled_otb_sequence_plays_its_published_range(tmp_path, name, images, first, last):
    write(tmp_path / name, "img/%04d.jpg", range(1, images + 1), {"groundtruth_rect.txt": ROW * (last - first + 1)})
    assert [int(path.stem) for path in find_clips(tmp_path)[0].footage.paths()] == list(range(first, last + 1))
    (tmp_path / name / "groundtruth_rect.txt").write_text(ROW * 70)
    with pytest.raises(EvaluationError, match=f"has 70 labels but .*img has {images} frames"):
        find_clips(tmp_path)


@pytest.mark.parametrize("pattern", ["%08d.jpg", "color/%08d.jpg"])
def test_vot_regions_become_the_rectangle_around_them(tmp_path, pattern):
    regions = ["10,24,16,20,22,24,16,28", "10.0,20.0,12.0,8.0", "m10,20,12,8" + ",0,1" * 400, "22 20 10 20 15 28 18 28"]
    regions += ["nan,nan,nan,nan", ",".join(["NaN"] * 8), "0", "m0,0,0,0,0"]
    files = {"groundtruth.txt": "\n".join(regions), "occlusion.label": "1\n", "sequence": "format=default\nfps=25\n"}
    write(tmp_path / "sequences" / "ants1", pattern, range(1, 9), files)
    (tmp_path / "sequences" / "list.txt").write_text("ants1\n")
    (clip,) = find_clips(tmp_path)
    np.testing.assert_array_equal(clip.labels, [BOX] * 4 + [UNSEEN] * 4)
    assert played(clip) == pytest.approx({number + 1: number / 25 for number in range(8)})


def test_got10k_skips_unseen_targets_and_refuses_the_test_set(tmp_path):
    files = {
        "groundtruth.txt": "10.0000,20.0000,12.0000,8.0000\n" * 3 + "-1,-1,-1,-1\n" + ROW,
        "absence.label": "0\n1\n0\n0\n0\n",
        "cover.label": "8\n8\n0\n8\n1\n",
        "cut_by_image.label": "1\n" * 5,
        "meta_info.ini": "[METAINFO]\nanno_fps: 10Hz\n",
    }
    write(tmp_path / "val" / "GOT-10k_Val_000001", "%08d.jpg", range(1, 6), files)
    write(tmp_path / "test" / "GOT-10k_Test_000001", "%08d.jpg", [1, 2], {"groundtruth.txt": ROW})
    (clip,) = find_clips(tmp_path / "val")
    np.testing.assert_array_equal(clip.labels, [BOX, UNSEEN, UNSEEN, UNSEEN, BOX])
    assert played(clip)[2] == pytest.approx(0.1)
    with pytest.raises(EvaluationError, match="give its val folder"):
        find_clips(tmp_path)


def test_lasot_is_found_from_any_level_and_skips_unseen_targets(tmp_path, monkeypatch):
    files = {
        "groundtruth.txt": "11,21,12,8\n" * 3 + "613,731,247,-11\n",
        "full_occlusion.txt": "0,1,0,0",
        "out_of_view.txt": "0,0,1,0\n",
        "nlp.txt": "a tiger",
    }
    for name in ("tiger-10", "tiger-6"):
        write(tmp_path / "LaSOT" / "tiger" / name, "img/%08d.jpg", range(1, 5), files)
    for level in ("", "LaSOT", "LaSOT/tiger"):
        assert [clip.name for clip in find_clips(tmp_path / level)] == ["tiger-6", "tiger-10"]
    monkeypatch.chdir(tmp_path / "LaSOT/tiger/tiger-6")
    (clip,) = find_clips(Path("."), ["tiger-6"])
    np.testing.assert_array_equal(clip.labels, [BOX, UNSEEN, UNSEEN, UNSEEN])


def test_miltrack_plays_the_range_in_its_frames_file(tmp_path):
    # The published twinnings folder does spell its files with one n.
    files = {
        "twinings_gt.txt": ROW + "0,0,0,0\n" + ROW,
        "twinings_frames.txt": "2,4\r\n",
        "twinings_MIL_TR001.txt": ROW,
    }
    write(tmp_path / "twinnings", "imgs/img%05d.png", range(7), files)
    (clip,) = find_clips(tmp_path)
    np.testing.assert_array_equal(clip.labels, [BOX, UNSEEN, BOX])
    assert (clip.name, list(played(clip))) == ("twinnings", [2, 3, 4])


def test_a_folder_of_images_pairs_with_the_label_file_beside_it(tmp_path):
    write(tmp_path, "walk/f%d.png", [2, 10], {"walk.csv": "x,y,w,h\n" + ROW * 2})
    (tmp_path / "plots").mkdir()
    (clip,) = find_clips(tmp_path)
    assert (clip.name, clip.labels[0].tolist(), list(played(clip))) == ("walk", BOX, [2, 10])


def test_two_sequences_of_one_name_are_refused(tmp_path):
    for year in ("2016", "2018"):
        write(tmp_path / year / "ball1", "%08d.jpg", [1], {"groundtruth.txt": ROW})
    with pytest.raises(EvaluationError, match="both named ball1"):
        find_clips(tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"groundtruth.txt": ROW}, "has 1 labels but"),
        ({"groundtruth.txt": ROW * 3}, "imgs has 2 frames"),
        ({"groundtruth.txt": ROW + "1,2,3,4,5,6\n"}, "line 2: expected 4 values"),
        ({"groundtruth.txt": ROW * 2, "cover.label": "8\n"}, "cover.label has 1 flags but the sequence has 2 labels"),
        ({"groundtruth.txt": ROW * 2, "absence.label": "1\n1\n"}, "unseen in every frame"),
        ({"groundtruth.txt": ROW * 2, "absence.label": "0\nno\n"}, "only whole numbers; got 'no'"),
        ({"groundtruth.txt": ROW * 2, "out_of_view.txt": "0,0"}, "full_occlusion.txt"),
        ({"groundtruth_rect.1.txt": ""}, "labels no frame"),
        ({"bad_gt.txt": ROW * 2}, "bad_frames.txt"),
        ({"bad_gt.txt": ROW * 2, "bad_frames.txt": "2"}, "the first and last image"),
        ({"bad_gt.txt": ROW * 2, "bad_frames.txt": "2,3"}, "(images 2 to 3) has 1 frames"),
    ],
)
def test_a_faulty_sequence_gets_one_line_and_the_rest_are_scored(tmp_path, capsys, files, message):
    write(tmp_path / "bad", "imgs/%d.png", [1, 2], files)
    write(tmp_path / "good", "%d.png", [1, 2], {"groundtruth.txt": ROW * 2})
    assert evaluate.main([str(tmp_path), "--json"]) == 1
    output, errors = capsys.readouterr()
    assert [run["clip"] for run in json.loads(output)["runs"]] == ["good"]
    (line,) = errors.splitlines()
    assert line.startswith("edgetrack eval: bad is left out: ")
    assert message in line
