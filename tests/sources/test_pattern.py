import numpy as np
import pytest
from app_support import frames_of

from edgetrack.sources.pattern import Pattern


@pytest.mark.parametrize(("size", "target"), [((320, 240), (40, 40)), ((1920, 1080), (400, 90)), ((16, 17), (16, 16))])
def test_the_demos_box_always_holds_the_same_target(size, target):
    demo = Pattern(size=size, target=target, frames=60)
    boxes, patches = [demo.box], set()
    for capture in frames_of(demo):
        assert capture.frame.shape == (size[1], size[0], 3)
        x, y, w, h = map(int, demo.box)
        boxes.append(demo.box)
        patches.add(capture.frame[y : y + h, x : x + w].tobytes())
    assert [len(patch) for patch in patches] == [target[0] * target[1] * 3]
    assert len(boxes) == 61
    assert boxes[0] == boxes[1]
    assert len(set(boxes)) > 1


def test_the_demo_depends_on_its_seed_alone():
    one, same, other = (list(frames_of(Pattern(seed, frames=5)))[-1].frame for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)
