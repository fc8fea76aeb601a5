"""A frame in which the target is lost: search for it, and confirm a find before it is reported or learned."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from common.box cimport CentreBox, Correction, correction_between, distance_between
from common.fixed cimport UNIT, clamp, magnitude, random_below, square_root
from fields.distractors cimport SAME_PLACE, Distractor, Motion, distractor_near, follow_distractors
from fields.model cimport restore
from fields.observation cimport identity_margin, observe_closely, observe_reoriented
from fields.parameters cimport Parameters
from fields.redetection cimport MAX_CANDIDATES, Candidate, Candidates, Scan, candidate_at, scan_frame
from fields.search cimport WIDE
from fields.snapshots cimport FIRST_SLOT, VERIFIED_SLOT
from fields.state cimport (
    CONFIRMING, SEARCHING, TRACKING, Tentative, Observation, State, enter, for_this_target, jump_to, with_offset
)


cdef inline void lose(State* state) noexcept nogil:
    enter(state, SEARCHING)
    state.last_tracked = state.box = with_offset(state, state.box)
    state.offset, state.since_lost, state.doubt = Correction(0, 0, 0, 0), 0, 0
    state.distractors.target = Motion(state.box, 0, 0, 0, 0)
    state.distractors.background = max(state.distractors.background, state.parameters.first_background)
    memset(&state.scan, 0, sizeof(Scan))


cdef inline bint is_distractor(State* state, Observation seen) noexcept nogil:
    """A look-alike's own track may have slipped onto the target, which then scores well above it."""
    cdef const Distractor* known = distractor_near(&state.distractors, seen.box, SAME_PLACE)
    return known and seen.log_odds < known.log_odds + state.parameters.distractor_margin


