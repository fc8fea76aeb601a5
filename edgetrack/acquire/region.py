"""The part of the frame in which targets may start."""

from collections.abc import Iterable

from edgetrack.tracking.boxes import checked_box, picked_box
from edgetrack.tracking.frames import Box


class WatchedRegion:
    """It is given in the first frame's pixels, and keeps its share of the picture if a stream changes size."""

    def __init__(self, box: Iterable[float]) -> None:
        self._box = picked_box(box)
        self._first_size: tuple[int, int] | None = None

    def in_frame(self, size: tuple[int, int]) -> Box:
        if self._first_size is None:
            try:
                checked_box(self._box, size)
            except ValueError as error:
                raise ValueError(str(error).replace("a box", "the region")) from None
            self._first_size = size
        (x, y, w, h), across, down = self._box, size[0] / self._first_size[0], size[1] / self._first_size[1]
        return x * across, y * down, w * across, h * down
