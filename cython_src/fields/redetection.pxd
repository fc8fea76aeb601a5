"""Find a target that is not where it was expected. A frame affords a few windows; a longer scan goes on in the next.

Each scan returns the confidence of its find, which is then the search's last match, or zero.
"""

from libc.string cimport memset

from common.fixed cimport PIXEL, clamp, coord, random_below
from common.frame cimport Plane
from fields.alignment cimport resized_match, scaled
from fields.geometry cimport Axis, Point
from fields.model cimport Model, restore, score_at
from fields.search cimport match_box, read_histogram
from fields.search_order cimport MAP_TILES, CentreBox, Proposals, Spiral, next_proposal, next_spiral_box, overlaps
from fields.snapshots cimport CURRENT_SLOT, earlier_recent_slot

cdef enum ScanStep:
    SPIRAL, COLOUR_MAP, PROPOSAL, SECOND_PROPOSAL, SCAN_STEPS = 6  # the rest are the spiral's too

cdef struct Scan:
    Spiral spiral
    Proposals past_proposals
    int step
    CentreBox proposals[2]
    CentreBox candidate
    bint has_candidate

cdef struct Redetection:
    Scan usual, fallback
    int frames


cdef inline void reset_redetection(Redetection* redetection) noexcept nogil:
    if redetection.frames:
        memset(redetection, 0, sizeof(Redetection))


cdef inline Point _window_spacing(const Model* model) noexcept nogil:
    """In Q8 target widths and heights. Neighbours share a row or column of positions."""
    cdef Axis x = model.search.geometry.x, y = model.search.geometry.y
    return Point(512 * (x.positions - 1) // x.target_tiles, 512 * (y.positions - 1) // y.target_tiles)


cdef inline int search_nearby(Model* model, CentreBox expected, bint leftward, bint upward, int windows) noexcept nogil:
    """Scan some of the four windows that meet at the expected box, the likeliest first."""
    cdef Point spacing = _window_spacing(model)
    cdef coord ahead_x = (-spacing.x if leftward else spacing.x) * expected.width >> 9
    cdef coord ahead_y = (-spacing.y if upward else spacing.y) * expected.height >> 9
    cdef CentreBox box = expected
    cdef int turn, confidence
    for turn in range(windows):
        box.x = expected.x + (-ahead_x if turn & 1 else ahead_x)
        box.y = expected.y + (-ahead_y if turn & 2 else ahead_y)
        confidence = score_at(model, box, False)
        if confidence >= model.search.parameters.nearby_from:
            return confidence
    return 0


cdef inline coord _map_centre(Model* model, coord target, int tiles, int frame_side) noexcept nogil:
    """Random, so that colour maps in turn cover a frame too large for one, and sample different pixels."""
    cdef coord side = <coord>frame_side * PIXEL, spare = max(side - target * (tiles - 4) // MAP_TILES, 0)
    cdef coord offset = (spare * 3 // 2 + target // MAP_TILES) * (random_below(&model.random_state, 257) - 128) >> 8
    return side // 2 + clamp(offset, -(spare + target) // 2, (spare + target) // 2)


cdef inline void _map_colours(Model* model, Scan* scan, CentreBox last_box) noexcept nogil:
    """Take in the frame at a coarse scale, and propose boxes from its colours."""
    cdef Axis x = model.search.geometry.x, y = model.search.geometry.y
    cdef const Plane* frame = &model.search.frame.planes[0]
    cdef coord centre_x = _map_centre(model, last_box.width, x.tiles, frame.width)
    cdef coord centre_y = _map_centre(model, last_box.height, y.tiles, frame.height)
    cdef int proposal
    read_histogram(&model.search, CentreBox(
        centre_x, centre_y, last_box.width * x.target_tiles // MAP_TILES, last_box.height * y.target_tiles // MAP_TILES
    ))
    for proposal in range(2):
        scan.proposals[proposal] = next_proposal(
            &scan.past_proposals, last_box, &model.search.histogram.integral, centre_x, centre_y, frame
        )


cdef inline int _continue_scan(Model* model, Scan* scan, CentreBox last_box, int windows, int needed) noexcept nogil:
    cdef CentreBox box
    cdef int turn, step, confidence
    for turn in range(windows):
        step = scan.step
        if scan.has_candidate:
            box = scan.candidate
        else:
            scan.step = (step + 1) % SCAN_STEPS
            if step == COLOUR_MAP:
                _map_colours(model, scan, last_box)
                continue
            if step == PROPOSAL or step == SECOND_PROPOSAL:
                box = scan.proposals[step - PROPOSAL]
            else:
                box = next_spiral_box(&scan.spiral, last_box, _window_spacing(model), &model.search.frame.planes[0])
        confidence = score_at(model, box, False)
        if confidence >= needed:
            return confidence
        # A fair match may be cut by the window's edge or be of another size, so it earns a window of its own.
        scan.has_candidate = confidence >= model.search.parameters.candidate_from and not scan.has_candidate
        if scan.has_candidate:
            scan.candidate = resized_match(&model.search)
    return 0


cdef inline int search_frame(
    Model* model, Redetection* redetection, CentreBox last_box, int windows, int needed
) noexcept nogil:
    """Scan the whole frame. After a while some frames fall back on a snapshot, at another size.

    The model that finds the target is the one that stays.
    """
    cdef int turn = redetection.frames - model.search.parameters.fallback_after_frames
    cdef int cycle = model.search.parameters.frames_per_fallback * CURRENT_SLOT
    cdef int[7] size_percents = [100, 76, 132, 100, 58, 174, 100]
    redetection.frames += 1 if turn < cycle - 1 else 1 - cycle
    if turn < 0 or turn % model.search.parameters.frames_per_fallback:
        return _continue_scan(model, &redetection.usual, last_box, windows, needed)
    cdef int percent = size_percents[<unsigned int>redetection.fallback.spiral.rounds % 7]
    restore(model, turn // model.search.parameters.frames_per_fallback)
    last_box = scaled(&model.search, last_box, (percent - 100) * 65536 // 100)
    cdef int confidence = _continue_scan(
        model, &redetection.fallback, last_box, windows, needed + model.search.parameters.fallback_margin
    )
    if not confidence:
        restore(model, CURRENT_SLOT)
    return confidence


cdef inline int check_snapshot(Model* model, CentreBox where, CentreBox expected) noexcept nogil:
    """Search with a snapshot from before the doubt. It becomes the model if it finds the target elsewhere."""
    restore(model, earlier_recent_slot(&model.snapshots))
    cdef int confidence = score_at(model, where, False)
    cdef CentreBox match = match_box(&model.search)
    if confidence < model.search.parameters.restore_from or overlaps(expected, match.x, match.y):
        restore(model, CURRENT_SLOT)
    return confidence if confidence >= model.search.parameters.restore_from else 0
