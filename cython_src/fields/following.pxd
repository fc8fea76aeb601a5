"""A frame in which the target is tracked: search, verify if that is due, learn, and correct the box."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox, Correction, correction_size, distance_between
from common.fixed cimport UNIT, clamp
from common.motion cimport SECOND
from fields.correction cimport apply_observation
from fields.distractors cimport correct_motion, is_crossing
from fields.lighting cimport adapt_lighting
from fields.model cimport learn, move_model
from fields.observation cimport identity_margin, observe_closely, observe_reoriented, observe_with_offset
from fields.pace cimport take_pace
from fields.parameters cimport Parameters
from fields.prediction cimport update_predictor
from fields.recovery cimport is_distractor, lose
from fields.redetection cimport Candidate, Candidates, candidate_at, propose_nearby
from fields.state cimport (
    CROSSING, TRACKING, Observation, State, enter, for_this_target, is_detected, jump_to, with_offset
)

cdef enum:
    NEARBY_CANDIDATES = 2


cdef inline int _running_mean(int mean, int value, int64_t memory, int64_t passed) noexcept nogil:
    """The value counts for the time that has passed, and the mean for `memory`."""
    passed = min(passed, SECOND)
    return (mean * memory + value * passed) // (memory + passed)


cdef inline void _weigh(State* state, Observation seen) noexcept nogil:
    """Add an observation to the evidence."""
    cdef const Parameters* parameters = state.parameters
    cdef int log_odds = clamp(seen.log_odds, parameters.lowest_log_odds, parameters.highest_log_odds)
    state.evidence = _running_mean(state.evidence, log_odds, parameters.evidence_time, state.since_verified)
    if log_odds > 0:
        log_odds = min(seen.log_odds, parameters.highest_mean)
        state.mean_log_odds = _running_mean(state.mean_log_odds, log_odds, parameters.mean_time, state.since_verified)
    state.latest, state.since_verified = seen, 0


cdef inline Observation _as_tracked(const State* state, Observation seen) noexcept nogil:
    """A tracked target seldom changes at a stroke, so a sudden change counts against the match.

    It does when the exposure has risen, since no compensation brings back what the sensor has clipped.
    """
    cdef const Parameters* parameters = state.parameters
    cdef int change = state.mean_similarity - seen.candidate.first_similarity
    if state.lighting.compensation.gain >= parameters.clipped_below_gain or (
        seen.verdict.target < parameters.plausible_from
    ):
        seen.log_odds += (
            identity_margin(parameters, seen.verdict) * parameters.tracked_identity_weight
            - max(parameters.mismatch_below - seen.candidate.quality, 0) * parameters.mismatch_weight
            - max(change - parameters.change_from, 0) * parameters.change_weight
        ) // UNIT
    if is_detected(state):
        seen.log_odds += parameters.detection_log_odds
    return seen


cdef inline Observation _observe_match(State* state, Candidate found) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    cdef Observation plain = observe_with_offset(state, found), seen = _as_tracked(state, plain)
    if seen.log_odds < parameters.keyframe_from:  # A keyframe is judged on the last crop, which this overwrites.
        seen = _as_tracked(state, observe_reoriented(state, plain))
    if seen.log_odds > 0 or seen.verdict.target > parameters.change_accepted_from:
        state.mean_similarity = _running_mean(
            state.mean_similarity, found.first_similarity, parameters.change_time, state.since_verified
        )
    return seen


cdef inline Observation look_around(State* state, CentreBox expected, const CentreBox* found) noexcept nogil:
    """The best box near the expected one, other than any that the filter has `found`."""
    cdef Candidates candidates
    cdef Candidate candidate
    cdef Observation best, seen
    cdef int tried = 0
    best = observe_closely(state, Candidate(with_offset(state, expected), state.parameters.neutral_quality, 0))
    candidates.count = 0
    propose_nearby(&state.model, expected, &candidates)
    for candidate in candidates.best[:candidates.count]:
        if (found and distance_between(candidate.box, found[0]) < UNIT // 4) or tried == NEARBY_CANDIDATES:
            continue
        tried += 1
        seen = observe_closely(state, candidate)
        if is_distractor(state, seen):
            continue
        seen.log_odds -= distance_between(seen.box, expected) * state.parameters.jump_cost // UNIT
        if seen.log_odds > best.log_odds:
            best = seen
    return best


cdef inline bint _may_learn(const State* state, int quality) noexcept nogil:
    return (
        state.evidence >= state.parameters.learn_from
        and quality >= state.parameters.learn_from_quality
        and state.latest.verdict.unoccluded >= state.parameters.learn_unoccluded_from
    )


cdef inline void _move_to(State* state, CentreBox box) noexcept nogil:
    state.box = box
    correct_motion(state.parameters, &state.distractors.target, box)


cdef inline void _update_predictor(State* state, CentreBox found) noexcept nogil:
    if not state.by_flow:
        update_predictor(state.parameters, &state.predictor, state.box, found)


cdef inline void _accept_match(State* state, Candidate found, int pace) noexcept nogil:
    cdef bint learns = _may_learn(state, found.quality)
    _update_predictor(state, found.box)
    cdef CentreBox box = learn(&state.model, pace if learns else 0)
    cdef int stretch = (box.width + box.height) * 65536 // (found.box.width + found.box.height) - 65536
    state.stretch += (stretch - state.stretch) // 3
    _move_to(state, box)
    if learns:
        adapt_lighting(&state.lighting, min(state.since_filtered * 65536 // state.parameters.lighting_time, 65536))


cdef inline CentreBox _follow_verified(State* state, CentreBox expected, Candidate found, int pace) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    cdef Observation seen = _observe_match(state, found)
    cdef bint is_doubtful = seen.log_odds < parameters.look_around_below
    cdef Observation other
    if is_doubtful:
        other = look_around(state, expected, &found.box)
        if other.log_odds >= max(seen.log_odds + parameters.jump_margin, for_this_target(state, parameters.jump_from)):
            _weigh(state, other)
            _move_to(state, other.box)
            jump_to(state, other.box)
            return other.box
    _weigh(state, seen)
    if state.evidence < parameters.lost_below:
        lose(state)
        return state.box
    if is_doubtful:  # Looking around has overwritten the search window, so there is nothing to learn from.
        _update_predictor(state, found.box)
        _move_to(state, found.box if seen.log_odds >= parameters.follow_from else expected)
    else:
        _accept_match(state, found, pace)
    cdef CentreBox moved_to = state.box
    if seen.log_odds >= parameters.correct_from:
        apply_observation(state, seen)
        if _may_learn(state, found.quality) and correction_size(state.offset) >= parameters.move_model_from:
            jump_to(state, with_offset(state, state.box))
            state.distractors.target.box = state.box
    return moved_to


cdef inline Candidate _relearn_colours(State* state, Candidate found) noexcept nogil:
    """The picture has turned grey, or back. Gradients have found the target roughly, and the verifier places it."""
    found.box = with_offset(state, found.box)
    cdef Observation seen = observe_closely(state, found)
    cdef CentreBox box = seen.box if seen.log_odds >= state.parameters.correct_from else found.box
    move_model(&state.model, box)
    state.offset, state.mean_similarity = Correction(0, 0, 0, 0), 0
    return candidate_at(&state.model, box, True)


cdef inline CentreBox follow(State* state, CentreBox expected, bint colour_switched) noexcept nogil:
    """Return where the filter's box moved to, before any correction. The velocity is measured from that."""
    cdef const Parameters* parameters = state.parameters
    if state.phase == CROSSING:
        expected = state.distractors.target.box
    cdef Candidate found = candidate_at(&state.model, expected, True)
    if colour_switched:
        found = _relearn_colours(state, found)
    state.quality = found.quality
    cdef int pace = take_pace(&state.since_learned, state.since_filtered)
    enter(state, CROSSING if is_crossing(parameters, &state.distractors, found.box) else TRACKING)
    if state.phase == CROSSING:
        state.box, state.evidence = state.distractors.target.box, min(state.evidence, parameters.verify_below - 1)
        return state.box
    if state.since_verified >= parameters.verify_every or (
        pace and (found.quality < parameters.verify_below_quality or state.evidence < parameters.verify_below)
    ):
        return _follow_verified(state, expected, found, pace)
    _accept_match(state, found, pace)
    return state.box