cdef inline int _doubt_at(const State* state, CentreBox box) noexcept nogil:
    cdef int64_t distance = max(distance_between(box, state.box) - UNIT // 2, 0)
    return min(state.doubt + distance * UNIT // state.parameters.nearby_distance, UNIT)


cdef inline int _size_change(CentreBox box, CentreBox last) noexcept nogil:
    """In doublings of the side, Q12. Between 0.4 and 2.5 times, this ratio is near enough to the logarithm."""
    cdef int64_t now = square_root((box.width >> 8) * (box.height >> 8))
    cdef int64_t then = square_root((last.width >> 8) * (last.height >> 8))
    return 3 * UNIT * magnitude(now - then) // (now + then + 1)


cdef inline int _needed_for(const State* state, Observation seen) noexcept nogil:
    """The log odds that end a loss. They rise with the doubt, to a margin above all else in the scene."""
    cdef const Parameters* parameters = state.parameters
    cdef int anywhere = clamp(
        state.distractors.background + parameters.background_margin, parameters.anywhere_from, parameters.certain_from
    )
    anywhere += (
        _size_change(seen.box, state.last_tracked) * parameters.size_cost
        - identity_margin(parameters, seen.verdict) * parameters.identity_weight
        - (seen.verdict.unoccluded - parameters.typical_unoccluded) * parameters.unoccluded_weight
    ) // UNIT
    cdef int rise = (anywhere - parameters.nearby_from) * _doubt_at(state, seen.box) // UNIT
    return for_this_target(state, parameters.nearby_from + rise)


cdef inline int _margin_of(State* state, Observation seen) noexcept nogil:
    return -100 * UNIT if is_distractor(state, seen) else seen.log_odds - _needed_for(state, seen)


cdef inline void accept_find(State* state, Observation seen) noexcept nogil:
    enter(state, TRACKING)
    state.since_keyframe = state.since_verified = 0
    state.evidence, state.latest = min(seen.log_odds, state.parameters.highest_log_odds), seen
    state.distractors.target = Motion(seen.box, 0, 0, 0, 0)
    jump_to(state, seen.box)
    if not state.compensating or not state.lighting.reference.y:
        state.lighting.reference = state.lighting.current
    state.compensating = True


cdef inline Observation _best_in_frame(State* state, Observation local) noexcept nogil:
    """Go on with the scan. All that it verifies, but for the best, is taken for background."""
    cdef const Parameters* parameters = state.parameters
    cdef Candidates candidates
    cdef Candidate candidate
    cdef Observation[MAX_CANDIDATES + 1] seen
    cdef Observation best = local
    cdef int index, margin, best_margin = _margin_of(state, local), count = 1
    seen[0], candidates.count = local, 0
    scan_frame(&state.model, &state.scan, state.last_tracked, parameters.scan_windows, &candidates)
    for candidate in candidates.best[:candidates.count]:
        if state.verifications < parameters.scan_verifications:
            seen[count] = observe_closely(state, candidate)
            margin = _margin_of(state, seen[count])
            if margin > best_margin:
                best, best_margin = seen[count], margin
            count += 1
    for index in range(count):
        if distance_between(seen[index].box, best.box) >= UNIT:
            state.distractors.background = max(state.distractors.background, seen[index].log_odds)
    return best


cdef inline bint _is_good_guess(State* state, Observation seen) noexcept nogil:
    return seen.log_odds >= state.parameters.guess_from and not is_distractor(state, seen)


cdef inline CentreBox _guess_from(State* state, Observation local) noexcept nogil:
    """A weak match at the last place moves the lost box, but does not resize it."""
    if _is_good_guess(state, local):
        return local.box
    if local.log_odds >= state.parameters.follow_from and not is_distractor(state, local):
        return CentreBox(local.box.x, local.box.y, state.box.width, state.box.height)
    return state.box


cdef inline void search_last_place(State* state, int64_t interval) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    if state.since_lost >= parameters.restore_after:
        restore(&state.model, FIRST_SLOT if random_below(&state.model.random_state, 4) == 0 else VERIFIED_SLOT)
    follow_distractors(&state.model, &state.distractors, True)
    state.verifier.orientation = 0
    cdef Observation local = observe_closely(state, candidate_at(&state.model, state.box, WIDE, True))
    cdef bint is_plausible = local.log_odds >= parameters.plausible_from
    state.doubt += interval * UNIT // (parameters.plausible_time if is_plausible else parameters.nearby_time)
    state.doubt = min(state.doubt, UNIT)
    state.evidence, state.at_last_place = min(local.log_odds, parameters.lost_below), local
    state.offset = correction_between(state.box, _guess_from(state, local))
    # A later find has to be confirmed in the frames that follow, so this one's report need not wait for it.
    state.deferred.searches = state.since_lost >= parameters.confirm_after
    if not state.deferred.searches:
        search_frame(state)


cdef inline void search_frame(State* state) noexcept nogil:
    """After `search_last_place`."""
    cdef Observation local = state.at_last_place
    cdef Observation best = local if _margin_of(state, local) >= 0 else _best_in_frame(state, local)
    if _margin_of(state, best) < 0:
        best = observe_reoriented(state, best)
    if _margin_of(state, best) >= 0:
        if not state.deferred.searches and distance_between(best.box, state.last_tracked) < UNIT:
            accept_find(state, best)
            return
        enter(state, CONFIRMING)
        state.tentative = Tentative(best.box, _needed_for(state, best), best.log_odds, 1)
    if _is_good_guess(state, best):
        state.box, state.doubt = best.box, _doubt_at(state, best.box)
    else:
        state.box = _guess_from(state, local)
    state.offset = Correction(0, 0, 0, 0)


cdef inline void confirm(State* state) noexcept nogil:
    cdef Observation seen = observe_closely(state, candidate_at(&state.model, state.tentative.box, WIDE, True))
    cdef Tentative* find = &state.tentative
    follow_distractors(&state.model, &state.distractors, True)
    find.box, find.total, find.frames = seen.box, find.total + seen.log_odds, find.frames + 1
    if find.total < find.needed * find.frames or is_distractor(state, seen):
        enter(state, SEARCHING)
    elif state.since_phase >= state.parameters.confirm_time:
        accept_find(state, seen)
