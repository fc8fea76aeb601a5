import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from app_support import report, wait_until
from control_support import idle_bridge, scene

import edgetrack
from edgetrack.commands import Command, CommandError
from edgetrack.control.command_queue import CommandQueue
from edgetrack.media.capture import Capture
from edgetrack.pipeline.track_manager import TrackManager

simplejpeg = pytest.importorskip("simplejpeg")
pytest.importorskip("waitress")

from edgetrack.control import bridge, kept_frames  # noqa: E402


def show(control, number, frame, viewer=None):
    """Play the loop for one viewer."""
    with ThreadPoolExecutor(1) as pool:
        picture = pool.submit(control.picture, viewer)
        wait_until(lambda: control._picture_requests)
        control.send(report(number)._replace(capture=Capture(frame, number)))
        return picture.result()


def test_frames_are_copied_only_on_request_and_few_are_kept(monkeypatch):
    monkeypatch.setattr(bridge, "PICTURE_SECONDS", 0)
    control, frame = idle_bridge(), scene((40, 60))
    control.send(report(0)._replace(capture=Capture(frame, 0)))
    with pytest.raises(CommandError, match="not shown"):
        control.hold(0)
    show(control, 1, frame)
    control.hold(1)
    for number in range(2, 3 + kept_frames.RECENT_PICTURES):
        show(control, number, frame)
    control.hold(1)
    control.hold(3)
    with pytest.raises(CommandError, match="no longer kept"):
        control.hold(2)


def test_what_a_page_shows_is_kept_however_large_the_frames_and_however_many_others_watch(monkeypatch):
    monkeypatch.setattr(bridge, "PICTURE_SECONDS", 0)
    control, frame = idle_bridge(), np.zeros((1080, 1920, 3), np.uint8)
    for number in range(10):
        show(control, number, frame, "slow" if number in (0, 1, 5) else "quick")
    control.hold(1)
    with pytest.raises(CommandError, match="no longer kept"):
        control.hold(0)


def dragged(monkeypatch, seconds):
    """The target travels at 20 pixels a second, and at last a twin takes its first place."""
    clock = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    control, manager = idle_bridge(), TrackManager(edgetrack.Tracker)
    first = scene((10, 60))
    control.hold(show(control, 0, first).number)
    for number in range(1, 30 * seconds + 1):
        clock[0] += 1 / 30
        frame = scene((10 + number * 2 // 3, 60))
        if number > 30 * seconds - 10:
            frame[:, :50] = first[:, :50]
        control.send(report(number)._replace(capture=Capture(frame, number / 30)))
    monkeypatch.setattr(control, "_run_on_loop", lambda job: job(manager, Capture(frame, (number + 1) / 30)))
    return control.command(Command("add", box=(10, 60, 40, 40), frame=0)), manager


@pytest.mark.parametrize("seconds", [3, 9])
def test_a_slow_drag_follows_its_object_and_not_the_twin_that_took_its_place(monkeypatch, seconds):
    outcome, manager = dragged(monkeypatch, seconds)
    assert outcome == (1, None)
    assert manager.results[1].box == pytest.approx([10 + 20 * seconds, 60, 40, 40], abs=4)
    assert manager.take_applied()[0].via == tuple(range(5, 30 * seconds + 1, 5))


def test_a_drag_that_outlasts_the_kept_frames_gets_a_warning(monkeypatch):
    assert "12 seconds old" in dragged(monkeypatch, 12)[0].warning


@pytest.mark.parametrize("shape", [(75, 101), (75, 101, 1), (75, 101, 3), (1301, 2563, 3), "planes", "large planes"])
def test_every_kind_of_frame_is_encoded(shape):
    if isinstance(shape, str):
        height, width = (75, 101) if shape == "planes" else (1302, 2566)
        chroma = np.full(((height + 1) // 2, (width + 1) // 2), 128, np.uint8)
        frame = edgetrack.YUV420(np.full((height, width), 90, np.uint8)[::-1, ::-1], chroma, chroma)
    else:
        frame, (height, width) = np.full(shape, 90, np.uint8), shape[:2]
    picture = show(idle_bridge(), 0, frame)
    snapshot, view = map(simplejpeg.decode_jpeg, (picture.snapshot(), picture.view()))
    assert snapshot.shape[:2] == (height, width)
    assert max(view.shape) <= 1280
    assert [view.mean(), snapshot.mean()] == pytest.approx([90, 90], abs=1)


def test_a_command_that_timed_out_never_runs(monkeypatch):
    monkeypatch.setattr(bridge, "TIMEOUT_SECONDS", 0.01)
    control, applied = idle_bridge(commands := CommandQueue()), []
    with pytest.raises(bridge.UnavailableError):
        control.command(Command("drop"))
    commands.run_pending(type("TrackManager", (), {"apply": lambda *given: applied.append(given)})(), None)
    assert not applied
