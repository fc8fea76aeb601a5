"""Follow several objects, which a person or a detector picks.

targets = MultiTracker()
for frame, time in frames:
    results = targets.update(frame, time)
    targets.add_detections([Detection((x, y, width, height), 0.9, "dog")], time)
"""

from edgetrack.commands import Identity
from edgetrack.targets.detections import Detection
from edgetrack.targets.multi_tracker import MultiTracker

__all__ = ["Detection", "Identity", "MultiTracker"]
