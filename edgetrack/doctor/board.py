"""Checks that need no camera: the system, device permissions, the compiled core, power and heat."""

import os
import platform
import re
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import edgetrack
from edgetrack.doctor import Finding
from edgetrack.sources.camera_device import MORE_MEMORY
from edgetrack.sources.pattern import Pattern

ROOT = Path("/")
_DEVICES = ("dev/media*", "dev/video*", "dev/v4l-subdev*", "dev/dma_heap/linux,cma", "dev/dma_heap/vidbuf_cached")
_CAMERA_MEGABYTES = 20  # Four raw buffers of a Module 3's full-view mode, and four of 640x480.
_TIMED_FRAMES = 60
# The firmware's flags. Sixteen bits higher, the same flags mean "at some time since boot".
_UNDER_VOLTAGE, _SLOWED, _SINCE_BOOT = 0b0001, 0b1110, 16
_HOT_CELSIUS = 80


def system() -> Iterator[Finding]:
    model = _read("proc/device-tree/model") or "not a Raspberry Pi"
    yield Finding("ok", "edgetrack", edgetrack.__version__)
    yield Finding("ok", "board", f"{model}, {platform.machine()}, {os.cpu_count()} cores")
    try:
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        name = platform.system()
    yield Finding("ok", "system", f"{name}, kernel {platform.release()}")
    # A 32-bit system often runs on a 64-bit kernel, so only the pointer size tells.
    yield Finding("ok", "python", f"{platform.python_version()}, {struct.calcsize('P') * 8}-bit, {sys.executable}")
    yield Finding("ok", "numpy", f"{np.__version__}, {Path(np.__file__).parent}")


def permissions() -> Iterator[Finding]:
    devices = sorted(path for pattern in _DEVICES for path in ROOT.glob(pattern))
    denied = [path for path in devices if not os.access(path, os.R_OK | os.W_OK)]
    if denied:
        seen = f"{len(denied)} of {len(devices)} camera devices are closed to this user, such as {denied[0]}"
        yield Finding("FAIL", "permissions", seen, "run `sudo usermod -aG video $USER`, then log in again")
    elif devices:
        yield Finding("ok", "permissions", f"all {len(devices)} camera devices are open to this user")
    else:
        yield Finding("skip", "permissions", "there are no camera devices in /dev")


def contiguous_memory() -> Iterator[Finding]:
    kilobytes = dict(re.findall(r"^Cma(Total|Free): +(\d+)", _read("proc/meminfo"), re.MULTILINE))
    free, total = (int(kilobytes.get(key, 0)) // 1024 for key in ("Free", "Total"))
    if not total:
        yield Finding("skip", "camera memory", "this system reserves no contiguous memory (CMA)")
        return
    seen = f"{free} of {total} MB of contiguous memory (CMA) are free"
    # A Pi 5's camera has an IOMMU, and can use any memory.
    if free < _CAMERA_MEGABYTES and "bcm2712" not in _read("proc/device-tree/compatible"):
        yield Finding("warn", "camera memory", seen, f"if it does not start, {MORE_MEMORY}")
    else:
        yield Finding("ok", "camera memory", seen)


def vector_path() -> Iterator[Finding]:
    path = edgetrack.vector_path()
    if os.environ.get("EDGETRACK_VECTOR") == "baseline":
        yield Finding("warn", "vector path", f"{path}, forced", "unset EDGETRACK_VECTOR to use the fastest build")
    elif path == "scalar":
        fix = "use --preset fast, or a board with NEON: any Pi but the Pi 1 and the first Zero"
        yield Finding("warn", "vector path", "scalar: no vector instructions are in use", fix)
    else:
        yield Finding("ok", "vector path", path)


def tracker_speed(tracker: edgetrack.Tracker, rate: float) -> Iterator[Finding]:
    scene, seconds = Pattern(frames=_TIMED_FRAMES + 1), []
    for number in range(_TIMED_FRAMES + 1):
        with scene.borrow() as capture:
            assert capture
            if number == 0:
                tracker.init(capture.frame, scene.box, capture.time)
                continue
            began = time.perf_counter()
            tracker.update(capture.frame, capture.time)
            seconds.append(time.perf_counter() - began)
    typical = statistics.median(seconds)
    seen = f"{typical * 1e3:.2f} ms a frame ({tracker.method}, {tracker.components} components)"
    if typical * rate > 1:
        fix = "frames will be skipped: use --preset fast, or a lower --rate"
        yield Finding("warn", "tracker", f"{seen}, too slow for {rate:g} frames a second", fix)
    else:
        yield Finding("ok", "tracker", seen)


def throttling() -> Iterator[Finding]:
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True, timeout=5, check=True)
        flags = int(answer.stdout.partition("=")[2], 16)
    except (OSError, ValueError, subprocess.SubprocessError):
        yield Finding("skip", "throttling", "`vcgencmd get_throttled` gave no answer: it needs a Pi and group video")
        return
    ever = flags | flags >> _SINCE_BOOT
    # A low voltage slows the CPU too, and then cooling is not the cure.
    if ever & _UNDER_VOLTAGE:
        cause, now, fix = "low voltage", flags & _UNDER_VOLTAGE, "use a stronger power supply and a short, thick cable"
    elif ever & _SLOWED:
        cause, now, fix = "slowed by heat", flags & _SLOWED, "fit a heat sink or a fan"
    else:
        yield Finding("ok", "throttling", "none since boot")
        return
    yield Finding("warn", "throttling", f"{cause} {'now' if now else 'earlier, since boot'} ({flags:#x})", fix)


def temperature() -> Iterator[Finding]:
    reading = _read("sys/class/thermal/thermal_zone0/temp")
    if not reading:
        yield Finding("skip", "temperature", "no sensor")
    elif (celsius := int(reading) / 1000) >= _HOT_CELSIUS:
        yield Finding("warn", "temperature", f"{celsius:.0f} C, at which a Pi slows down", "fit a heat sink or a fan")
    else:
        yield Finding("ok", "temperature", f"{celsius:.0f} C")


def _read(path: str) -> str:
    try:
        return (ROOT / path).read_text().strip("\0\n")
    except OSError:
        return ""
