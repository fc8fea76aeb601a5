import itertools

import pytest
from app_support import frames_of
from scenes import overlap

import edgetrack
from edgetrack.sources.demo import FRAMES, Demo


@pytest.mark.parametrize("seed", range(3))
def test_the_demo_tells_its_story(seed):
    """The ladybird is lost under the leaf and outside the frame, and the other is never taken for it."""
    demo, tracker, states = Demo(frames=FRAMES + 20), edgetrack.Tracker(seed=seed), []
    for frame, time in frames_of(demo):
        result = tracker.update(frame, time) if states else tracker.init(frame, demo.box, time)
        states.append(result.state)
        assert result.state == "lost" or overlap(result.box, demo.box) > 0.05
    assert [state for state, _ in itertools.groupby(states)] == ["tracking", "lost"] * 2 + ["tracking"]
    assert states.count("lost") < 100
