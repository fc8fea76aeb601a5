import pytest
from probes import in_each_build
from stage_support import PIXEL

pytestmark = in_each_build("probe_common")


def track(x=0, velocity=0, lost=False):
    position = {"x": x * PIXEL, "y": -x * PIXEL, "width": PIXEL, "height": PIXEL}
    return {**position, "velocity_x": velocity * PIXEL, "velocity_y": -velocity * PIXEL, "confidence": 0, "lost": lost}


@pytest.mark.parametrize("microseconds", [1, 33333, 60_000_000])
@pytest.mark.parametrize("distance", [0, 7, -16384])
def test_velocity_is_a_mean_weighted_by_time(probe, microseconds, distance):
    memory = probe.CONSTANTS["VELOCITY_MEMORY"] / 1e6
    expected = (300 * memory + distance) / (memory + microseconds / 1e6) * PIXEL
    after = probe.moved(track(distance), track(velocity=300), microseconds)
    assert (after["velocity_x"], -after["velocity_y"]) == pytest.approx((expected, expected), abs=1)


@pytest.mark.parametrize("lost_now", [False, True])
def test_losing_or_finding_the_target_is_not_motion(probe, lost_now):
    after = probe.moved(track(50, 300, lost_now), track(0, 300, not lost_now), 33333)
    assert after["velocity_x"] == after["velocity_y"] == 0
