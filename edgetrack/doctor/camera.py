"""Open the camera as tracking would, and judge what arrives."""

import importlib.metadata
import os
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from edgetrack.doctor import Finding
from edgetrack.sources.base import SourceError
from edgetrack.sources.camera import Camera, FramePendingError
from edgetrack.sources.camera_device import import_picamera2, list_cameras
from edgetrack.sources.camera_setup import Setup
from edgetrack.tracking.frames import YUV420

_SAMPLE_SECONDS, _FEWEST_FRAMES = 2.0, 3
_MOST_ERRORS = 5
_DARK, _BRIGHT, _FLAT = 24, 230, 2  # Grey levels. A USB camera's black is near 16 and its white near 235.
_NO_CAMERA_FIX = (
    "with the power off, reseat both ends of the ribbon cable; check that /boot/firmware/config.txt has "
    "camera_auto_detect=1, or the dtoverlay that the camera's maker names; then try `rpicam-hello --list-cameras`"
)


class _Sample(NamedTuple):
    rate: float
    age: float
    brightness: float
    contrast: float


def check(camera: Camera) -> Iterator[Finding]:
    """picamera2 passes few of libcamera's reasons on, so a failure is followed by the errors in libcamera's log."""
    if "LIBCAMERA_LOG_LEVELS" in os.environ:  # The user reads it on standard error.
        yield from _check(camera)
        return
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        os.environ.update(LIBCAMERA_LOG_LEVELS="*:ERROR", LIBCAMERA_LOG_FILE=log.name)
        try:
            for finding in _check(camera):
                yield finding
                if finding.verdict == "FAIL":
                    errors = dict.fromkeys(re.findall(r"(?:ERROR|FATAL) +(.+)", log.read()))
                    for error in list(errors)[:_MOST_ERRORS]:
                        yield Finding("FAIL", "libcamera", error, "this may be the cause of the failure above")
        finally:
            del os.environ["LIBCAMERA_LOG_LEVELS"], os.environ["LIBCAMERA_LOG_FILE"]


def _check(camera: Camera) -> Iterator[Finding]:
    topic = "picamera2"
    try:
        module = import_picamera2()
        yield Finding("ok", topic, f"{_version()}, {Path(module.__file__).parent}; loads with this numpy")
        topic = "cameras"
        cameras = list_cameras()
        if not cameras:
            yield Finding("FAIL", topic, "none found", _NO_CAMERA_FIX)
            return
        yield Finding("ok", topic, ", ".join(f"{number}: {each.get('Model')}" for number, each in enumerate(cameras)))
        topic = "stream"
        with closing(camera):
            sample = _sample(camera)
    except SourceError as error:
        yield Finding("FAIL", topic, error.problem, error.hint)
        return
    setup = camera.setup
    assert setup
    seen = f"{setup.model}, {setup.size[0]}x{setup.size[1]} {setup.format}, {setup.stride} bytes a row"
    yield Finding("ok", topic, seen)
    for note in setup.notes:
        yield Finding("warn", "settings", note, "change that setting if this matters")
    yield _field_of_view(setup)
    yield _frame_rate(setup, sample)
    yield _picture(sample)


def _version() -> str:
    try:
        return importlib.metadata.version("picamera2")
    except importlib.metadata.PackageNotFoundError:
        return "unknown version"


def _sample(camera: Camera) -> _Sample:
    times: list[float] = []
    ages = []
    while True:
        try:
            with camera.borrow() as (frame, taken_at):
                ages.append(time.monotonic() - taken_at)
                times.append(taken_at)
                if len(times) >= _FEWEST_FRAMES and taken_at - times[0] >= _SAMPLE_SECONDS:
                    assert isinstance(frame, YUV420)
                    luma = frame.y[::4, ::4]
                    rate = (len(times) - 1) / (taken_at - times[0])
                    return _Sample(rate, statistics.median(ages), float(luma.mean()), float(luma.std()))
        except FramePendingError:
            continue


def _field_of_view(setup: Setup) -> Finding:
    topic = "field of view"
    if setup.view is None or setup.mode_size is None:
        return Finding("skip", topic, "this camera does not tell its sensor modes")
    (across, down), (mode_width, mode_height), width = setup.view, setup.mode_size, setup.size[0]
    seen = f"{across:.0%} of the sensor's width and {down:.0%} of its height, from its {mode_width}x{mode_height} mode"
    if min(across, down) >= 0.95:
        return Finding("ok", topic, seen)
    if max(across, down) < 0.95:
        return Finding("warn", topic, seen, "lower --rate: only a cropped mode is this fast")
    height = round(width * mode_height / mode_width / 2) * 2
    return Finding("warn", topic, seen, f"use --size {width}x{height}, which has the sensor's shape")


def _frame_rate(setup: Setup, sample: _Sample) -> Finding:
    seen = f"{sample.rate:.1f} frames a second, {sample.age * 1e3:.1f} ms old on arrival"
    if setup.rate and sample.rate < 0.9 * setup.rate:
        fix = "stop other busy programs, use a smaller --size, and see the throttling line"
        return Finding("warn", "frame rate", f"{seen}; expected {setup.rate:.3g}", fix)
    return Finding("ok", "frame rate", seen)


def _picture(sample: _Sample) -> Finding:
    seen = f"mean brightness {sample.brightness:.0f} of 255, spread {sample.contrast:.0f}"
    if sample.brightness < _DARK:
        return Finding("warn", "picture", f"{seen}: dark", "uncover the lens, add light, or raise --exposure or --gain")
    if sample.brightness > _BRIGHT:
        return Finding("warn", "picture", f"{seen}: washed out", "lower --exposure or --gain")
    if sample.contrast < _FLAT:
        return Finding("warn", "picture", f"{seen}: featureless", "uncover the lens, and check the focus")
    return Finding("ok", "picture", seen)
