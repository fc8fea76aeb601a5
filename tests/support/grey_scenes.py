"""A grey textured square on a textured background, for the methods that keep their size."""

import numpy as np

BOX = (60, 40, 40, 40)


def texture(seed, height, width):
    noise = np.random.default_rng(seed).random((height + 4, width + 4))
    smooth = np.lib.stride_tricks.sliding_window_view(noise, (5, 5)).mean(axis=(2, 3))
    return (128 + 900 * (smooth - 0.5)).clip(0, 255).astype(np.uint8)


BACKGROUND, TARGET = texture(0, 120, 160), texture(1, 40, 40)


def scene(x, y, target=TARGET):
    frame = BACKGROUND.copy()
    frame[y : y + 40, x : x + 40] = target
    return frame


def path(count):
    return [(60 + round(45 * np.sin(step / 9)), 40 + round(30 * np.sin(step / 7))) for step in range(1, count + 1)]
