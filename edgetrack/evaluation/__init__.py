"""Measure trackers: accuracy on labelled clips, and speed on generated scenes."""

from edgetrack.system.errors import EdgetrackError


class EvaluationError(EdgetrackError):
    """The measurement cannot run as asked."""
