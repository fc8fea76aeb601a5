"""Boxes given by their centres, and corrections to them."""

from libc.stdint cimport int64_t

from common.fixed cimport PIXEL, UNIT, clamp, coord, magnitude, square_root
from common.frame cimport Plane

cdef enum:
    SHORTEST_SIDE = 4 * PIXEL

cdef struct CentreBox:
    coord x, y, width, height

cdef struct Correction:
    # In Q12: a shift in the box's own sides, and the natural logarithm of each side's factor.
    int x, y, width, height


cdef inline coord mean_side(CentreBox box) noexcept nogil:
    return square_root(box.width) * square_root(box.height)


cdef inline coord resized(coord side, int stretch, int frame_side) noexcept nogil:
    """`stretch` is in Q16. A box does not grow past the frame, though it may start so."""
    return clamp(side + (side * stretch >> 16), SHORTEST_SIDE, max(side, <coord>frame_side * PIXEL))


cdef inline CentreBox scaled(CentreBox box, int percent, const Plane* frame) noexcept nogil:
    cdef int stretch = (percent - 100) * 65536 // 100
    return CentreBox(box.x, box.y, resized(box.width, stretch, frame.width), resized(box.height, stretch, frame.height))


cdef inline int _stretch_of(int64_t logarithm) noexcept nogil:
    """exp(x) - 1, from Q12 to Q16, by its Pade approximant."""
    logarithm = clamp(logarithm, -UNIT, UNIT)
    return logarithm * 2 * 65536 // (2 * UNIT - logarithm)


cdef inline CentreBox corrected(CentreBox box, Correction correction, const Plane* frame) noexcept nogil:
    return CentreBox(
        box.x + box.width * correction.x // UNIT,
        box.y + box.height * correction.y // UNIT,
        resized(box.width, _stretch_of(correction.width), frame.width),
        resized(box.height, _stretch_of(correction.height), frame.height),
    )


cdef inline Correction correction_between(CentreBox box, CentreBox goal) noexcept nogil:
    """The inverse of `corrected`, for boxes that are near each other."""
    return Correction(
        (goal.x - box.x) * UNIT // box.width,
        (goal.y - box.y) * UNIT // box.height,
        (goal.width - box.width) * 2 * UNIT // (goal.width + box.width),
        (goal.height - box.height) * 2 * UNIT // (goal.height + box.height),
    )


cdef inline Correction share_of(Correction correction, int shift_share, int size_share) noexcept nogil:
    """The shares are in Q12."""
    return Correction(
        correction.x * shift_share // UNIT, correction.y * shift_share // UNIT,
        correction.width * size_share // UNIT, correction.height * size_share // UNIT,
    )


cdef inline int correction_size(Correction correction) noexcept nogil:
    """About the share of its overlap that a box loses by it, in Q12."""
    return (
        2 * (magnitude(correction.x) + magnitude(correction.y))
        + magnitude(correction.width) + magnitude(correction.height)
    )


cdef inline int distance_between(CentreBox first, CentreBox second) noexcept nogil:
    """Of the centres, along the farther axis, in Q12 mean sides. Boxes less than 1 apart overlap."""
    return min(
        max(
            magnitude(first.x - second.x) * 2 * UNIT // (first.width + second.width),
            magnitude(first.y - second.y) * 2 * UNIT // (first.height + second.height),
        ),
        1024 * UNIT,
    )
