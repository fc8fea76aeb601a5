"""The page, its HTTP API and the API's client. docs/control.md describes them."""


class ControlError(Exception):
    """The server cannot start, or a request failed. The message is one line that says what to do."""
