"""Where to look for a lost target: outward in a spiral, and wherever its colours gather."""

from libc.stdint cimport int16_t

from fields.layout cimport LIKELIHOOD_LANE, Point
from common.fixed cimport PIXEL, clamp, coord, magnitude
from common.frame cimport Plane
from common.histogram cimport Integral, lane_sum, node_at
from common.vector cimport LANES

cdef enum:
    SURVEY_TILES = 3  # the target's side in a survey of colours
    REMEMBERED_GUESSES = 8

cdef struct Place:
    # A box to search around.
    coord x, y, width, height

cdef struct Spiral:
    Point at  # in windows from where the target was lost
    int rounds

cdef struct Guesses:
    Place tried[REMEMBERED_GUESSES]
    int count


cdef inline Point _next_on_spiral(Point at) noexcept nogil:
    if at.x > at.y and at.x > -at.y:
        return Point(at.x, at.y - 1)
    if at.y < 0 and at.y < at.x <= -at.y:
        return Point(at.x - 1, at.y)
    if at.x < 0 and at.x <= at.y < -at.x:
        return Point(at.x, at.y + 1)
    return Point(at.x + 1, at.y)


cdef inline Place next_place(Spiral* spiral, Place home, Point spacing, const Plane* frame) noexcept nogil:
    """A round covers the frame. `spacing` is the distance between windows, in Q8 target widths and heights."""
    cdef coord step_x = home.width * spacing.x >> 8, step_y = home.height * spacing.y >> 8
    cdef coord width = <coord>frame.width * PIXEL, height = <coord>frame.height * PIXEL
    cdef coord x = clamp(home.x, 0, width), y = clamp(home.y, 0, height)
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
    return Place(x + at.x * step_x, y + at.y * step_y, home.width, home.height)


cdef inline bint overlaps(Place place, coord x, coord y) noexcept nogil:
    return 5 * magnitude(x - place.x) < 3 * place.width and 5 * magnitude(y - place.y) < 3 * place.height


cdef inline bint _already_tried(const Guesses* guesses, coord x, coord y) noexcept nogil:
    cdef int index
    for index in range(min(guesses.count, REMEMBERED_GUESSES)):
        if overlaps(guesses.tried[index], x, y):
            return True
    return False


cdef inline Place likeliest_place(
    Guesses* guesses, Place home, const Integral* survey, coord centre_x, coord centre_y, const Plane* frame
) noexcept nogil:
    """The untried place that has most of the target's colours, and least around it, in a survey with this centre."""
    cdef coord tile_x = home.width // SURVEY_TILES, tile_y = home.height // SURVEY_TILES, at_x, at_y
    cdef coord first_x = centre_x + (SURVEY_TILES + 2 - survey.width) * tile_x // 2
    cdef coord first_y = centre_y + (SURVEY_TILES + 2 - survey.height) * tile_y // 2
    cdef int x, y, score, best = -(1 << 20), down = survey.stride
    cdef int left = max(-first_x // tile_x, 0)
    cdef int right = min((<coord>frame.width * PIXEL - first_x) // tile_x + 1, survey.width - SURVEY_TILES - 1)
    cdef int top = max(-first_y // tile_y, 0)
    cdef int bottom = min((<coord>frame.height * PIXEL - first_y) // tile_y + 1, survey.height - SURVEY_TILES - 1)
    cdef const int16_t* around
    cdef Place place = home
    for y in range(top, bottom):
        for x in range(left, right):
            around = node_at(survey, x, y) + LIKELIHOOD_LANE
            score = 4 * lane_sum(around + down + LANES, SURVEY_TILES * LANES, SURVEY_TILES * down)
            if 3 * score <= max(4 * best, 0):  # even an empty surround would not help
                continue
            score -= lane_sum(around, (SURVEY_TILES + 2) * LANES, (SURVEY_TILES + 2) * down)
            at_x, at_y = first_x + x * tile_x, first_y + y * tile_y
            if score > best and not overlaps(home, at_x, at_y) and not _already_tried(guesses, at_x, at_y):
                best, place.x, place.y = score, at_x, at_y
    guesses.tried[guesses.count % REMEMBERED_GUESSES] = place
    guesses.count += 1
    if guesses.count == 2 * REMEMBERED_GUESSES:  # an absence may last for months
        guesses.count = REMEMBERED_GUESSES
    return place
