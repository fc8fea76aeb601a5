import numpy as np

from edgetrack.evaluation.plots import reliability_plot
from edgetrack.evaluation.reliability import pooled, reliability_of
from edgetrack.evaluation.results import Summary

NAN = np.nan
# What is true of a frame: its label, and whether the target is out of sight. The box is always that of a hit.
HIT, MISS, ABSENT, UNKNOWN = ((0, 0, 10, 10), False), ((9, 0, 10, 10), False), ((NAN,) * 4, True), ((NAN,) * 4, False)


def run_of(*frames):
    confidence, truths = zip(*frames, strict=True)
    labels, absent = map(np.array, zip(*truths, strict=True))
    return reliability_of(np.tile(HIT[0], (len(frames), 1)), np.array(confidence, float), labels, absent)


def test_a_worked_example():
    bins = run_of((NAN, HIT), (0, MISS), (0.3, HIT), (0.38, ABSENT), (0.5, UNKNOWN), (0.9, HIT), (1, HIT))
    assert bins.frames.tolist() == [1, 0, 0, 2, 0, 0, 0, 0, 0, 2]
    np.testing.assert_allclose(bins.confidence, [0, NAN, NAN, 0.34, *[NAN] * 5, 0.95])
    np.testing.assert_allclose(bins.overlapping, [0, NAN, NAN, 0.5, *[NAN] * 5, 1])


def test_pooling_runs_equals_one_run_of_all_their_frames():
    first, second = [(0.91, HIT), (0.92, HIT), (0.99, HIT), (0.2, HIT)], [(0.9, MISS), (0.55, ABSENT)]
    np.testing.assert_allclose(pooled([run_of(*first), run_of(*second)]), run_of(*first, *second))


def test_the_diagram_draws_the_bins_that_have_frames_and_no_tracker_without_confidence():
    runs = {"peer": run_of((NAN, HIT)), "ours": run_of((0.25, MISS), (0.75, HIT), (0.75, MISS))}
    trackers = [Summary(name, name == "peer", 1, 1.0, None, None, bins) for name, bins in runs.items()]
    _, ours = reliability_plot("", trackers).axes[0].lines
    assert (ours.get_label(), ours.get_xydata().tolist()) == ("ours", [[0.25, 0], [0.75, 0.5]])
