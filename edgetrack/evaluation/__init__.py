"""Measure trackers: accuracy on labelled clips, and speed on generated scenes."""


class EvaluationError(Exception):
    """The measurement cannot run as asked. The message is one line that names the cause."""
