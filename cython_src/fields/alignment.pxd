"""Correct the box by the template's measurements and the components' pull."""

from libc.stdint cimport int64_t

from common.block cimport NODE
from fields.layout cimport Point
from fields.sight cimport Sight, place_of_hit
from fields.sweep cimport Place
from fields.template cimport Misfit, learn_field, measure_misfit, see_slopes
from common.fixed cimport PIXEL, UNIT, clamp, coord
from common.frame cimport Plane

cdef enum:
    # The share of each measurement that is applied, in Q12.
    SHIFT_SHARE = 1230
    SCALE_SHARE = 2710
    ASPECT_SHARE = 550
    PULL_SCALE_SHARE = 700
    PULL_ASPECT_SHARE = 200
    LARGEST_STRETCH = 2400  # in one frame, in Q16
    LARGEST_LEAP = 9000  # the same, between two looks for a lost target
    # Aspect is measured poorly, so it is tied to its usual value, which follows it slowly. Q12.
    ASPECT_SPRING = 200
    ASPECT_DRIFT = 20

cdef enum:
    SHORTEST_SIDE = 4 * PIXEL


cdef inline int64_t aspect_of(Place place) noexcept nogil:
    """Width over height, in Q16."""
    return (place.width << 16) // place.height


cdef inline coord _resized(coord side, int stretch, int frame_side) noexcept nogil:
    """`stretch` is in Q16. A box does not grow past the frame, though it may start so."""
    return clamp(side + (side * stretch >> 16), SHORTEST_SIDE, max(side, <coord>frame_side * PIXEL))


cdef inline Place sized_hit(Sight* sight) noexcept nogil:
    """The last hit at the size that the template suggests, for another look. It learns nothing."""
    see_slopes(&sight.template, &sight.histogram.integral)
    cdef int stretch = (measure_misfit(&sight.template, 0).stretch + measure_misfit(&sight.template, 1).stretch) // 2
    return scaled(sight, place_of_hit(sight), clamp(stretch, -LARGEST_LEAP, LARGEST_LEAP))


cdef inline Place scaled(const Sight* sight, Place place, int stretch) noexcept nogil:
    cdef const Plane* frame = &sight.frame.planes[0]
    return Place(
        place.x, place.y, _resized(place.width, stretch, frame.width), _resized(place.height, stretch, frame.height)
    )


cdef inline Place align(Sight* sight, Point pull, int64_t* usual_aspect) noexcept nogil:
    """Correct the last hit's position, size and aspect, and learn the template from it."""
    see_slopes(&sight.template, &sight.histogram.integral)
    cdef Misfit x = measure_misfit(&sight.template, 0), y = measure_misfit(&sight.template, 1)
    cdef int stretch_x = clamp(x.stretch, -LARGEST_STRETCH, LARGEST_STRETCH)
    cdef int stretch_y = clamp(y.stretch, -LARGEST_STRETCH, LARGEST_STRETCH)
    cdef int64_t aspect = aspect_of(sight.place)
    cdef int excess = (aspect - usual_aspect[0]) * 65536 // (aspect + usual_aspect[0] + 1)
    cdef int scale = ((stretch_x + stretch_y) * SCALE_SHARE + (pull.x + pull.y) * PULL_SCALE_SHARE) // (2 * UNIT)
    cdef int widening = ((stretch_x - stretch_y) * ASPECT_SHARE + (pull.x - pull.y) * PULL_ASPECT_SHARE) // (2 * UNIT)
    widening -= excess * ASPECT_SPRING // UNIT
    usual_aspect[0] += (aspect - usual_aspect[0]) * ASPECT_DRIFT // UNIT
    x = Misfit(clamp(x.shift, -NODE // 2, NODE // 2) * SHIFT_SHARE // UNIT, scale + widening)
    y = Misfit(clamp(y.shift, -NODE // 2, NODE // 2) * SHIFT_SHARE // UNIT, scale - widening)
    learn_field(&sight.template, x, y)

    sight.position.x = clamp(sight.position.x + x.shift // 2, 0, 256 * (sight.layout.x.positions - 1))
    sight.position.y = clamp(sight.position.y + y.shift // 2, 0, 256 * (sight.layout.y.positions - 1))
    cdef Place place = place_of_hit(sight)
    place.width = _resized(place.width, x.stretch, sight.frame.planes[0].width)
    place.height = _resized(place.height, y.stretch, sight.frame.planes[0].height)
    return place
