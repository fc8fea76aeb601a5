"""Put the rows of a label file in the order of its frame column. Sorted as text, they run 0, 1, 10, 11."""

import itertools
import re

_DIGITS = re.compile(r"[0-9]+")
_GROUPED = re.compile(r"([0-9][0-9,. ]*?)(?:[.,]00?)?")


def frame_order(frames: list[str]) -> list[int]:
    """The rows' positions, by frame. Raise ValueError unless each has a frame of its own."""
    keys = list(map(_numbers, frames))
    if [] in keys:
        raise ValueError(f"label {keys.index([]) + 1} has no frame number; give each row one, or remove that column")
    rows = sorted(range(len(keys)), key=keys.__getitem__)
    for first, second in itertools.pairwise(rows):
        if keys[first] == keys[second]:
            raise ValueError(f"there are two rows for frame {frames[first][:60]}; keep one target in a file")
    return rows


def _numbers(frame: str) -> list[int]:
    """Of 1000, 1000.0, 1,000 or a name such as take2_f10.jpg."""
    if number := _GROUPED.fullmatch(frame):
        return [int("".join(_DIGITS.findall(number[1])))]
    return list(map(int, _DIGITS.findall(frame)))
