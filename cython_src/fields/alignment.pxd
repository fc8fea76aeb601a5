"""Correct the box by the template's measurements and the components' common stretch."""

from libc.stdint cimport int64_t

from common.block cimport NODE
from common.fixed cimport PIXEL, UNIT, clamp, coord
from common.frame cimport Plane
from fields.geometry cimport Point
from fields.search cimport Search, match_box
from fields.search_order cimport CentreBox
from fields.template cimport AlignmentError, learn_patch, measure_alignment, read_slopes

cdef enum:
    SHORTEST_SIDE = 4 * PIXEL


cdef inline int64_t aspect_of(CentreBox box) noexcept nogil:
    """Width over height, in Q16."""
    return (box.width << 16) // box.height


cdef inline coord _resized(coord side, int stretch, int frame_side) noexcept nogil:
    """`stretch` is in Q16. A box does not grow past the frame, though it may start so."""
    return clamp(side + (side * stretch >> 16), SHORTEST_SIDE, max(side, <coord>frame_side * PIXEL))


cdef inline CentreBox resized_match(Search* search) noexcept nogil:
    """The last match at the size that the template suggests, for another search. It learns nothing."""
    read_slopes(&search.template, &search.histogram.integral)
    cdef int stretch = (
        measure_alignment(&search.template, 0).stretch + measure_alignment(&search.template, 1).stretch
    ) // 2
    return scaled(
        search, match_box(search),
        clamp(stretch, -search.parameters.largest_search_stretch, search.parameters.largest_search_stretch),
    )


cdef inline CentreBox scaled(const Search* search, CentreBox box, int stretch) noexcept nogil:
    cdef const Plane* frame = &search.frame.planes[0]
    return CentreBox(
        box.x, box.y, _resized(box.width, stretch, frame.width), _resized(box.height, stretch, frame.height)
    )


cdef inline CentreBox align(Search* search, Point corner_stretch, int64_t* average_aspect) noexcept nogil:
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
    learn_patch(&search.template, x, y)

    search.position.x = clamp(search.position.x + x.shift // 2, 0, 256 * (search.geometry.x.positions - 1))
    search.position.y = clamp(search.position.y + y.shift // 2, 0, 256 * (search.geometry.y.positions - 1))
    cdef CentreBox box = match_box(search)
    box.width = _resized(box.width, x.stretch, search.frame.planes[0].width)
    box.height = _resized(box.height, y.stretch, search.frame.planes[0].height)
    return box
