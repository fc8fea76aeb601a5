"""The variation `point`."""

import numpy as np
from evaluation_support import write_labelled_clip

import edgetrack
from edgetrack.cli.main import main
from edgetrack.evaluation import playback


def test_the_tracker_starts_from_the_box_found_at_the_point_and_not_from_the_label(tmp_path, monkeypatch):
    write_labelled_clip(tmp_path, "david", 5)
    found, started, init = (11.0, 12.0, 33.0, 34.0), [], edgetrack.Tracker.init
    monkeypatch.setattr(playback, "box_around", lambda *_: found)
    monkeypatch.setattr(edgetrack.Tracker, "init", lambda *given: started.append(given[2]) or init(*given))
    assert main(["eval", str(tmp_path), "--variations", "point"]) == 0
    assert np.array_equal(started[-1], found)
