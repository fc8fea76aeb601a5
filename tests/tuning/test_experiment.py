"""The experiment command and its frame cache, on generated clips."""

import re

import pytest
from app_support import ROOT, output_of
from evaluation_support import write_labelled_clip

OVERSHOOTING = "shift_gain=7,scale_gain=6,largest_stretch=0.2"


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    """Runs the command, and gives each row's numbers by its name."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(ROOT)
    for name, frames in ("short", 20), ("long", 40):
        write_labelled_clip(tmp_path, name, frames)

    def run(*options):
        lines = output_of("-m", "tuning.experiment", tmp_path, *options).splitlines()[2:]
        return {line.split()[0]: [float(n) for n in re.findall(r" ([-+]?\d\.\d+)", line)] for line in lines}

    return run


def test_a_worse_set_is_shown_with_its_change_and_error(experiment):
    table = experiment("--set", OVERSHOOTING)
    auc, false_tracking, on_target = table["defaults"]
    assert (false_tracking, on_target) == (0, 1)
    worse, change, error = table[OVERSHOOTING][:3]
    assert change == pytest.approx(worse - auc, abs=0.0015)
    assert change < 0 < error


def test_kept_scores_are_the_baseline_of_a_later_run(experiment, tmp_path):
    fast = experiment("--preset", "fast", "--save", tmp_path / "fast.npy")["defaults"][0]
    balanced, change = experiment("--baseline", tmp_path / "fast.npy")["defaults"][:2]
    assert change == pytest.approx(balanced - fast, abs=0.0015)


def test_a_clip_is_decoded_again_only_when_it_changes(experiment, tmp_path):
    def cached():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.yuv")}

    first, files = experiment(), cached()
    assert (experiment(), cached()) == (first, files)
    write_labelled_clip(tmp_path, "short", 25)
    experiment()
    assert len(cached()) == len(files) + 1
