"""The pictures of a target that `cython_src/common/keyframes.pxd` takes, and how they become frames to learn from."""

from typing import TypeAlias

import numpy as np

from edgetrack.tracking.frames import YUV420, Frame, is_bgr

Keyframe: TypeAlias = tuple[int, bytes]
"""A pixel format, and its square planes one after another: grey; or G, B and R; or Y, U and V."""

GREY, BGR, YUV = range(3)
MAX_KEYFRAMES = 5
KEYFRAME_SIDE = 112
KEYFRAME_BOX_SIDE = 40
_PLANES = {GREY: 1, BGR: 3, YUV: 3}
_LUMA_OF_GBR = np.array([150, 29, 77], np.uint16)  # BT.601, in 256ths.


def keyframe_length(pixel_format: int) -> int:
    """In bytes, and zero for an unknown format."""
    return _PLANES.get(pixel_format, 0) * KEYFRAME_SIDE**2


def has_colour(frame: Frame) -> bool:
    return isinstance(frame, YUV420) or is_bgr(frame)


def keyframe_as_frame(keyframe: Keyframe, in_colour: bool) -> Frame:
    """Without `in_colour` the frame is grey: colours that the camera cannot show would count against the target."""
    pixel_format, pixels = keyframe
    planes = np.frombuffer(pixels, np.uint8).reshape(-1, KEYFRAME_SIDE, KEYFRAME_SIDE)
    frame: Frame = planes[0]
    if pixel_format == BGR and in_colour:
        frame = planes[[1, 0, 2]].transpose(1, 2, 0)
    elif pixel_format == BGR:
        frame = (np.tensordot(_LUMA_OF_GBR, planes, 1) >> 8).astype(np.uint8)
    elif pixel_format == YUV and in_colour:
        quads = planes[1:].reshape(2, KEYFRAME_SIDE // 2, 2, KEYFRAME_SIDE // 2, 2)
        frame = YUV420(planes[0], *((quads.sum(axis=(2, 4)) + 2) // 4).astype(np.uint8))
    return frame
