"""The board behind the fake picamera2: its sensors, what they see, and its clock."""

import time
from dataclasses import dataclass, field

import numpy as np


def _modes(*rows):
    return [{"size": size, "bit_depth": bits, "fps": fps, "crop_limits": crop} for size, bits, fps, crop in rows]


MODES = {
    "imx219": _modes(
        *(
            (size, bits, fps, crop)
            for bits in (8, 10)
            for size, fps, crop in (
                ((640, 480), 206.65, (1000, 752, 1280, 960)),
                ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
                ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
                ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
            )
        )
    ),
    "imx708": _modes(
        ((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
    ),
    "ov5647": _modes(
        ((640, 480), 10, 58.92, (16, 0, 2560, 1920)),
        ((1296, 972), 10, 46.34, (0, 0, 2592, 1944)),
        ((1920, 1080), 10, 30.62, (348, 434, 1928, 1080)),
        ((2592, 1944), 10, 15.63, (0, 0, 2592, 1944)),
    ),
}


def square_box(number, width, height):
    """Where `moving_square` puts its square: it moves a pixel a frame, to and fro."""
    side = height // 6
    travel = width // 2
    return width // 8 + travel - abs(number % (2 * travel) - travel), height // 3, side, side


def moving_square(number, width, height):
    x, y, side, _ = square_box(number, width, height)
    picture = np.full((height, width), 60, np.uint8)
    blocks = np.random.default_rng(0).integers(100, 236, (5, 5), dtype=np.uint8)
    cells = np.arange(side) * 5 // side
    picture[y : y + side, x : x + side] = blocks[np.ix_(cells, cells)]
    return picture


@dataclass
class Sensor:
    """One camera. A model that is not in MODES is a USB camera, which gives `usb_formats` at `usb_size`."""

    model: str = "imx219"
    scene: object = moving_square  # (frame number, width, height) -> luma, or (y, u, v)
    usb_formats: tuple = ("MJPEG", "YUYV")
    usb_size: tuple = (640, 480)
    busy: bool = False
    silent: bool = False
    unplugged: bool = False
    start_delay: float = 0.0
    clock_offset: float | None = 0.0  # None leaves SensorTimestamp out
    frames: int = 0
    owner: object = None

    @property
    def usb(self):
        return self.model not in MODES

    def acquire(self):
        if self.busy or self.owner:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.owner = True

    def release(self):
        self.owner = None


class Clock:
    """Stands in for the `time` module, so that waiting takes no time."""

    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@dataclass
class Board:
    sensors: list = field(default_factory=lambda: [Sensor()])
    paced: bool = False
    clock: object = time  # or a Clock
    missing_camera_error: type = RuntimeError  # IndexError up to picamera2 0.3.36
    heap_error: Exception | None = None
    heap_exhausted: bool = False
    cma_bytes: float = float("inf")
    is_pi_5: bool = False
    camera: object = None  # the last Picamera2 opened
    opens: int = 0
    leaks: int = 0  # descriptors that the real library would have lost
