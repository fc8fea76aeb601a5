"""Tiny videos of the demo scene, made by the ffmpeg program, and a way to play them."""

import shutil
import subprocess

import numpy as np
import pytest
from app_support import frames_of

from edgetrack.sources.pattern import Pattern
from edgetrack.tracking.frames import LimitedRangeYUV420, planes_of

SCENE = np.array([capture.frame.copy() for capture in frames_of(Pattern(size=(96, 64), frames=20, target=(24, 24)))])


def ffmpeg(*arguments, data=None):
    if not shutil.which("ffmpeg"):
        pytest.skip("making this video needs the ffmpeg program")
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], input=data, check=True)


def encode(path, options=""):
    """SCENE, at 25 frames a second."""
    ffmpeg(
        "-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "96x64", "-i", "-", *options.split(), path, data=SCENE.tobytes()
    )
    return path


def contents(frame):
    """Something to keep and compare, as a source may reuse the frame itself."""
    return [(plane.shape, plane.tobytes()) for plane in planes_of(frame)]


def play(source):
    """The first plane of each frame, and the times."""
    captures = [(planes_of(frame)[0].copy(), time) for frame, time in frames_of(source)]
    return np.array([frame for frame, _ in captures]), [time for _, time in captures]


def luma(bgr):
    """In the limited range, as video has it."""
    return np.uint8(16.5 + bgr @ np.array([24.966, 128.553, 65.481]) / 255)


def limited_luma(frame):
    """Of a frame in either range."""
    return frame.y if isinstance(frame, LimitedRangeYUV420) else np.uint8(16.5 + frame.y * (219 / 255))


def play_luma(source):
    captures = [(limited_luma(frame).copy(), time) for frame, time in frames_of(source)]
    return np.array([frame for frame, _ in captures]), [time for _, time in captures]


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()
