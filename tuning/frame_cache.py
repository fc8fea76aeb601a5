"""Labelled clips, decoded once to YUV420 and then mapped from disk, so that an experiment spends its time tracking."""

import hashlib
import os
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edgetrack import YUV420
from edgetrack.evaluation.clips import LabelledClip, check_count, find_clips
from edgetrack.evaluation.playback import open_footage
from edgetrack.evaluation.runs import owned_frames
from edgetrack.tracking.private_files import replacing

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgetrack-tuning"


class CachedClip(NamedTuple):
    clip: LabelledClip
    frames: list[YUV420]
    times: NDArray[np.float64]


def as_yuv420(bgr: NDArray[np.uint8]) -> YUV420:
    """Full-range BT.601, as the core computes it from BGR."""
    y, v, u = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
    half = (y.shape[1] + 1) // 2, (y.shape[0] + 1) // 2
    return YUV420(y, *(cv2.resize(plane, half, interpolation=cv2.INTER_AREA) for plane in (u, v)))


def cached_clips(folder: Path, names: list[str] | None = None) -> list[CachedClip]:
    return [cached_clip(clip) for clip in find_clips(folder, names or ())]


def cached_clip(clip: LabelledClip) -> CachedClip:
    files = [clip.footage] if isinstance(clip.footage, Path) else clip.footage.paths()
    identity = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    stem = CACHE / hashlib.sha256(repr(identity).encode()).hexdigest()[:20]
    pixels, index = stem.with_suffix(".yuv"), stem.with_suffix(".npz")
    if not index.exists():
        _decode(clip, pixels, index)
    with np.load(index) as stored:
        times, shapes = stored["times"], stored["shapes"]
    check_count(clip, len(times))
    layout = np.dtype([(name, np.uint8, tuple(shape)) for name, shape in zip(YUV420._fields, shapes, strict=True)])
    mapped = np.asarray(np.memmap(pixels, layout, "r"))
    return CachedClip(clip, list(map(YUV420, mapped["y"], mapped["u"], mapped["v"])), times)


def _decode(clip: LabelledClip, pixels: Path, index: Path) -> None:
    """The index is written last, so an interrupted run leaves no entry. Two tools may decode at once."""
    CACHE.mkdir(parents=True, exist_ok=True)
    times = []
    with closing(open_footage(clip)) as source, replacing(pixels) as file:
        for bgr, time in owned_frames(source):
            frame = as_yuv420(bgr)
            file.writelines(plane.data for plane in frame)
            times.append(time)
    with replacing(index) as file:
        np.savez(file, times=times, shapes=[plane.shape for plane in frame])
