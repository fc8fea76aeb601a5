"""The base of the errors that a user can put right, which the command prints as one line."""


class EdgetrackError(Exception):
    """`problem` says what is wrong, and `hint`, where there is one, what to do about it."""

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem, hint)
        self.problem, self.hint = problem, hint

    def __str__(self) -> str:
        return f"{self.problem}: {self.hint}" if self.hint else self.problem
