"""Generated scenes in which things of any position and size are laid over a background."""

import cv2
import numpy as np
from scenes import overlap

import edgetrack

WIDTH, HEIGHT = 320, 240
BOX = (60, 100, 40, 40)


def mottled(seed, width=48, height=48, grain=8):
    knots = np.random.default_rng(seed).integers(0, 256, (height // grain + 1, width // grain + 1, 3), np.uint8)
    return cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)


class Stage:
    def __init__(self, seed, noise=0.0, size=(WIDTH, HEIGHT)):
        self.size = width, height = size
        self.background = mottled(seed + 1000, width, height, grain=12) // 2 + 64
        self.target = mottled(seed)
        self._grain = np.random.default_rng(seed).normal(0, noise, (2 * height, 2 * width, 3)).astype(np.float32)
        self._random = np.random.default_rng(seed)

    def frame(self, *things, shake=(0, 0)):
        """Each thing is (picture, box), and covers those before it."""
        frame = np.roll(self.background, shake, axis=(1, 0))
        for picture, (x, y, w, h) in things:
            across, down = w / picture.shape[1], h / picture.shape[0]
            onto = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
            drawn = cv2.warpAffine(picture, onto, self.size, borderMode=cv2.BORDER_REPLICATE)
            cover = cv2.warpAffine(np.ones(picture.shape[:2], np.float32), onto, self.size)
            frame = cv2.blendLinear(drawn, frame, cover, 1 - cover)
        return self.with_noise(frame)

    def with_noise(self, frame):
        width, height = self.size
        top, left = self._random.integers(0, (height, width))
        return cv2.add(frame, self._grain[top : top + height, left : left + width], dtype=cv2.CV_8U)

    def showing(self, box):
        return self.frame((self.target, box))

    def tracker(self, box, **options):
        tracker = edgetrack.Tracker(**options)
        tracker.init(self.showing(box), box, 0.0)
        return tracker


def on_target(result, box, least=0.6):
    return result.state == "tracking" and overlap(result.box, box) > least


def settled(stage, box=BOX, **options):
    tracker = stage.tracker(box, **options)
    for _ in range(20):
        tracker.update(stage.showing(box))
    return tracker


def frames_to_find(tracker, stage, box, limit):
    return next((count for count in range(limit) if on_target(tracker.update(stage.showing(box)), box)), limit)
