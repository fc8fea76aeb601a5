"""Correct the box by the template's measurements and the components' common stretch."""

from libc.stdint cimport int64_t

from common.block cimport NODE
from common.box cimport CentreBox, resized
from common.fixed cimport UNIT, clamp
from fields.geometry cimport Point
from fields.search cimport Search, match_box
from fields.template cimport AlignmentError, learn_patch, measure_alignment, read_slopes


cdef inline int64_t aspect_of(CentreBox box) noexcept nogil:
    """Width over height, in Q16."""
    return (box.width << 16) // box.height


cdef inline CentreBox align(Search* search, Point corner_stretch, int64_t* average_aspect, int pace) noexcept nogil:
    """Correct the last match's position, size and aspect, and learn the template from it."""
    read_slopes(&search.template, &search.histogram.integral)
    cdef AlignmentError x = measure_alignment(&search.template, 0), y = measure_alignment(&search.template, 1)
    cdef int stretch_x = clamp(x.stretch, -search.parameters.largest_stretch, search.parameters.largest_stretch)
    cdef int stretch_y = clamp(y.stretch, -search.parameters.largest_stretch, search.parameters.largest_stretch)
    cdef int64_t aspect = aspect_of(search.box)
    cdef int excess = (aspect - average_aspect[0]) * 65536 // (aspect + average_aspect[0] + 1)
    cdef int scale = (
        (stretch_x + stretch_y) * search.parameters.scale_gain
        + (corner_stretch.x + corner_stretch.y) * search.parameters.corner_scale_gain
    ) // (2 * UNIT)
    cdef int widening = (
        (stretch_x - stretch_y) * search.parameters.aspect_gain
        + (corner_stretch.x - corner_stretch.y) * search.parameters.corner_aspect_gain
    ) // (2 * UNIT)
    widening -= excess * search.parameters.aspect_spring // UNIT
    average_aspect[0] += (aspect - average_aspect[0]) * search.parameters.aspect_rate // UNIT
    x = AlignmentError(clamp(x.shift, -NODE // 2, NODE // 2) * search.parameters.shift_gain // UNIT, scale + widening)
    y = AlignmentError(clamp(y.shift, -NODE // 2, NODE // 2) * search.parameters.shift_gain // UNIT, scale - widening)
    if pace:
        learn_patch(&search.template, x, y, pace)

    search.position.x = clamp(search.position.x + x.shift // 2, 0, 256 * (search.geometry.x.positions - 1))
    search.position.y = clamp(search.position.y + y.shift // 2, 0, 256 * (search.geometry.y.positions - 1))
    cdef CentreBox box = match_box(search)
    box.width = resized(box.width, x.stretch, search.frame.planes[0].width)
    box.height = resized(box.height, y.stretch, search.frame.planes[0].height)
    return box
