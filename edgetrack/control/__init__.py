"""The page, its HTTP API and the API's client. docs/control.md describes them."""

from edgetrack.system.errors import EdgetrackError


class ControlError(EdgetrackError):
    """The server cannot start, or a request failed."""
