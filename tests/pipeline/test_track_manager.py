import numpy as np
import pytest
from control_support import scene
from staged_scenes import Stage, mottled, on_target

import edgetrack
from edgetrack import acquire
from edgetrack.commands import MAX_ID, Command, CommandError
from edgetrack.media.capture import Capture
from edgetrack.pipeline.track_manager import TrackManager

PLACES = [(10 + 75 * column, 30 + 110 * row) for row in range(2) for column in range(4)]


def add(x, y, number=None):
    return Command("add", number, (x, y, 40, 40))


def drifting(number):
    return Capture(scene(*((x + number, y + number) for x, y in PLACES)), number / 30)


def play(manager, scenes, first=0):
    for number, places in enumerate(scenes, first):
        manager.update(Capture(scene(*places), number / 30))
    return manager.results


def test_eight_targets_get_the_boxes_that_each_would_alone_and_a_ninth_is_refused():
    together = TrackManager(edgetrack.Tracker, [add(*place) for place in PLACES])
    alone = [TrackManager(edgetrack.Tracker, [add(*place)]) for place in PLACES]
    for number in range(20):
        for manager in (together, *alone):
            manager.update(drifting(number))
        assert list(together.results.values()) == [manager.results[1] for manager in alone]
    boxes = [result.box[:2] for result in together.results.values()]
    assert np.abs(np.subtract(boxes, PLACES) - 19).max() < 3
    with pytest.raises(CommandError, match="8 targets already"):
        together.apply(add(5, 5), drifting(19))
    assert together.apply(add(5, 5, number=3), drifting(19)) == 3
    assert list(together.results) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_a_dropped_id_is_not_given_out_again_until_the_ids_wrap():
    manager, capture = TrackManager(edgetrack.Tracker, last_id=MAX_ID - 2), drifting(0)
    manager.apply(add(5, 5, number=1), capture)
    manager.apply(Command("drop", manager.apply(add(5, 5), capture)), capture)
    assert [manager.apply(add(5, 5), capture) for _ in range(2)] == [MAX_ID, 2]
    assert list(manager.results) == [1, 2, MAX_ID]


@pytest.mark.parametrize("place", [(40, 60), (47, 56), (250, 170)])
def test_a_box_on_an_earlier_frame_finds_its_object_wherever_it_is_now(place):
    manager, then, now = TrackManager(edgetrack.Tracker), Capture(scene((40, 60)), 0), Capture(scene(place), 5)
    manager.apply(add(40, 60)._replace(frame=0), now, [then])
    result = play(manager, [[place]] * 30, first=151)[1]
    assert (result.state, result.box) == ("tracking", pytest.approx((*place, 40, 40), abs=4))


def test_the_applied_commands_replay_to_the_same_results():
    live, again = TrackManager(edgetrack.Tracker, acquirer=acquire.Centre()), TrackManager(edgetrack.Tracker)
    kinds = []
    for number in range(40):
        capture = drifting(number)
        live.update(capture)
        if number == 20:
            live.apply(add(15, 35)._replace(frame=5, via=(10, 15)), capture, [*map(drifting, (5, 10, 15))])
        if number == 25:
            live.apply(Command("load", target=live.tracker(2).target().to_bytes()), capture)
            live.apply(Command("drop", 2), capture)
        again.update(capture)
        for command in live.take_applied():
            again.apply(command, capture, [drifting(n) for n in (command.frame, *command.via) if n is not None])
            kinds.append((command.kind, command.id))
        assert again.results == live.results
    assert kinds == [("add", 1), ("add", 2), ("load", 3), ("drop", 2)]


def test_center_picks_once_so_a_drop_stays_dropped():
    manager = TrackManager(edgetrack.Tracker, acquirer=acquire.Centre())
    assert list(play(manager, [[(140, 100)]] * 30)) == [1]
    manager.apply(Command("drop"), None)
    assert not play(manager, [[(140, 100)]] * 120, first=30)


def test_motion_follows_later_visitors_while_one_parks_and_lets_go_of_those_that_leave():
    def show(places):
        for each in places:
            manager.update(Capture(scene(*each), next(clock) / 30))
        return {number: result.state for number, result in manager.results.items()}

    manager, clock, parked = TrackManager(edgetrack.Tracker, (), acquire.Motion()), iter(range(10**6)), (197, 40)
    assert show([[]] * 60) == {}
    assert show([(20 + 3 * step, 40)] for step in range(60)) == {1: "tracking"}
    assert show([[parked]] * 150) == {1: "tracking"}
    two_more = [[parked, (20 + 3 * step, 110), (260 - 3 * step, 180)] for step in range(60)]
    assert show(two_more) == {1: "tracking", 2: "tracking", 3: "tracking"}
    assert {identity.origin for identity in manager.identities.values()} == {"motion"}
    assert show([[parked]] * 90) == {1: "tracking", 2: "lost", 3: "lost"}
    assert show([[parked]] * 90) == {1: "tracking"}


def test_motion_says_why_it_picks_nothing(caplog):
    caplog.set_level("INFO")
    manager, world = TrackManager(edgetrack.Tracker, (), acquire.Motion()), mottled(0, 1200, 240, 12)
    for step in range(100):
        manager.update(Capture(world[:, 8 * step :][:, :320], step / 10))
    assert [record.message.rpartition(", ")[2] for record in caplog.records] == ["and it needs a still camera"]


def test_motion_takes_every_visitor_on_a_busy_path():
    manager, stage = TrackManager(edgetrack.Tracker, (), acquire.Motion()), Stage(0)
    for step in range(15 * 17):
        visitor, age = divmod(step - 30, 45)
        looks = mottled(visitor + 9) // 4 + np.uint8([0, 190, 0]) * np.uint8(visitor % 2)
        manager.update(Capture(stage.frame(*[(looks, (9 * age - 40, 100, 36, 30))] * (visitor >= 0)), step / 15))
        if visitor >= 0 and age == 30:
            assert any(on_target(result, (230, 100, 36, 30)) for result in manager.results.values()), visitor


def test_a_region_keeps_its_share_of_a_stream_that_changes_size():
    region = (400, 280, 240, 140)
    manager = TrackManager(edgetrack.Tracker, (), acquire.Motion(region), region=region)
    manager.update(Capture(np.zeros((480, 640), np.uint8), -1))
    assert list(play(manager, [[]] * 70 + [[(200 + step, 150)] for step in range(75)])) == [1]
    with pytest.raises(ValueError, match="the region must lie"):
        play(TrackManager(edgetrack.Tracker, region=region), [[]])


@pytest.mark.parametrize(
    ("origin", "added_at", "stays"), [("motion", 90, False), ("person", 90, True), ("motion", 0, True)]
)
def test_a_target_on_the_background_ends_if_motion_picked_it_and_saw_the_background_before(origin, added_at, stays):
    manager = TrackManager(edgetrack.Tracker, (), acquire.Motion())
    for step in range(120):
        manager.update(capture := Capture(Stage(0).frame(), step / 30))
        if step == added_at:
            manager.apply(Command("add", box=(100, 100, 50, 50), origin=origin), capture)
    assert bool(manager.results) == stays
