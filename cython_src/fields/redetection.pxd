"""Propose boxes for a target that is not where it was expected, and for things that look like it.

The filter is quick, and the verifier has the last word. A frame affords some windows, and a scan goes on in the next.
"""

from common.box cimport CentreBox, distance_between, scaled
from common.fixed cimport PIXEL, UNIT, clamp, coord, random_below
from common.frame cimport Plane
from fields.colour_map cimport SAME_TENTHS, ColourMap, Proposals, next_proposal, read_signature
from fields.geometry cimport Axis, Point
from fields.model cimport Model, score_at
from fields.search cimport NARROW, WIDE, match_box, read_histogram
from fields.spiral cimport Spiral, next_spiral_box

cdef enum:
    MAX_CANDIDATES = 8
    OTHER_SIZES = 4
    SURVEY_CLEARANCE = 11  # tenths of a side

cdef struct Candidate:
    CentreBox box
    int quality, first_similarity

cdef struct Candidates:
    Candidate best[MAX_CANDIDATES]  # the best first
    int count

cdef struct Scan:
    Spiral own_size, other_size
    Proposals proposals
    unsigned int turns


cdef inline Point _window_spacing(const Model* model) noexcept nogil:
    """In Q8 target widths and heights. Neighbours share a row or column of positions."""
    cdef Axis x = model.search.geometries[WIDE].x, y = model.search.geometries[WIDE].y
    return Point(512 * (x.positions - 1) // x.target_tiles, 512 * (y.positions - 1) // y.target_tiles)


cdef inline coord _map_centre(Model* model, coord tile, int tiles, int frame_side) noexcept nogil:
    """Random, so that colour maps in turn cover a frame too large for one, and sample different pixels."""
    cdef coord side = <coord>frame_side * PIXEL, spare = max(side - tile * (tiles - 4), 0)
    cdef coord offset = (spare * 3 // 2 + tile) * (random_below(&model.random_state, 257) - 128) >> 8
    return side // 2 + clamp(offset, -(spare + 3 * tile) // 2, (spare + 3 * tile) // 2)


cdef inline void _add_candidate(Candidates* candidates, Candidate new) noexcept nogil:
    """Of two that are much the same box, only the better stays."""
    cdef int index, place = min(candidates.count, MAX_CANDIDATES - 1)
    cdef Candidate* best = candidates.best
    for index in range(candidates.count):
        if best[index].box.width == new.box.width and distance_between(best[index].box, new.box) < UNIT // 3:
            place = index
    if place < candidates.count and best[place].quality >= new.quality:
        return
    candidates.count = max(candidates.count, place + 1)
    while place and best[place - 1].quality < new.quality:
        best[place], place = best[place - 1], place - 1
    best[place] = new


cdef inline Candidate candidate_at(Model* model, CentreBox box, int extent, bint expected) noexcept nogil:
    """The best match in the window around a box. If it is `expected` there, distance counts against a match."""
    cdef int quality = score_at(model, box, extent, expected)
    return Candidate(match_box(&model.search), quality, model.search.scores.first_similarity)


cdef inline void propose_at(Model* model, CentreBox box, Candidates* candidates) noexcept nogil:
    _add_candidate(candidates, candidate_at(model, box, WIDE, False))


cdef inline void propose_nearby(Model* model, CentreBox expected, Candidates* candidates) noexcept nogil:
    """Search the four windows that meet at the expected box."""
    cdef Point spacing = _window_spacing(model)
    cdef coord across = spacing.x * expected.width >> 9, down = spacing.y * expected.height >> 9
    cdef CentreBox box = expected
    cdef int corner
    for corner in range(4):
        box.x, box.y = expected.x + (across if corner & 1 else -across), expected.y + (down if corner & 2 else -down)
        propose_at(model, box, candidates)


cdef inline ColourMap _read_colour_map(Model* model, CentreBox box, int third) noexcept nogil:
    cdef Axis x = model.search.geometries[WIDE].x, y = model.search.geometries[WIDE].y
    cdef int samples = model.search.samples
    model.search.samples = 1
    read_histogram(&model.search, CentreBox(
        box.x, box.y, box.width * x.target_tiles // (3 * third), box.height * y.target_tiles // (3 * third)
    ), WIDE)
    model.search.samples = samples
    return ColourMap(&model.search.histogram.integral, third, box)


cdef inline ColourMap learn_signature(Model* model, CentreBox target) noexcept nogil:
    cdef ColourMap colours = _read_colour_map(model, target, 2)
    read_signature(colours, &model.signature)
    return colours


cdef inline void _propose_from_map(
    Model* model, Scan* scan, ColourMap colours, int clearance, Candidates* candidates
) noexcept nogil:
    """Search the place most like the signature, and the one of the likeliest colours."""
    cdef const Plane* frame = &model.search.frame.planes[0]
    cdef CentreBox alike = next_proposal(&scan.proposals, colours, &model.signature, frame, clearance)
    cdef CentreBox likeliest = next_proposal(&scan.proposals, colours, NULL, frame, clearance)
    # A cost of distance keeps a match away from what the clearance avoids.
    _add_candidate(candidates, candidate_at(model, alike, NARROW, clearance > 0))
    _add_candidate(candidates, candidate_at(model, likeliest, NARROW, clearance > 0))


cdef inline void _propose_by_colour(Model* model, Scan* scan, CentreBox size, Candidates* candidates) noexcept nogil:
    cdef const Plane* frame = &model.search.frame.planes[0]
    cdef Axis x = model.search.geometries[WIDE].x, y = model.search.geometries[WIDE].y
    # The finer map, if two of them cover the frame.
    cdef coord fine_area = (size.width * x.tiles // 6 >> 16) * (size.height * y.tiles // 6 >> 16)
    cdef int third = 2 if 2 * fine_area >= frame.width * frame.height else 1
    size.x = _map_centre(model, size.width // (3 * third), x.tiles, frame.width)
    size.y = _map_centre(model, size.height // (3 * third), y.tiles, frame.height)
    _propose_from_map(model, scan, _read_colour_map(model, size, third), 0, candidates)


cdef inline CentreBox _other_size(CentreBox box, unsigned int turn, const Plane* frame) noexcept nogil:
    cdef int[OTHER_SIZES] percents = [150, 67, 220, 45]
    return scaled(box, percents[turn % OTHER_SIZES], frame)


cdef inline void scan_frame(
    Model* model, Scan* scan, CentreBox last_box, int windows, Candidates* candidates
) noexcept nogil:
    """Go on with the colour maps and two spirals. One of each is at the last box's size, and one at the others."""
    cdef const Plane* frame = &model.search.frame.planes[0]
    cdef Point spacing = _window_spacing(model)
    cdef int window, rounds = scan.own_size.rounds
    cdef CentreBox other
    scan.turns += 1
    _propose_by_colour(model, scan, last_box, candidates)
    _propose_by_colour(model, scan, _other_size(last_box, scan.turns, frame), candidates)
    for window in range(max(windows // model.search.samples, 1)):
        if window % 2 == 0 and scan.own_size.rounds == rounds:
            propose_at(model, next_spiral_box(&scan.own_size, last_box, spacing, frame), candidates)
        else:
            other = _other_size(last_box, scan.other_size.rounds, frame)
            propose_at(model, next_spiral_box(&scan.other_size, other, spacing, frame), candidates)


cdef inline void propose_beside(Model* model, Scan* scan, CentreBox target, Candidates* candidates) noexcept nogil:
    """The places around a tracked target that look most like it: near it, farther off, then the runners-up near it."""
    cdef int turn = scan.turns % 3
    scan.turns += 1
    if turn == 0:
        scan.proposals.count = 0
    cdef ColourMap colours = _read_colour_map(model, target, 1) if turn == 1 else learn_signature(model, target)
    _propose_from_map(model, scan, colours, SURVEY_CLEARANCE, candidates)


cdef inline void propose_around(Model* model, Scan* scan, CentreBox box, Candidates* candidates) noexcept nogil:
    """As `propose_beside`, for a box that may not hold the target: in its own window too, and learning nothing."""
    scan.proposals.count = 0
    _add_candidate(candidates, candidate_at(model, box, NARROW, False))
    _propose_from_map(model, scan, _read_colour_map(model, box, 2), SAME_TENTHS, candidates)
