"""The base of the errors that a user can put right, which the command prints as one line."""

from edgetrack.system.urls import redacted


class EdgetrackError(Exception):
    """`problem` says what is wrong, and `hint`, where there is one, what to do about it.

    A problem often quotes what the user gave, so its text shows no more of a URL than the host.
    """

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem, hint)
        self.problem, self.hint = problem, hint

    def __str__(self) -> str:
        return redacted(self.problem) + (f": {self.hint}" if self.hint else "")
