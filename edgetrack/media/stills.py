"""Write a frame of any kind as a JPEG, with Pillow."""

from typing import IO

import numpy as np
from PIL import Image

from edgetrack.tracking.frames import YUV420, Frame, in_full_range, is_bgr

_QUALITY = 88


def write_jpeg(file: IO[bytes], frame: Frame) -> None:
    """Pillow lets go of the GIL while it encodes into a real file."""
    if isinstance(frame, YUV420):
        y, *chroma = (Image.fromarray(plane) for plane in in_full_range(frame))
        image = Image.merge("YCbCr", [y, *(plane.resize(y.size) for plane in chroma)])
    else:
        image = Image.fromarray(np.array(frame[..., 2::-1] if is_bgr(frame) else frame.reshape(frame.shape[:2])))
    image.save(file, "JPEG", quality=_QUALITY)
