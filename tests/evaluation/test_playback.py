"""Playback is checked with stand-in trackers, on a clip whose frames carry their own number."""

import itertools
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from edgetrack.acquire import box_around
from edgetrack.evaluation import EvaluationError, runs
from edgetrack.evaluation.adapters import PeerError, Step, TrackerSpec
from edgetrack.evaluation.clips import LabelledClip
from edgetrack.evaluation.playback import play_clip
from edgetrack.evaluation.results import results_of
from edgetrack.evaluation.variations import VARIATIONS
from edgetrack.media.capture import Capture

WIDTH, HEIGHT, BATCH = 120, 60, 8


def true_box(number):
    return 10 + number % 70 // 2, 20, 12, 10


@pytest.fixture
def make_clip(monkeypatch):
    """A white box on a background whose brightness is the frame's number, at ten frames a second."""

    def make(frames=70, labels=None):
        class NumberedClip:
            def __init__(self, path, bgr):
                make.opened += 1
                self.numbers = iter(range(frames))
                self.frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)

            def borrow(self):
                if (number := next(self.numbers, None)) is None:
                    return nullcontext()
                x, y, w, h = true_box(number)
                self.frame[:] = number % 200
                self.frame[y : y + h, x : x + w] = 255
                return nullcontext(Capture(self.frame, number / 10))

            def close(self):
                pass

        make.opened = 0
        monkeypatch.setattr("edgetrack.evaluation.playback.Clip", NumberedClip)
        monkeypatch.setattr(runs, "BATCH_BYTES", BATCH * WIDTH * HEIGHT * 3)
        boxes = np.array([true_box(number) for number in range(labels or frames)], float)
        return LabelledClip("clip", Path("clip.mp4"), Path("clip.txt"), boxes)

    return make


class Oracle:
    """Finds the white box wherever it is, and logs each frame that it is shown."""

    def __init__(self, log=None):
        self.log = [] if log is None else log

    def start(self, frame, box, time):
        self.step(frame, time)
        return 1.0

    def step(self, frame, time):
        self.log.append((self, int(frame[0, 0, 0]), time))
        rows, columns = np.nonzero(frame[..., 0] == 255)
        if len(rows):
            self.box = (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
        return Step(self.box, not len(rows), 1.0)


class Stubborn(Oracle):
    """Follows the box for thirty frames, then stays put and still claims to be tracking."""

    patience = 30

    def step(self, frame, time):
        return super().step(frame, time) if len(self.log) < self.patience else Step(self.box, False, 1.0)


class Hopeless(Stubborn):
    patience = 1


@pytest.mark.parametrize(
    ("variation", "numbers", "interval"),
    [
        ("plain", range(1, 70), 0.1),
        ("mid", range(36, 70), 0.1),
        ("backwards", range(68, -1, -1), 0.1),
        ("mirrored", range(1, 70), 0.1),
        ("skip", range(1, 70, 2), 0.2),
    ],
)
def test_a_variation_starts_on_a_label_and_keeps_frames_labels_and_times_in_step(
    make_clip, variation, numbers, interval
):
    clip, log = make_clip(), []
    clip.labels[[0, 35, 69]] = np.nan
    playbacks = play_clip(clip, [TrackerSpec("oracle", lambda: Oracle(log))], [variation])
    assert [number for _, number, _ in log] == list(numbers)
    assert np.diff([time for _, _, time in log]) == pytest.approx(interval)
    assert next(results_of("clip", playbacks)).score.centre_error == 0


@pytest.mark.parametrize(
    ("unlabelled", "variation", "false_tracking"),
    [
        (np.arange(70) >= 56, "plain", 0.2),
        (np.arange(70) >= 36, "mid", 34 / 35),  # This pass has one label, but the clip's are dense.
        (np.arange(70) % 5 > 0, "plain", 0),
        (np.arange(70) % 5 > 0, "skip", 0),
    ],
)
def test_the_whole_clip_decides_what_a_missing_label_means(make_clip, unlabelled, variation, false_tracking):
    clip = make_clip()
    clip.labels[unlabelled] = np.nan
    (result,) = results_of("clip", play_clip(clip, [TrackerSpec("oracle", Oracle)], [variation]))
    assert (result.score.on_target, result.score.false_tracking) == pytest.approx((1, false_tracking))


def test_mirrored_and_offset_runs_start_where_they_should(make_clip):
    mirrored, offset = play_clip(make_clip(), [TrackerSpec("oracle", Oracle)], ["mirrored", "offset"])
    assert mirrored.plan.first_box == (WIDTH - 22, 20, 12, 10)
    assert np.abs(offset.runs[0].boxes[0] - true_box(0)) == pytest.approx((1.2, 1, 0, 0))


def test_trackers_take_turns_by_the_batch_and_the_cold_frame_is_not_timed(make_clip):
    log = []
    (playback,) = play_clip(make_clip(24), [TrackerSpec(name, lambda: Oracle(log)) for name in "ab"])
    assert [len(list(turn)) for _, turn in itertools.groupby(log, lambda entry: entry[0])] == [BATCH] * 6
    assert np.flatnonzero(np.isnan(playback.runs[1].seconds)).tolist() == [0, 8, 16]


def test_one_decoding_serves_every_variation_in_bounded_memory(make_clip):
    clip = make_clip(400)
    box_around(np.random.default_rng(0).integers(256, size=(9, 9), dtype=np.uint8), (4, 4))  # What loads once.
    tracemalloc.start()
    playbacks = play_clip(clip, [TrackerSpec("hopeless", Hopeless)], [*VARIATIONS, "cover"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (make_clip.opened, len(playbacks)) == (1, len(VARIATIONS) + 1)
    assert peak < 100 * WIDTH * HEIGHT * 3


def test_cover_test_tells_honest_trackers_from_stubborn_ones_and_leaves_out_strays(make_clip):
    specs = [TrackerSpec(kind.__name__, kind) for kind in (Oracle, Stubborn, Hopeless)]
    playbacks = play_clip(make_clip(), specs, ["cover"])
    assert [result.cover for result in results_of("clip", playbacks)] == [(1, 1, 1), (1, 0, 0), None]
    assert playbacks[0].runs[0].boxes[60, 0] == true_box(30)[0] + WIDTH // 3


@pytest.mark.parametrize("label", [[np.nan] * 4, [0, 0, WIDTH / 4 + 1, 5], [0, 0, 5, HEIGHT / 2 + 1]])
def test_cover_test_needs_sixty_labels_of_a_small_target(make_clip, label):
    clip = make_clip()
    clip.labels[59] = label
    assert play_clip(clip, [TrackerSpec("oracle", Oracle)], ["cover"]) == []


@pytest.mark.parametrize("labels", [19, 21])
def test_a_count_that_does_not_match_is_an_error(make_clip, labels):
    with pytest.raises(EvaluationError, match=f"has {labels} labels but clip.mp4 has 20 frames"):
        play_clip(make_clip(20, labels), [TrackerSpec("oracle", Oracle)])


def test_a_peer_that_fails_keeps_its_last_box_and_spares_the_others(make_clip):
    class Fragile(Oracle):
        def step(self, frame, time):
            if len(self.log) == 10:
                raise PeerError("broke")
            return super().step(frame, time)

    (playback,) = play_clip(make_clip(20), [TrackerSpec("fragile", Fragile), TrackerSpec("oracle", Oracle)])
    fragile, oracle = playback.runs
    assert (fragile.failure, fragile.lost.tolist()) == ("broke", [False] * 10 + [True] * 10)
    assert (tuple(fragile.boxes[-1]), tuple(oracle.boxes[-1])) == (true_box(9), true_box(19))
