"""Load OpenCV on first use, and name files for it. Each caller says which `error_type` a failure is to raise."""

import os
from pathlib import Path
from types import ModuleType

from edgetrack.system.errors import EdgetrackError


def name_for_opencv(path: Path, error_type: type[EdgetrackError]) -> str:
    """Absolute, so that it cannot be mistaken for a URL, as "cam:1.mp4" would be."""
    name = str(path.absolute())
    try:
        name.encode()
    except UnicodeEncodeError:
        raise error_type(f"OpenCV cannot take the name {name!r}, which is not UTF-8", "rename it") from None
    return name


def load_opencv(error_type: type[EdgetrackError]) -> ModuleType:
    # The decoders' own complaints would bury the one line that names the cause, and can quote a URL's password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        import cv2
    except ImportError as error:
        raise error_type(
            f"this needs OpenCV ({error})",
            "run pip install 'opencv-python-headless<4.12', or on a Raspberry Pi, sudo apt install python3-opencv",
        ) from error
    return cv2
