"""Cover the frame with search windows, outward from where the target was lost."""

from common.box cimport CentreBox
from common.fixed cimport PIXEL, clamp, coord
from common.frame cimport Plane
from fields.geometry cimport Point

cdef struct Spiral:
    Point at  # in windows from where the target was lost
    int rounds


cdef inline Point _next_on_spiral(Point at) noexcept nogil:
    if at.x > at.y and at.x > -at.y:
        return Point(at.x, at.y - 1)
    if at.y < 0 and at.y < at.x <= -at.y:
        return Point(at.x - 1, at.y)
    if at.x < 0 and at.x <= at.y < -at.x:
        return Point(at.x, at.y + 1)
    return Point(at.x + 1, at.y)


cdef inline CentreBox next_spiral_box(
    Spiral* spiral, CentreBox last_box, Point spacing, const Plane* frame
) noexcept nogil:
    """A round covers the frame. `spacing` is the distance between windows, in Q8 target widths and heights."""
    cdef coord step_x = last_box.width * spacing.x >> 8, step_y = last_box.height * spacing.y >> 8
    cdef coord width = <coord>frame.width * PIXEL, height = <coord>frame.height * PIXEL
    cdef coord x = clamp(last_box.x, 0, width), y = clamp(last_box.y, 0, height)
    cdef int left = -((x + step_x // 2) // step_x), right = (width - x + step_x // 2) // step_x
    cdef int top = -((y + step_y // 2) // step_y), bottom = (height - y + step_y // 2) // step_y
    cdef int last_ring = max(-left, right, -top, bottom)
    cdef Point at = _next_on_spiral(spiral.at)
    while at.x <= last_ring and not (left <= at.x <= right and top <= at.y <= bottom):
        at = _next_on_spiral(at)
    if at.x > last_ring:
        at = Point(0, 0)
        spiral.rounds += 1
    spiral.at = at
    return CentreBox(x + at.x * step_x, y + at.y * step_y, last_box.width, last_box.height)
