"""The parameter search and its episodes, on generated clips."""

import numpy as np
import pytest
from app_support import ROOT, output_of
from evaluation_support import write_labelled_clip


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)
    write_labelled_clip(tmp_path, "demo", 120)
    return tmp_path


def test_the_search_moves_away_from_a_harmful_value(folder):
    """One spread up, the evidence can never be enough, so the target is always lost."""
    row = output_of("-m", "tuning.search", folder, "lost_below=9", "--rounds", 1).splitlines()[-1].split()
    assert row[0] == "lost_below"
    assert float(row[2]) < float(row[1])


def test_an_episode_hides_the_target_exactly_where_it_says(folder, monkeypatch):
    from tuning import episodes, frame_cache

    monkeypatch.setattr(frame_cache, "CACHE", folder / "cache")
    (clip,), random = frame_cache.cached_clips(folder), np.random.default_rng(0)
    plans = [episodes.random_plan(clip, random) for _ in range(40)]
    assert {plan.absent.any() for plan in plans} == {True, False}
    for plan in plans:
        frames = [clip.frames[number] for number in plan.order]
        altered = [not np.array_equal(plan.alter(position, frame).y, frame.y) for position, frame in enumerate(frames)]
        assert altered == plan.absent.tolist() == np.isnan(plan.labels[:, 0]).tolist()
