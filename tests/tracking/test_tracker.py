"""What the library promises for every method."""

import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenes import KINDS, as_yuv, demo_frames, overlap

import edgetrack

FRAMES, BOXES = demo_frames(25)
BLACK = np.zeros_like(FRAMES[0])
every_method = pytest.mark.parametrize("method", edgetrack.METHODS)


def started(method=edgetrack.DEFAULT_METHOD, box=BOXES[0], frame=FRAMES[0], **options):
    tracker = edgetrack.Tracker(method, **options)
    tracker.init(frame, box)
    return tracker


def run(tracker, frames=FRAMES, box=BOXES[0]):
    return [tracker.init(frames[0], box), *map(tracker.update, frames[1:])]


@every_method
@pytest.mark.parametrize("kind", KINDS)
def test_follows_in_every_kind_of_frame(method, kind):
    results = run(edgetrack.Tracker(method), [KINDS[kind](frame) for frame in FRAMES])
    assert results[0] == (BOXES[0], "tracking", 1, (0, 0))
    for result, box in zip(results, BOXES, strict=True):
        assert result.state == "tracking"
        assert overlap(result.box, box) > 0.7
        assert 0 < result.confidence <= 1


def padded(plane):
    return np.pad(plane, 1)[(slice(1, -1),) * plane.ndim]


def read_only(plane):
    return np.frombuffer(plane.tobytes(), np.uint8).reshape(plane.shape)


LAYOUTS = [
    padded,
    read_only,
    np.asfortranarray,
    lambda plane: np.flip(np.flip(plane).copy()),
    lambda plane: plane.repeat(2, axis=1)[:, ::2],
]


@every_method
@pytest.mark.parametrize("kind", ["grey", "bgr", "yuv"])
def test_strides_do_not_change_the_results(method, kind):
    frames = [KINDS[kind](frame) for frame in FRAMES[:6]]
    expected = run(edgetrack.Tracker(method), frames)
    for layout in LAYOUTS:
        views = [edgetrack.YUV420(*map(layout, frame)) if kind == "yuv" else layout(frame) for frame in frames]
        assert run(edgetrack.Tracker(method), views) == expected


