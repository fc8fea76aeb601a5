"""Where to search for a lost target: outward in a spiral, and wherever its colours gather."""

from libc.stdint cimport int16_t

from common.fixed cimport PIXEL, clamp, coord, magnitude
from common.frame cimport Plane
from common.histogram cimport Integral, lane_sum, node_at
from common.vector cimport LANES
from fields.geometry cimport LIKELIHOOD_LANE, Point

cdef enum:
    MAP_TILES = 3  # the target's side in a coarse map of colour likelihood
    REMEMBERED_PROPOSALS = 8

cdef struct CentreBox:
    # A box to search around.
    coord x, y, width, height

cdef struct Spiral:
    Point at  # in windows from where the target was lost
    int rounds

cdef struct Proposals:
    CentreBox tried[REMEMBERED_PROPOSALS]
    int count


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


cdef inline bint overlaps(CentreBox box, coord x, coord y) noexcept nogil:
    return 5 * magnitude(x - box.x) < 3 * box.width and 5 * magnitude(y - box.y) < 3 * box.height


cdef inline bint _already_tried(const Proposals* proposals, coord x, coord y) noexcept nogil:
    cdef int index
    for index in range(min(proposals.count, REMEMBERED_PROPOSALS)):
        if overlaps(proposals.tried[index], x, y):
            return True
    return False


cdef inline CentreBox next_proposal(
    Proposals* proposals, CentreBox last_box, const Integral* colour_map, coord centre_x, coord centre_y,
    const Plane* frame,
) noexcept nogil:
    """The untried box that has most of the target's colours, and least around it, in a colour map with this centre."""
    cdef coord tile_x = last_box.width // MAP_TILES, tile_y = last_box.height // MAP_TILES, at_x, at_y
    cdef coord first_x = centre_x + (MAP_TILES + 2 - colour_map.width) * tile_x // 2
    cdef coord first_y = centre_y + (MAP_TILES + 2 - colour_map.height) * tile_y // 2
    cdef int x, y, score, best = -(1 << 20), down = colour_map.stride
    cdef int left = max(-first_x // tile_x, 0)
    cdef int right = min((<coord>frame.width * PIXEL - first_x) // tile_x + 1, colour_map.width - MAP_TILES - 1)
    cdef int top = max(-first_y // tile_y, 0)
    cdef int bottom = min((<coord>frame.height * PIXEL - first_y) // tile_y + 1, colour_map.height - MAP_TILES - 1)
    cdef const int16_t* around
    cdef CentreBox box = last_box
    for y in range(top, bottom):
        for x in range(left, right):
            around = node_at(colour_map, x, y) + LIKELIHOOD_LANE
            score = 4 * lane_sum(around + down + LANES, MAP_TILES * LANES, MAP_TILES * down)
            if 3 * score <= max(4 * best, 0):  # even an empty surround would not help
                continue
            score -= lane_sum(around, (MAP_TILES + 2) * LANES, (MAP_TILES + 2) * down)
            at_x, at_y = first_x + x * tile_x, first_y + y * tile_y
            if score > best and not overlaps(last_box, at_x, at_y) and not _already_tried(proposals, at_x, at_y):
                best, box.x, box.y = score, at_x, at_y
    proposals.tried[proposals.count % REMEMBERED_PROPOSALS] = box
    proposals.count += 1
    if proposals.count == 2 * REMEMBERED_PROPOSALS:  # an absence may last for months
        proposals.count = REMEMBERED_PROPOSALS
    return box
