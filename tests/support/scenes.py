"""Generated frames, shared by the tests of the library."""

import numpy as np

import edgetrack
from edgetrack.sources.pattern import Pattern


def demo_frames(count, **options):
    """The demo scene's BGR frames, and the true box in each."""
    demo, frames, boxes = Pattern(frames=count, **options), [], []
    for _ in range(count):
        with demo.borrow() as capture:
            frames.append(capture.frame.copy())
        boxes.append(demo.box)
    return frames, boxes


def as_yuv(bgr, limited=False):
    """BT.601, in the full range of 0 to 255 or the limited one of video."""
    blue, green, red = np.moveaxis(bgr.astype(float), 2, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    floor, luma_gain, chroma_gain = (16, 219 / 255, 224 / 255) if limited else (0, 1, 1)
    chroma = [128 + chroma_gain * plane[::2, ::2] for plane in ((blue - luma) / 1.772, (red - luma) / 1.402)]
    return edgetrack.YUV420(
        *(plane.round().clip(0, 255).astype(np.uint8) for plane in (floor + luma_gain * luma, *chroma))
    )


KINDS = {
    "bgr": lambda bgr: bgr,
    "grey": lambda bgr: as_yuv(bgr).y,
    "yuv": as_yuv,
    "limited yuv": lambda bgr: as_yuv(bgr, limited=True),
}


def overlap(first, second):
    """Intersection over union."""
    (x, y, w, h), (left, top, width, height) = first, second
    shared = max(min(x + w, left + width) - max(x, left), 0) * max(min(y + h, top + height) - max(y, top), 0)
    return shared / (w * h + width * height - shared)
