"""Follow one object from frame to frame.

tracker = edgetrack.Tracker()
tracker.init(first_frame, (x, y, width, height))
for frame in later_frames:
    result = tracker.update(frame)
    print(result.state, result.box, result.confidence)
"""

from edgetrack._native import vector_path
from edgetrack.frames import YUV420
from edgetrack.methods import DEFAULT_METHOD, METHODS, PRESETS
from edgetrack.opencv import Tracker_create
from edgetrack.target import Target, TargetError
from edgetrack.tracker import Result, Tracker

__version__ = "0.1.0"
__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "PRESETS",
    "YUV420",
    "Result",
    "Target",
    "TargetError",
    "Tracker",
    "Tracker_create",
    "vector_path",
]
