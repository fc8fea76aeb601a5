"""Follow one object from frame to frame.

tracker = edgetrack.Tracker()
tracker.init(first_frame, (x, y, width, height))
for frame in later_frames:
    result = tracker.update(frame)
    print(result.state, result.box, result.confidence)
"""

from edgetrack.tracking._native import vector_path
from edgetrack.tracking.frames import YUV420
from edgetrack.tracking.methods import DEFAULT_METHOD, METHODS, PRESETS
from edgetrack.tracking.opencv import Tracker_create
from edgetrack.tracking.target import Target, TargetError
from edgetrack.tracking.tracker import Result, Tracker

__version__ = "0.2.0"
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
