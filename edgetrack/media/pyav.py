"""Load PyAV on first use, and view its frames as a tracker takes them."""

import logging
import re
from types import ModuleType
from typing import Any

import numpy as np

from edgetrack.system.errors import EdgetrackError
from edgetrack.tracking.frames import YUV420, Frame, LimitedRangeYUV420, Pixels, planes_of

_PLANAR = re.compile(r"yuv[aj]?(420|422|440|444)p(?:(9|1\d)le)?")
_DEEP_GREY = re.compile(r"gray(9|1\d)[lb]e")
_OLDEST = 12  # Earlier ones tell neither a frame's range nor its rotation.
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


def load_pyav(error_type: type[EdgetrackError]) -> ModuleType:
    # FFmpeg's own complaints would bury the one line that names the cause, and can quote a URL's password.
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)
    try:
        import av
    except ImportError as error:
        hint = "run pip install av, or on a Raspberry Pi, sudo apt install python3-av"
        raise error_type(f"this needs PyAV ({error})", hint) from error
    if _major_version(av) < _OLDEST:
        hint = "run pip install --upgrade av, or on a Raspberry Pi, sudo apt full-upgrade"
        raise error_type(f"this needs PyAV {_OLDEST} or later, not {av.__version__}", hint)
    return av


def _major_version(av: ModuleType) -> int:
    return int(av.__version__.partition(".")[0])


def open_input(av: ModuleType, address: str, **arguments: Any) -> Any:
    """Before 19, PyAV refuses a file whose title is not UTF-8."""
    lenient = {"metadata_errors": "replace"} if _major_version(av) < 19 else {}
    return av.open(address, **arguments, **lenient)


def deep_grey_bits(frame: Any) -> int | None:
    """None unless it is grey, with more than 8."""
    deep = _DEEP_GREY.fullmatch(frame.format.name)
    return int(deep[1]) if deep else None


def deep_grey_samples(frame: Any) -> np.ndarray:
    return samples_of(frame.planes[0], ">u2" if frame.format.name.endswith("be") else "<u2")[..., 0]


def samples_of(plane: Any, kind: str = "u1", channels: int = 1) -> np.ndarray:
    """A view, of shape (height, width, channels)."""
    size = np.dtype(kind).itemsize
    return np.ndarray((plane.height, plane.width, channels), kind, plane, 0, (plane.line_size, channels * size, size))


def as_bgr(frame: Any) -> Pixels:
    return samples_of(frame.reformat(format="bgr24").planes[0], channels=3)


def as_frame(frame: Any) -> Frame:
    """The decoder's own samples wherever they will do, since FFmpeg's conversions differ between machines."""
    name = frame.format.name
    kind = YUV420 if name.startswith("yuvj") or frame.color_range == _FULL_RANGE else LimitedRangeYUV420
    if planar := _PLANAR.fullmatch(name):
        planes = [samples_of(plane, "<u2" if planar[2] else "u1")[..., 0] for plane in frame.planes[:3]]
        down, across = 1 + (planar[1] in ("422", "444")), 1 + (planar[1] in ("440", "444"))
        planes[1:] = (plane[::down, ::across] for plane in planes[1:])
        return kind(*((plane >> int(planar[2]) - 8).astype(np.uint8) if planar[2] else plane for plane in planes))
    if name == "yuyv422":  # As USB cameras give.
        pairs = samples_of(frame.planes[0], channels=2)
        if frame.width % 2 == 0:
            return kind(pairs[..., 0], pairs[::2, ::2, 1], pairs[::2, 1::2, 1])
    if name == "gray":
        return samples_of(frame.planes[0])[..., 0]
    return as_bgr(frame)


def upright(frame: Frame, degrees: float) -> Frame:
    """A view, turned anticlockwise by the nearest quarter turn."""
    if not (turns := round(degrees / 90) % 4):
        return frame
    planes = [np.rot90(plane, turns) for plane in planes_of(frame)]
    return type(frame)(*planes) if isinstance(frame, YUV420) else planes[0]


def rotation_of(frame: Any, stream: Any) -> float:
    """In degrees anticlockwise. Before 14.1, PyAV gives it only for the stream."""
    return float(
        frame.rotation if hasattr(frame, "rotation") else getattr(stream, "side_data", {}).get("DISPLAYMATRIX", 0)
    )
