"""The eight ways to mirror a crop or turn it by right angles.

The verifier knows a target only near its keyframes' poses. Turning the crop back brings many other poses near them.
"""

from common.box cimport Correction
from fields.crop cimport CROP_SIDE, Crop

cdef enum:
    # An orientation is a set of these. The flips are along the frame's axes.
    FLIPS_X = 1
    FLIPS_Y = 2
    TRANSPOSES = 4


cdef inline bint is_upright(int orientation) noexcept nogil:
    return orientation <= FLIPS_X


cdef inline int other_orientation(int orientation, unsigned int turn) noexcept nogil:
    """In turn: its mirror image, a quarter turn each way, and a half turn."""
    cdef int[4] changes = [FLIPS_X, TRANSPOSES | FLIPS_X, TRANSPOSES | FLIPS_Y, FLIPS_X | FLIPS_Y]
    return orientation ^ changes[turn % 4]


cdef inline void orient_crop(Crop* crop, int orientation) noexcept nogil:
    if not orientation:
        return
    cdef Crop source = crop[0]
    cdef int flips = (CROP_SIDE - 1) * ((orientation & FLIPS_X != 0) + CROP_SIDE * (orientation & FLIPS_Y != 0))
    cdef int x, y, to, at
    for y in range(CROP_SIDE):
        for x in range(CROP_SIDE):
            to = y * CROP_SIDE + x
            at = (x * CROP_SIDE + y if orientation & TRANSPOSES else to) ^ flips
            crop.y[to], crop.u[to], crop.v[to] = source.y[at], source.u[at], source.v[at]


cdef inline Correction in_frame_axes(Correction correction, int orientation) noexcept nogil:
    if orientation & TRANSPOSES:
        correction = Correction(correction.y, correction.x, correction.height, correction.width)
    if orientation & FLIPS_X:
        correction.x = -correction.x
    if orientation & FLIPS_Y:
        correction.y = -correction.y
    return correction
