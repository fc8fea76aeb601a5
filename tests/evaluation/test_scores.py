import itertools
import math

import numpy as np
import pytest

from edgetrack.evaluation.adapters import TrackerSpec
from edgetrack.evaluation.plots import speed_plot, success_plot
from edgetrack.evaluation.reliability import Reliability
from edgetrack.evaluation.results import RunResult, set_score, summaries
from edgetrack.evaluation.runs import Run
from edgetrack.evaluation.score_tables import score_tables
from edgetrack.evaluation.scores import Curves, Score, curves_of, overlaps, score_run, score_states, speed_ratio


def run_of(boxes):
    run = Run(TrackerSpec("any", lambda: None), "bgr", boxes[0], len(boxes))
    run.boxes[:] = boxes
    return run


def score(**fields):
    return Score(**dict.fromkeys(Score._fields, 1.0) | fields)


def result(clip, tracker, seed=0, **fields):
    level = fields.get("auc", 1.0)
    curves = Curves(np.full(21, level), np.full(51, level))
    reliability = Reliability(np.ones(10, int), np.full(10, level), np.full(10, level))
    return RunResult(
        clip, "plain", "bgr", tracker, tracker.startswith("peer"), seed, score(**fields), curves, reliability
    )


def test_overlap_equals_a_count_of_pixels():
    generator = np.random.default_rng(0)
    first, second = generator.integers(1, 12, (2, 50, 4))
    masks = np.zeros((2, 50, 24, 24), bool)
    for mask, (x, y, w, h) in zip(masks.reshape(-1, 24, 24), [*first, *second], strict=True):
        mask[y : y + h, x : x + w] = True
    np.testing.assert_allclose(overlaps(first, second), masks.all(0).sum((1, 2)) / masks.any(0).sum((1, 2)))


def test_accuracy_of_a_worked_example():
    labels = np.array([[0, 0, 10, 10]] * 4 + [[np.nan] * 4])
    # Overlaps 1, 0.5, 0 and 0 pass 20, 10, 0 and 0 of the 21 thresholds. The centres are off by 0, 2.5, 20 and 50.
    run = run_of([(0, 0, 10, 10), (0, 0, 5, 10), (12, 16, 10, 10), (30, 40, 10, 10), (9, 9, 9, 9)])
    assert score_run(run, labels)[:3] == pytest.approx((30 / 84, 0.75, 72.5 / 4))
    success, precision = curves_of(run, labels)
    assert success.tolist() == [0.5] * 10 + [0.25] * 10 + [0]
    assert precision.tolist() == [0.25] * 3 + [0.5] * 17 + [0.75] * 30 + [1]


LABEL, NO_LABEL = (0, 0, 10, 10), (np.nan,) * 4


def test_on_target_and_false_tracking_of_a_worked_example():
    frames = [
        (LABEL, False, LABEL),
        ((0, 0, 1, 10), False, LABEL),  # An overlap of exactly 0.1 is on target.
        ((0, 0, 0.9, 10), False, LABEL),  # False.
        (LABEL, True, LABEL),
        ((50, 50, 10, 10), True, LABEL),
        (LABEL, False, NO_LABEL),  # False.
        (LABEL, True, NO_LABEL),
    ]
    boxes, lost, labels = map(np.array, zip(*frames, strict=True))
    assert score_states(boxes, lost, labels) == pytest.approx((2 / 5, 2 / 7))
    assert score_states(boxes, lost, labels, absent=np.zeros(7, bool)) == pytest.approx((2 / 5, 1 / 5))


@pytest.mark.parametrize(
    ("pattern", "false_tracking"),
    [("L....L....L....", 0), ("L....L....LL", 0), ("L.L.L.", 0), ("L....", 0), ("LLL..LLL..", 0.4), ("LL......", 0.75)],
)
def test_a_missing_label_means_out_of_sight_unless_the_labels_are_sparse(pattern, false_tracking):
    labels = np.array([LABEL if letter == "L" else NO_LABEL for letter in pattern])
    boxes = np.tile(LABEL, (len(pattern), 1))
    assert score_states(boxes, np.zeros(len(pattern), bool), labels) == (1, false_tracking)


def test_a_perfect_fractional_box_passes_twenty_thresholds():
    labels = np.random.default_rng(0).uniform(1, 100, (200, 4))
    assert score_run(run_of(labels), labels).auc == pytest.approx(20 / 21)


def test_lost_frames_are_timed_apart_but_count_toward_the_tail():
    run = run_of([(0, 0, 1, 1)] * 6)
    run.seconds[1:], run.lost[4:] = (1, 2, 6, 10, 10), True
    times = score_run(run, run.boxes)
    assert (times.tracking_mean, times.tracking_median, times.lost_mean, times.tail_ratio) == (3, 2, 10, 5)


def test_speed_ratio_is_geometric_and_skips_clips_where_the_peer_never_tracked():
    own = [score(tracking_mean=seconds) for seconds in (1, 10, 1)]
    peer = [score(tracking_mean=seconds) for seconds in (2, 80, math.nan)]
    assert speed_ratio(own, peer) == pytest.approx(4)


def test_report_averages_seeds_then_clips():
    aucs = {("a", 0): 0.1, ("a", 1): 0.3, ("b", 0): 0.5, ("b", 1): 0.9}
    results = [result(clip, "ours", seed, auc=auc) for (clip, seed), auc in aucs.items()]
    assert set_score(results).auc == pytest.approx(0.45)
    results += [result(clip, "peer", tracking_mean=7.0) for clip in "ab"]
    by_clip, accuracy, times = (" ".join(text.split()) for text in score_tables(results))
    assert "| a | 0.200 | 1.000 | | b | 0.700 | 1.000 | | mean | 0.450 | 1.000 |" in by_clip
    assert "| ours | 2 | 0.450 | 0.300 to 0.600 |" in accuracy
    assert "| 7.00 | | peer |" in times


def test_the_success_plot_averages_like_the_tables_and_lists_the_best_first():
    results = [result("a", "ours", 0, auc=0.1), result("a", "ours", 1, auc=0.3), result("b", "ours", auc=0.8)]
    results += [result(clip, "peer", auc=0.6) for clip in "ab"]
    peer, ours = success_plot("", summaries(results)["plain", "bgr"]).axes[0].lines
    assert (peer.get_label(), ours.get_label()) == ("0.600  peer", "0.500  ours")
    assert ours.get_ydata() == pytest.approx([0.5] * 21)


def test_the_speed_plot_places_each_timed_tracker_and_keeps_close_names_apart():
    results = [result(clip, "peer", auc=0.2, tracking_mean=seconds) for clip, seconds in (("a", 0.01), ("b", 1.0))]
    results += [result("a", f"ours/{n}", auc=0.5 + n / 500, tracking_mean=0.001 + n / 1e5) for n in range(4)]
    results += [result("a", "peer never tracking", tracking_mean=math.nan)]
    figure = speed_plot("", summaries(results)["plain", "bgr"])
    figure.draw_without_rendering()
    names = {text.get_text(): text for text in figure.axes[0].texts if text.get_text()}
    assert list(names) == ["peer", "ours/0", "ours/1", "ours/2", "ours/3"]
    assert names["peer"].xy == pytest.approx((10, 0.2))
    boxes = [text.get_window_extent() for text in names.values()]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
