"""Average many resamplings, for a large target whose texture is finer than a window's pixels.

That costs a resampling for each sample, so it is done only for targets that are seen to need it.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from common.arena cimport Arena
from common.box cimport CentreBox
from common.fixed cimport PIXEL, UNIT
from common.frame cimport Plane
from common.vector cimport *
from common.window cimport Placement, Window, centred_placement, resample_averaged, reserve_averaging, reserve_window

cdef enum:
    MOST_SAMPLES = 8  # along each axis of a window pixel
    TEST_SAMPLES = 4
    TEST_SIDE = 32


cdef inline int reserve_aliasing_test(Arena* arena, Window* window) except -1:
    reserve_window(arena, window, TEST_SIDE, TEST_SIDE)
    return reserve_averaging(arena, window)


cdef inline int aliasing_of(const Plane* plane, CentreBox box, Window* window) noexcept nogil:
    """How much a plain resampling of the box differs from an averaged one, against the averaged one's detail. Q12."""
    cdef unsigned char plain[TEST_SIDE * TEST_SIDE]
    cdef Placement place = centred_placement(window, box.x, box.y, box.width // TEST_SIDE, box.height // TEST_SIDE)
    cdef int index, error = 0, detail = 4 * TEST_SIDE * TEST_SIDE, difference
    if min(place.step_x, place.step_y) < 3 * PIXEL:
        return 0
    resample_averaged(plane, &place, 1, window)
    memcpy(plain, window.pixels, sizeof(plain))
    resample_averaged(plane, &place, TEST_SAMPLES, window)
    for index in range(TEST_SIDE * (TEST_SIDE - 1)):
        difference = plain[index] - window.pixels[index]
        error += difference * difference
        difference = window.pixels[index + TEST_SIDE] - window.pixels[index]
        detail += difference * difference
    return <int64_t>error * UNIT // detail
