"""The life cycle, through the library. A scene is a function from the frame's number to its things."""

import numpy as np
import pytest
from scenes import overlap
from staged_scenes import Stage, mottled, on_target

from edgetrack.targets import Detection, Identity, MultiTracker

STAGE = Stage(0)
LOOKS = {"dog": mottled(1), "cat": mottled(2)}


def dog(step):
    return 30 + 1.5 * step, 40 + 25 * np.sin(step / 9), 40, 40


def cat(step):
    return 250 - step, 160, 40, 40


def both(step):
    return {"dog": dog(step), "cat": cat(step)}


def frame_of(things):
    return STAGE.frame(*((LOOKS[name], box) for name, box in things.items()))


def play(targets, scene, steps, detector=None, period=10, late=6):
    """Each frame's results. The detector sees all the things, unless one is given."""
    detector = detector or (lambda step: [Detection(box, 0.9, name) for name, box in scene(step).items()])
    results = []
    for step in steps:
        results.append(targets.update(frame_of(scene(step)), step / 30))
        if step >= late and (step - late) % period == 0:
            targets.add_detections(detector(step - late), (step - late) / 30)
    return results


def ids_in(results):
    return sorted({number for each in results for number in each})


@pytest.mark.parametrize(("period", "late"), [(10, 6), (1, 0), (1, 9), (30, 27)])
def test_late_detections_start_one_target_for_each_thing_in_the_frame_that_they_saw(period, late):
    targets = MultiTracker()
    results = play(targets, both, range(120), period=period, late=late)
    assert ids_in(results) == [1, 2]
    assert set(targets.identities.values()) == {Identity("detector", "dog"), Identity("detector", "cat")}
    for step, each in enumerate(results):
        assert all(on_target(result, both(step)[targets.identities[n].label], 0.8) for n, result in each.items())
    assert next(step for step, each in enumerate(results) if each) <= 2 * late + period + 5


def test_stray_and_weak_detections_and_those_outside_the_region_start_nothing():
    random = np.random.default_rng(0)

    def detector(step):
        stray = [Detection((*random.uniform(0, 200, 2), 20, 20), 0.9)] * (step % 20 == 0)
        return [*stray, Detection(dog(step), 0.2), Detection(cat(step), 0.9)]

    assert not ids_in(play(MultiTracker(region=(0, 0, 320, 150)), both, range(150), detector))


def test_one_thing_stays_one_target_under_two_labels_and_as_a_part():
    def detector(step):
        x, y, _, _ = dog(step)
        flipped = Detection(dog(step), 0.9, "cat" if step % 40 == 30 else "dog")
        return [flipped, Detection((x + 1, y, 40, 41), 0.8, "bear"), *[Detection((x, y, 18, 18), 0.9)] * (step > 20)]

    targets = MultiTracker()
    assert ids_in(play(targets, lambda step: {"dog": dog(step)}, range(120), detector)) == [1]
    assert targets.identities[1].label == "dog"


@pytest.mark.parametrize("back_at", [(90, 60), (240, 170)])
def test_a_thing_that_was_hidden_comes_back_under_its_id(back_at):
    def scene(step):
        return {"dog": dog(step)} if step < 40 else {"dog": (*back_at, 40, 40)} if step > 80 else {}

    results = play(MultiTracker(), scene, range(140))
    assert ids_in(results) == [1]
    assert on_target(results[-1][1], (*back_at, 40, 40))


def test_a_detectors_target_expires_and_a_persons_does_not():
    targets = MultiTracker(expiry=1)
    targets.update(frame_of(both(0)), 0)
    assert targets.add(frame_of(both(0)), cat(0)) == 1
    assert ids_in(play(targets, both, range(1, 40))) == [1, 2]
    assert targets.identities[1] == Identity("person", "cat")
    assert list(play(targets, both, range(40, 100), lambda _: [])[-1]) == [1, 2]  # Seen, though not confirmed.
    gone = play(targets, lambda _: {}, range(100, 150))
    assert [list(gone[20]), list(gone[-1])] == [[1, 2], [1]]


