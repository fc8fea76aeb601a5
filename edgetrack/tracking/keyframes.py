"""The pictures of a target that `cython_src/album.pxd` takes, and how they become frames to learn from."""

from typing import TypeAlias

import numpy as np

from edgetrack.tracking.frames import YUV420, Frame

View: TypeAlias = tuple[int, bytes]
"""A layout, and its square planes one after another: grey; or G, B and R; or Y, U and V."""

GREY, BGR, YUV = range(3)
MAX_VIEWS = 5
VIEW_SIDE = 112
VIEW_BOX_SIDE = 40
_PLANES = {GREY: 1, BGR: 3, YUV: 3}
_LUMA_OF_GBR = np.array([150, 29, 77], np.uint16)  # BT.601, in 256ths.


def view_length(layout: int) -> int:
    """In bytes, and zero for an unknown layout."""
    return _PLANES.get(layout, 0) * VIEW_SIDE**2


def has_colour(frame: Frame) -> bool:
    return isinstance(frame, YUV420) or frame.shape[2:] == (3,)


def view_as_frame(view: View, in_colour: bool) -> Frame:
    """Without `in_colour` the frame is grey: colours that the camera cannot show would count against the target."""
    layout, pixels = view
    planes = np.frombuffer(pixels, np.uint8).reshape(-1, VIEW_SIDE, VIEW_SIDE)
    frame: Frame = planes[0]
    if layout == BGR and in_colour:
        frame = planes[[1, 0, 2]].transpose(1, 2, 0)
    elif layout == BGR:
        frame = (np.tensordot(_LUMA_OF_GBR, planes, 1) >> 8).astype(np.uint8)
    elif layout == YUV and in_colour:
        quads = planes[1:].reshape(2, VIEW_SIDE // 2, 2, VIEW_SIDE // 2, 2)
        frame = YUV420(planes[0], *((quads.sum(axis=(2, 4)) + 2) // 4).astype(np.uint8))
    return frame