def test_a_camera_buffer_is_viewed_without_copying():
    y, u, v = planes = as_yuv(FRAMES[0])
    rows = [np.pad(plane, [(0, 0), (0, plane.shape[1] // 5)]) for plane in (y, u, v)]
    buffer = np.concatenate(rows, axis=None).reshape(360, 384)
    for view, plane in zip(edgetrack.YUV420.from_buffer(buffer, 320), planes, strict=True):
        assert np.array_equal(view, plane)
        assert np.shares_memory(view, buffer)


@pytest.mark.parametrize(
    "box",
    [
        (140.25, 100.5, 39.6, 40.3),
        (160, 10, 1, 200),
        (10, 120, 300, 2),
        (160, 120, 0.5, 0.5),
        (0, 0, 320, 240),
        (-20, 220, 40, 40),
    ],
)
def test_awkward_boxes_do_not_drift_on_a_still_scene(box):
    """The other methods wander more, and their own tests say how much."""
    result = run(edgetrack.Tracker("fields"), FRAMES[:1] * 100, box)[-1]
    assert result.state == "tracking"
    assert result.box == pytest.approx(box, abs=1 + max(box[2:]) / 30)


@every_method
def test_any_accepted_frame_and_box_give_finite_results(method):
    generator = np.random.default_rng(0)
    for _ in range(25):
        height, width = generator.choice([1, 2, 15, 17, 64, 333], 2)
        w, h = 4 * max(width, height) * 10 ** generator.uniform(-4, 0, 2)
        box = generator.uniform(-w, width), generator.uniform(-h, height), w, h
        convert = KINDS[generator.choice(list(KINDS))]
        frames = [convert(frame) for frame in generator.integers(256, size=(3, height, width, 3), dtype=np.uint8)]
        tracker = edgetrack.Tracker(method, components=generator.integers(4, 101))
        for result in run(tracker, frames[:1] + frames * 2, box):
            assert np.isfinite([*result.box, *result.velocity]).all()
            assert min(result.box[2:]) > 0
            assert 0 <= result.confidence <= 1
        assert tracker.target().frame_size == (width, height)


@every_method
def test_black_frames_are_a_loss_that_ends_with_them(method):
    tracker = edgetrack.Tracker(method)
    last = run(tracker)[-1]
    for _ in range(20):
        result = tracker.update(BLACK)
    assert (result.state, result.velocity) == ("lost", (0, 0))
    assert overlap(result.box, last.box) > 0.7
    for _ in range(3):
        result = tracker.update(FRAMES[-1])
    assert result.state == "tracking"
    assert overlap(result.box, BOXES[-1]) > 0.7


@every_method
def test_a_start_on_a_black_frame_is_lost(method):
    assert run(edgetrack.Tracker(method), [BLACK] * 4)[-1][:3] == (BOXES[0], "lost", 0)


@every_method
def test_a_second_init_equals_a_fresh_tracker(method):
    fresh, used = edgetrack.Tracker(method), edgetrack.Tracker(method)
    expected = run(fresh)
    run(used, [frame[::2, ::2, 0] for frame in FRAMES], (5, 5, 30, 60))
    assert run(used) == expected
    used.resume(used.target())
    assert run(used) == expected
    assert used.target() == fresh.target()


@every_method
def test_the_seed_decides_the_results(method):
    first, again, other = (run(edgetrack.Tracker(method, seed=seed)) for seed in (0, 0, 2**64 - 1))
    assert first == again != other


@every_method
def test_trackers_share_no_state(method):
    boxes = [BOXES[0], (20, 30, 60, 25), (200, 150, 30, 70)]
    alone = [run(edgetrack.Tracker(method), box=box)[1:] for box in boxes]
    trackers = [started(method, box) for box in boxes]
    in_turn = [[tracker.update(frame) for tracker in trackers] for frame in FRAMES[1:]]
    assert [list(results) for results in zip(*in_turn, strict=True)] == alone
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda box: run(edgetrack.Tracker(method), box=box)[1:], boxes)) == alone


@every_method
def test_update_releases_the_gil_and_refuses_a_second_thread(method):
    """With forced switches off, a second thread can only enter `update` while the first has let the GIL go."""
    tracker, refusals = started(method), []

    def keep_updating():
        for _ in range(20_000):
            try:
                tracker.update(FRAMES[0])
            except RuntimeError as error:
                refusals.append(str(error))
            if refusals:
                return

    interval, other = sys.getswitchinterval(), threading.Thread(target=keep_updating)
    sys.setswitchinterval(1000)
    try:
        other.start()
        keep_updating()
        other.join()
    finally:
        sys.setswitchinterval(interval)
    assert "another thread" in refusals[0]


@every_method
def test_update_allocates_no_buffer_and_keeps_no_frame(method):
    frame = FRAMES[0].copy()
    tracker, reference = started(method, frame=frame), weakref.ref(frame)
    tracemalloc.start()
    try:
        for _ in range(40):
            tracker.update(frame)
        assert tracemalloc.get_traced_memory()[1] < 4096
    finally:
        tracemalloc.stop()
    assert 0 < tracker.memory_bytes < 2**20
    assert np.array_equal(frame, FRAMES[0])
    del frame
    assert reference() is None


@pytest.mark.parametrize(
    ("times", "rate"),
    [(lambda n: None, 30), (lambda n: 1e9 + n / 10, 10), (lambda n: 5, 30), (lambda n: -n, 30)],
    ids=["none", "slow", "stuck", "backward"],
)
def test_velocity_is_in_pixels_a_second(times, rate):
    tracker = edgetrack.Tracker()
    tracker.init(FRAMES[0], BOXES[0], times(0))
    results = [tracker.update(np.roll(FRAMES[0], (-n, 2 * n), (0, 1)), times(n)) for n in range(1, 20)]
    assert np.mean([result.velocity for result in results[5:]], axis=0) == pytest.approx((2 * rate, -rate), rel=0.1)


def test_blocks_move_with_the_box():
    tracker = edgetrack.Tracker("fields", components=20)
    assert tracker.blocks == started("gramil").blocks == []
    box = run(tracker)[-1].box
    assert len(tracker.blocks) == 20
    assert all(overlap(block, box) > 0 for block in tracker.blocks)
    assert np.mean([(x + w / 2, y + h / 2) for x, y, w, h in tracker.blocks], axis=0) == pytest.approx(
        (box[0] + box[2] / 2, box[1] + box[3] / 2), abs=6
    )


BAD_FRAMES = [
    (None, TypeError, "uint8 array"),
    (FRAMES[0].tolist()[0], TypeError, "got list"),
    (tuple(as_yuv(FRAMES[0])), TypeError, "got tuple"),
    (FRAMES[0].astype(np.float32), TypeError, "dtype float32"),
    (np.zeros((240, 320, 5), np.uint8), ValueError, "BGR"),
    (np.zeros(320, np.uint8), ValueError, "got shape"),
    (np.zeros((0, 320), np.uint8), ValueError, "320x0"),
    (edgetrack.YUV420(*FRAMES[0].transpose(2, 0, 1)), ValueError, "half the size"),
]
BAD_BOXES = [
    (None, TypeError, "four numbers"),
    ("1234", TypeError, "four numbers"),
    ((1, 2, 3), ValueError, "four numbers"),
    ((1, 2, 0, 4), ValueError, "above zero"),
    ((1, 2, 3, -4), ValueError, "above zero"),
    ((np.nan, 2, 3, 4), ValueError, "finite"),
    ((1, 2, np.inf, 4), ValueError, "finite"),
    ((320, 2, 3, 4), ValueError, "partly inside the 320x240 frame"),
    ((1, -4, 3, 4), ValueError, "partly inside"),
    ((0, 0, 1e9, 4), ValueError, "at most"),
]


@every_method
def test_bad_input_says_what_is_accepted_and_leaves_the_track_alone(method):
    tracker = started(method)
    for frame, error, words in BAD_FRAMES:
        with pytest.raises(error, match=words):
            tracker.init(frame, BOXES[0])
        with pytest.raises(error, match=words):
            tracker.update(frame)
    for box, error, words in BAD_BOXES:
        with pytest.raises(error, match=words):
            tracker.init(FRAMES[0], box)
    with pytest.raises(ValueError, match=r"must stay 320x240.*got 160x120"):
        tracker.update(FRAMES[1][::2, ::2])
    with pytest.raises(ValueError, match="time must be a finite number"):
        tracker.update(FRAMES[1], np.nan)
    with pytest.raises(TypeError, match="time must be a finite number"):
        tracker.update(FRAMES[1], "noon")
    assert [tracker.update(frame) for frame in FRAMES[1:]] == run(edgetrack.Tracker(method))[1:]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"method": "csrt"}, ValueError, "one of fields, gramil"),
        ({"preset": "best"}, ValueError, "one of fast"),
        ({"components": 3}, ValueError, "4 to 100"),
        ({"components": 101}, ValueError, "4 to 100"),
        ({"components": 25.0}, TypeError, "whole number"),
        ({"seed": -1}, ValueError, "seed must be"),
    ],
)
def test_bad_settings_say_what_is_accepted(options, error, words):
    with pytest.raises(error, match=words):
        edgetrack.Tracker(**options)


@every_method
def test_presets_rise_and_components_override_them(method):
    fast, balanced, accurate = (edgetrack.Tracker(method, preset).components for preset in edgetrack.PRESETS)
    assert fast < balanced == edgetrack.Tracker(method).components < accurate
    assert edgetrack.Tracker(method, "fast", components=77).components == 77


def test_a_tracker_without_a_target_says_so():
    with pytest.raises(RuntimeError, match="call init"):
        edgetrack.Tracker().update(FRAMES[0])
    with pytest.raises(RuntimeError, match="call init"):
        edgetrack.Tracker().target()
