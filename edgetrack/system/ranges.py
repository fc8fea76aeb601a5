"""The limits of a number, written once for the flag, the settings file, the API and the library to share."""

from typing import NamedTuple


class Range(NamedTuple):
    """Both ends are included."""

    lowest: float
    highest: float

    def includes(self, number: float) -> bool:
        """False for NaN."""
        return self.lowest <= number <= self.highest

    def nearest(self, number: float) -> float:
        return min(max(number, self.lowest), self.highest)

    def __str__(self) -> str:
        return f"{self.lowest} to {self.highest}"
