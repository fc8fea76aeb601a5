"""Find a target that is not where it was expected. A frame affords a few looks; a longer search goes on in the next.

Each search returns the certainty of its find, which is then the sight's last hit, or zero.
"""

from libc.string cimport memset

from fields.alignment cimport scaled, sized_hit
from fields.history cimport SPARE_PAGE, earlier_recent_page
from fields.layout cimport Axis, Point
from fields.model cimport Model, judge, recall
from fields.sight cimport place_of_hit, read_histogram
from fields.sweep cimport SURVEY_TILES, Guesses, Place, Spiral, likeliest_place, next_place, overlaps
from common.fixed cimport PIXEL, clamp, coord, random_below
from common.frame cimport Plane

cdef enum:
    # Certainties, in Q12.
    NEARBY_FROM = 1950  # to accept a hit close to where, and when, the target was last seen
    LONG_SHOT_HANDICAP = 400  # more is asked of a long shot
    WORTH_A_CLOSER_LOOK = 1300
    RECALL_FROM = 3200
    LONG_SHOTS_AFTER = 16  # frames of searching
    FRAMES_PER_LONG_SHOT = 5

cdef enum Errand:
    SPIRAL, SURVEY, GUESS, SECOND_GUESS, ERRANDS = 6  # the rest are the spiral's too

cdef struct Search:
    Spiral spiral
    Guesses past_guesses
    int errand
    Place guesses[2]
    Place lead
    bint has_lead

cdef struct Recovery:
    Search usual, long_shot
    int frames


cdef inline void end_recovery(Recovery* recovery) noexcept nogil:
    if recovery.frames:
        memset(recovery, 0, sizeof(Recovery))


cdef inline Point _window_spacing(const Model* model) noexcept nogil:
    """In Q8 target widths and heights. Neighbours share a row or column of positions."""
    cdef Axis x = model.sight.layout.x, y = model.sight.layout.y
    return Point(512 * (x.positions - 1) // x.target_tiles, 512 * (y.positions - 1) // y.target_tiles)


cdef inline int look_around(Model* model, Place expected, bint leftward, bint upward, int looks) noexcept nogil:
    """Search some of the four windows that meet at the expected place, the likeliest first."""
    cdef Point spacing = _window_spacing(model)
    cdef coord ahead_x = (-spacing.x if leftward else spacing.x) * expected.width >> 9
    cdef coord ahead_y = (-spacing.y if upward else spacing.y) * expected.height >> 9
    cdef Place place = expected
    cdef int turn, sure
    for turn in range(looks):
        place.x = expected.x + (-ahead_x if turn & 1 else ahead_x)
        place.y = expected.y + (-ahead_y if turn & 2 else ahead_y)
        sure = judge(model, place, False)
        if sure >= NEARBY_FROM:
            return sure
    return 0


cdef inline coord _survey_centre(Model* model, coord target, int tiles, int frame_side) noexcept nogil:
    """Random, so that surveys in turn cover a frame too large for one, and sample different pixels."""
    cdef coord side = <coord>frame_side * PIXEL, spare = max(side - target * (tiles - 4) // SURVEY_TILES, 0)
    cdef coord offset = (spare * 3 // 2 + target // SURVEY_TILES) * (random_below(&model.random_state, 257) - 128) >> 8
    return side // 2 + clamp(offset, -(spare + target) // 2, (spare + target) // 2)


cdef inline void _survey(Model* model, Search* search, Place home) noexcept nogil:
    """Take in the frame at a coarse scale, and guess from its colours."""
    cdef Axis x = model.sight.layout.x, y = model.sight.layout.y
    cdef const Plane* frame = &model.sight.frame.planes[0]
    cdef coord centre_x = _survey_centre(model, home.width, x.tiles, frame.width)
    cdef coord centre_y = _survey_centre(model, home.height, y.tiles, frame.height)
    cdef int guess
    read_histogram(&model.sight, Place(
        centre_x, centre_y, home.width * x.target_tiles // SURVEY_TILES, home.height * y.target_tiles // SURVEY_TILES
    ))
    for guess in range(2):
        search.guesses[guess] = likeliest_place(
            &search.past_guesses, home, &model.sight.histogram.integral, centre_x, centre_y, frame
        )


cdef inline int _run_errands(Model* model, Search* search, Place home, int looks, int needed) noexcept nogil:
    cdef Place place
    cdef int turn, errand, sure
    for turn in range(looks):
        errand = search.errand
        if search.has_lead:
            place = search.lead
        else:
            search.errand = (errand + 1) % ERRANDS
            if errand == SURVEY:
                _survey(model, search, home)
                continue
            if errand == GUESS or errand == SECOND_GUESS:
                place = search.guesses[errand - GUESS]
            else:
                place = next_place(&search.spiral, home, _window_spacing(model), &model.sight.frame.planes[0])
        sure = judge(model, place, False)
        if sure >= needed:
            return sure
        # A fair hit may be cut by the window's edge or be of another size, so it earns a window of its own.
        search.has_lead = sure >= WORTH_A_CLOSER_LOOK and not search.has_lead
        if search.has_lead:
            search.lead = sized_hit(&model.sight)
    return 0


cdef inline int look_afar(Model* model, Recovery* recovery, Place home, int looks, int needed) noexcept nogil:
    """Search the whole frame. After a while some frames try a long shot: an earlier model, at another size.

    The model that finds the target is the one that stays.
    """
    cdef int turn = recovery.frames - LONG_SHOTS_AFTER, cycle = FRAMES_PER_LONG_SHOT * SPARE_PAGE
    cdef int[7] size_percents = [100, 76, 132, 100, 58, 174, 100]
    recovery.frames += 1 if turn < cycle - 1 else 1 - cycle
    if turn < 0 or turn % FRAMES_PER_LONG_SHOT:
        return _run_errands(model, &recovery.usual, home, looks, needed)
    cdef int percent = size_percents[<unsigned int>recovery.long_shot.spiral.rounds % 7]
    recall(model, turn // FRAMES_PER_LONG_SHOT)
    home = scaled(&model.sight, home, (percent - 100) * 65536 // 100)
    cdef int sure = _run_errands(model, &recovery.long_shot, home, looks, needed + LONG_SHOT_HANDICAP)
    if not sure:
        recall(model, SPARE_PAGE)
    return sure


cdef inline int second_opinion(Model* model, Place where, Place expected) noexcept nogil:
    """Ask the model as it was before a spell of doubt. It stays if it is sure that the target is elsewhere."""
    recall(model, earlier_recent_page(&model.history))
    cdef int sure = judge(model, where, False)
    cdef Place hit = place_of_hit(&model.sight)
    if sure < RECALL_FROM or overlaps(expected, hit.x, hit.y):
        recall(model, SPARE_PAGE)
    return sure if sure >= RECALL_FROM else 0
