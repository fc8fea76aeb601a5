"""Angles, and the controller in a closed loop."""

import math

import numpy as np
import pytest
from viewport import TICK, Viewport

from edgetrack.pointing import PanTiltController, bearing, focal_length

LENSES_AND_RATES = [(lens, rate) for lens in (10, 62, 100) for rate in (10, 30)]


def test_a_box_becomes_angles():
    focal = focal_length(90, 640)
    assert focal == pytest.approx(320)
    assert bearing((630, 230, 20, 20), (640, 480), focal) == pytest.approx((45, 0))
    assert bearing((0, -80, 0, 0), (640, 480), focal) == pytest.approx((-45, math.degrees(math.atan(0.5**0.5))))


@pytest.mark.parametrize(("lens", "rate"), LENSES_AND_RATES)
@pytest.mark.parametrize("at", [0, 0.5])
def test_a_step_settles_without_overshoot(lens, rate, at):
    overshoot, seconds = Viewport(lens).step(rate, at)
    assert overshoot < 0.1
    assert seconds < 1.5


@pytest.mark.parametrize(("lens", "rate"), LENSES_AND_RATES)
def test_a_crossing_subject_is_held(lens, rate):
    assert Viewport(lens).crossing(rate) < 0.03


@pytest.mark.parametrize("lag", [0.04, 0.13])
def test_the_heads_lag_need_not_be_known_exactly(lag):
    assert Viewport(10).step(10, lag=lag)[0] < 0.1
    assert Viewport(10).crossing(30, lag=lag) < 0.03


@pytest.mark.parametrize(("lens", "rate"), LENSES_AND_RATES)
def test_after_a_loss_near_an_end_stop_the_head_coasts_and_holds_short_of_it(lens, rate):
    lost_at, limit = 0.75 * lens, 0.92 * lens
    heads = Viewport(lens).run(
        lambda time: (lens / 2 * time, 0) if time < 1.5 else None, rate, 3.6, pan_limits=(-limit, limit)
    )[:, 0]
    assert lost_at < heads.max() < limit - 0.01 * lens
    assert np.ptp(heads[-round(0.5 / TICK) :]) < 0.005 * lens


def steered(controller, seconds, sighting):
    """`sighting` gives the target's angles from the mount, or None. The head has no lag worth the name."""
    angles = [controller.command(0)]
    for now in np.arange(1, 50 * seconds) / 50:
        if (target := sighting(now)) is not None:
            controller.observe((target[0] - angles[-1].pan, 0), now)
        angles.append(controller.command(now))
    return np.array(angles)[:, 0]


def test_it_keeps_to_its_speed_and_travel_and_does_not_wind_up():
    pans = steered(PanTiltController((-30, 30), top_speed=40, lag=0.001), 6, lambda now: (70 if now < 3 else 0, 0))
    assert abs(np.diff(pans)).max() == pytest.approx(40 / 50)
    assert pans.max() == 30
    assert abs(pans[50 * 5 :]).max() < 0.5


@pytest.mark.parametrize(("home_after", "end"), [(None, 20), (1, 5)])
def test_it_holds_when_the_stream_goes_stale_and_goes_home_only_if_asked(home_after, end):
    controller = PanTiltController(lag=0.001, start=(5, 0), home_after=home_after)
    pans = steered(controller, 7, lambda now: (20, 0) if now < 3 else None)
    assert [pans[round(3.9 * 50)], pans[-1]] == pytest.approx([20, end], abs=0.1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: PanTiltController(pan_limits=(90, -90)),
        lambda: PanTiltController(lag=0),
        lambda: PanTiltController().observe((math.nan, 0), 0),
        lambda: focal_length(180, 640),
        lambda: bearing((0, 0, 1, 1), (640, 480), 0),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(ValueError, match="must be"):
        call()
