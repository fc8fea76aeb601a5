"""Load OpenCV on first use. Each caller says which `error_type` a failure is to raise."""

import os
from types import ModuleType

from edgetrack.system.errors import EdgetrackError


def load_opencv(error_type: type[EdgetrackError]) -> ModuleType:
    # The decoders' own complaints would bury the one line that names the cause.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    try:
        import cv2
    except ImportError as error:
        raise error_type(
            f"this needs OpenCV ({error})",
            "run pip install 'opencv-python-headless<4.12', or on a Raspberry Pi, sudo apt install python3-opencv",
        ) from error
    return cv2