def test_a_tracked_target_that_the_detector_keeps_denying_expires(monkeypatch):
    monkeypatch.setattr("edgetrack.targets.life_cycle.DENIED_SECONDS", 1)
    targets = MultiTracker()
    assert list(play(targets, both, range(40))[-1]) == [1, 2]
    assert list(play(targets, both, range(40, 100), lambda step: [(dog(step),)])[-1]) == [1]


def test_two_targets_on_one_thing_become_the_persons():
    targets = MultiTracker()
    play(targets, both, range(40))
    number = targets.add(frame_of(both(39)), dog(39), "Rex")
    assert list(play(targets, both, range(40, 70))[-1]) == [2, number]
    assert targets.identities[number] == Identity("person", "Rex")


def test_a_ninth_thing_waits_and_a_persons_pick_takes_a_detectors_place():
    boxes = [(10 + 100 * (n % 3), 10 + 80 * (n // 3), 40, 40) for n in range(9)]
    targets, frame = MultiTracker(), STAGE.frame(*((mottled(n), box) for n, box in enumerate(boxes)))
    for step in range(30):
        results = targets.update(frame, step / 10)
        targets.add_detections([Detection(box) for box in boxes])
    assert list(results) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert targets.add(frame, boxes[8]) == 9
    assert overlap(targets.update(frame, 3)[9].box, boxes[8]) > 0.9
    assert len(targets.identities) == 8


@pytest.mark.parametrize(
    ("detections", "time", "error"),
    [
        ([(dog(0), 87)], 5, "from 0 to 1"),
        ([(dog(0), 0.5, "two\nlines")], 5, "one line of text"),
        ([(dog(0), 0.5, 16)], 5, "one line of text"),
        ([((0.1, 0.1, 0.2, 0.2),)], 5, "in pixels"),
        ([dog(0)], 5, r"Detection\(box, score, label\)"),
        ([(dog(0),)] * 301, 5, "at most 300"),
        ([], 1.8e9, "on the frames' clock"),
    ],
)
def test_bad_detections_are_refused_with_their_cause(detections, time, error):
    targets = MultiTracker()
    targets.update(frame_of({}), 5)
    with pytest.raises((ValueError, TypeError), match=error):
        targets.add_detections(detections, time)


def test_detections_that_come_too_late_are_left_out_with_one_warning(caplog):
    assert not ids_in(play(MultiTracker(), both, range(90), late=33))
    assert len(caplog.records) == 1


def test_detections_may_come_before_their_frame_and_a_clipped_box_costs_the_others_nothing():
    targets = MultiTracker()
    for step in range(20):
        targets.add_detections([((320, 9, 0, 9),), ((400, 9, 9, 9),), ((5, 5, 1e-200, 9),), (dog(step),)], step / 30)
        results = targets.update(frame_of(both(step)), step / 30)
    assert list(results) == [1]
    assert on_target(results[1], dog(19))


def test_a_target_that_has_stuck_to_something_else_is_brought_back_and_not_doubled():
    def scene(step):
        """The thing that the detector knows changes its looks and leaves, and a copy of it stays."""
        return {"dog": (60, 100, 40, 40)} | ({"cat": (110 + step - 40, 100, 40, 40)} if step > 40 else {})

    results = play(MultiTracker(), scene, range(120), lambda step: [(list(scene(step).values())[-1],)])
    assert ids_in(results) == [1]
    assert on_target(results[-1][1], scene(119)["cat"])


def test_a_persons_hidden_target_is_not_handed_to_a_stranger_far_off():
    def scene(step):
        return {"dog": (20, 100, 40, 40)} if step < 30 else {"cat": (200, 100, 40, 40)} if step > 55 else {}

    targets = MultiTracker()
    targets.update(frame_of(scene(0)), 0)
    targets.add(frame_of(scene(0)), scene(0)["dog"])
    results = play(targets, scene, range(1, 120), lambda step: [(box, 0.9, "pet") for box in scene(step).values()])
    assert {number: result.state for number, result in results[-1].items()} == {1: "lost", 2: "tracking"}


def test_a_wrong_first_label_is_outvoted():
    targets = MultiTracker()
    results = play(targets, both, range(90), lambda step: [(dog(step), 0.9, "cat" if step < 25 else "dog")])
    assert (ids_in(results), targets.identities[1].label) == ([1], "dog")
