"""How the trackers behind a large number of components vote."""

import pytest
from scenes import overlap
from staged_scenes import BOX, Stage, frames_to_find, on_target

import edgetrack
from edgetrack.tracking.keyframes import keyframe_as_frame
from edgetrack.tracking.methods import OVERRULES, fields
from edgetrack.tracking.methods.committee import Committee
from edgetrack.tracking.methods.fields import COMMITTEE_FROM
from edgetrack.tracking.methods.parameters import Parameters

HERE, BESIDE, ELSEWHERE = (100, 100, 40, 40), (106, 100, 46, 40), (300, 100, 40, 40)
TENTH = 100_000


class Member:
    def __init__(self, box, confidence=0.95, velocity=(0, 0)):
        self.box, self.confidence, self.velocity, self.corrections = box, confidence, velocity, []

    def start(self, frame, box):
        pass

    def resume(self, keyframes, box):
        pass

    def step(self, frame, microseconds, defer):
        return self.box, self.confidence == 0, self.confidence, self.velocity

    def correct(self, box, verdict):
        self.corrections.append((box, verdict))


def started(*members):
    committee = Committee(members)
    committee.start(None, HERE)
    return committee


def losses(committee, frames):
    return [committee.step(None, TENTH)[1] for _ in range(frames)]


def test_those_that_agree_are_averaged_and_a_stray_is_outvoted():
    stray = Member(ELSEWHERE, 1.0, (99, 99))
    box, lost, confidence, velocity = started(stray, Member(HERE), Member(BESIDE, velocity=(8, 2))).step(None, TENTH)
    assert (*box, *velocity, confidence) == pytest.approx((103, 100, 43, 40, 4, 1, 0.95))
    assert not lost


def test_one_confident_member_keeps_a_track_for_a_second_only():
    assert losses(started(Member(HERE), Member(HERE, 0), Member(ELSEWHERE, 0)), 15) == [False] * 9 + [True] * 6


def test_one_doubtful_member_does_not_keep_a_track():
    assert losses(started(Member(HERE, 0.5), Member(HERE, 0)), 1) == [True]


def test_it_takes_two_members_to_find_a_target():
    committee = Committee([Member(HERE), second := Member(BESIDE, 0)])
    committee.resume([], HERE)
    assert all(losses(committee, 5))
    second.confidence = 0.9
    assert losses(committee, 1) == [False]


@pytest.mark.parametrize("stray", [(ELSEWHERE, 1.0), (HERE, 0)])
def test_a_member_that_stays_apart_is_moved_to_a_confident_track(stray):
    committee = started(loyal := Member(HERE), Member(HERE), stray := Member(*stray))
    losses(committee, 19)
    assert not stray.corrections
    losses(committee, 2)
    assert stray.corrections == [(pytest.approx(HERE), OVERRULES)]
    assert not loyal.corrections


def test_nobody_is_moved_to_a_doubtful_track():
    losses(started(Member(HERE, 0.6), Member(HERE, 0.6), stray := Member(ELSEWHERE, 0)), 40)
    assert not stray.corrections


@pytest.mark.parametrize("components", [COMMITTEE_FROM, 100])
def test_real_members_follow_lose_and_resume_a_target(components):
    stage = Stage(0, noise=3)
    tracker = stage.tracker(BOX, components=components)
    for x in range(60, 120, 2):
        assert on_target(tracker.update(stage.showing((x, 100, 40, 40))), (x, 100, 40, 40), 0.8)
    assert len(tracker.blocks) == components
    assert [tracker.update(stage.frame()).state for _ in range(10)][3:] == ["lost"] * 7
    resumed = edgetrack.Tracker(components=components)
    resumed.resume(tracker.target())
    assert frames_to_find(resumed, stage, BOX, 15) < 15


@pytest.mark.parametrize("view", [{"mirrored": 1}, {"tracked_share": 0.8}])
def test_a_member_with_another_view_reports_and_resumes_the_whole_box(view):
    stage, parameters = Stage(0, noise=3), Parameters(**view)
    member, plain = fields.new_engine("fields", 16, 0, parameters), stage.tracker(BOX)
    member.start(stage.showing(BOX), BOX)
    for x in range(60, 120, 2):
        assert overlap(member.step(stage.showing((x, 100, 40, 40)), 33_333)[0], (x, 100, 40, 40)) > 0.85
    resumed = fields.new_engine("fields", 16, 0, parameters)
    resumed.resume([keyframe_as_frame(keyframe, True) for keyframe in plain.target().keyframes], BOX)
    box, lost, *_ = [resumed.step(stage.showing(BOX), 33_333) for _ in range(15)][-1]
    assert not lost
    assert overlap(box, BOX) > 0.8
