"""A Pi camera's second picture of each frame, which is for video and is not tracked."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from edgetrack.tracking.frames import YUV420

STREAM = "main"
"""picamera2's name for it. The tracked picture is then "lores"."""
_ENCODER_NAME = Path("/sys/class/video4linux/video11/name")
_LARGEST_ENCODED = 1920, 1080


def has_hardware_encoder(size: tuple[int, int]) -> bool:
    """Every Pi before the 5 has one. picamera2's own test takes a Pi 5 whose ISP is not ready for a Pi 4."""
    fits = all(side <= largest for side, largest in zip(size, _LARGEST_ENCODED, strict=True))
    return fits and _ENCODER_NAME.exists() and _ENCODER_NAME.read_text().strip() == "bcm2835-codec-encode"


class VideoBuffer(NamedTuple):
    """It is the camera's memory. To keep it beyond its frame, acquire the request, and release it later."""

    request: Any
    size: tuple[int, int]
    stride: int

    @contextlib.contextmanager
    def mapped(self, write: bool) -> Iterator[YUV420]:
        from picamera2 import MappedArray

        width, height = self.size
        with MappedArray(self.request, STREAM, reshape=False, write=write) as mapping:
            yield YUV420.from_buffer(mapping.array[: height * 3 // 2 * self.stride].reshape(-1, self.stride), width)
