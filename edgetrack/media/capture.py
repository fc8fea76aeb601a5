"""A frame with its time, as it travels from a source through the trackers to the outputs."""

from typing import NamedTuple

from edgetrack.tracking.frames import Frame


class Capture(NamedTuple):
    """One borrowed frame, valid only inside the `with` block that borrowed it."""

    frame: Frame
    time: float
    """Seconds: on the `time.monotonic` clock for a camera, from the first frame for a clip."""
