"""Where to look for a lost target: outward in a spiral, and wherever its colours gather."""

from libc.stdint cimport int16_t

from fields.layout cimport LIKELIHOOD_LANE, Point
from fixed cimport PIXEL, coord, magnitude
from frame cimport Plane
from histogram cimport Integral, lane_sum, node_at
from vector cimport LANES

cdef enum:
    SURVEY_TILES = 3  # the target's side in a survey of colours
    REMEMBERED_GUESSES = 8

cdef struct Place:
    # A box to search around.
    coord x, y, width, height

cdef struct Sweep:
    Point at  # in windows from where the target was lost
    int rounds, guess_count
    Place guesses[REMEMBERED_GUESSES]


cdef inline void restart_sweep(Sweep* sweep) noexcept nogil:
    sweep.at, sweep.rounds, sweep.guess_count = Point(0, 0), 0, 0


cdef inline Place resized_for_round(const Sweep* sweep, Place home) noexcept nogil:
    """The target may come back nearer or farther, so every second round tries another size."""
    cdef int[8] percents = [100, 76, 100, 132, 100, 58, 100, 174]
    cdef int percent = percents[sweep.rounds]
    return Place(home.x, home.y, home.width * percent // 100, home.height * percent // 100)


cdef inline Point _next_on_spiral(Point at) noexcept nogil:
    if at.x > at.y and at.x > -at.y:
        return Point(at.x, at.y - 1)
    if at.y < 0 and at.y < at.x <= -at.y:
        return Point(at.x - 1, at.y)
    if at.x < 0 and at.x <= at.y < -at.x:
        return Point(at.x, at.y + 1)
    return Point(at.x + 1, at.y)


cdef inline Place next_place(Sweep* sweep, Place home, Point spacing, const Plane* frame) noexcept nogil:
    """`spacing` is the distance between windows, in Q8 target widths and heights."""
    cdef Place place = resized_for_round(sweep, home)
    cdef coord step_x = place.width * spacing.x >> 8, step_y = place.height * spacing.y >> 8
    cdef coord width = <coord>frame.width * PIXEL, height = <coord>frame.height * PIXEL
    cdef int left = -((home.x + step_x // 2) // step_x), right = (width - home.x + step_x // 2) // step_x
    cdef int top = -((home.y + step_y // 2) // step_y), bottom = (height - home.y + step_y // 2) // step_y
    cdef int last_ring = max(-left, right, -top, bottom)
    # Only the window at home at the usual size is left out, since every frame searches that one.
    if sweep.rounds & 1 == 0 and sweep.at.x == sweep.at.y == 0:
        sweep.at.x = 1
    while sweep.at.x <= last_ring and not (left <= sweep.at.x <= right and top <= sweep.at.y <= bottom):
        sweep.at = _next_on_spiral(sweep.at)
    if sweep.at.x > last_ring:
        sweep.at, sweep.rounds = Point(0, 0), (sweep.rounds + 1) & 7
        return next_place(sweep, home, spacing, frame)
    place.x, place.y = home.x + sweep.at.x * step_x, home.y + sweep.at.y * step_y
    sweep.at = _next_on_spiral(sweep.at)
    return place


cdef inline bint _overlaps(Place place, coord x, coord y) noexcept nogil:
    return 10 * magnitude(x - place.x) < 7 * place.width and 10 * magnitude(y - place.y) < 7 * place.height


cdef inline bint _already_tried(const Sweep* sweep, coord x, coord y) noexcept nogil:
    cdef int index
    for index in range(min(sweep.guess_count, REMEMBERED_GUESSES)):
        if _overlaps(sweep.guesses[index], x, y):
            return True
    return False


cdef inline Place likeliest_place(
    Sweep* sweep, Place home, const Integral* survey, coord centre_x, coord centre_y, const Plane* frame
) noexcept nogil:
    """The untried place that has most of the target's colours, and least around it, in a survey with this centre."""
    cdef coord tile_x = home.width // SURVEY_TILES, tile_y = home.height // SURVEY_TILES, at_x, at_y
    cdef coord first_x = centre_x + (SURVEY_TILES + 2 - survey.width) * tile_x // 2
    cdef coord first_y = centre_y + (SURVEY_TILES + 2 - survey.height) * tile_y // 2
    cdef int x, y, score, best = -1 << 30, down = survey.stride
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
            if 3 * score <= 4 * best:
                continue
            score -= lane_sum(around, (SURVEY_TILES + 2) * LANES, (SURVEY_TILES + 2) * down)
            at_x, at_y = first_x + x * tile_x, first_y + y * tile_y
            if score > best and not _overlaps(home, at_x, at_y) and not _already_tried(sweep, at_x, at_y):
                best, place.x, place.y = score, at_x, at_y
    sweep.guesses[sweep.guess_count % REMEMBERED_GUESSES] = place
    sweep.guess_count += 1 if sweep.guess_count < 2 * REMEMBERED_GUESSES - 1 else 1 - REMEMBERED_GUESSES
    return place
