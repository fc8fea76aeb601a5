"""A frame in which the target is tracked: search, verify if that is due, learn, and correct the box."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox, Correction, correction_size, distance_between
from common.fixed cimport UNIT, clamp
from common.motion cimport SECOND
from fields.correction cimport apply_observation, take_keyframe
from fields.distractors cimport correct_motion, is_crossing
from fields.lighting cimport adapt_lighting
from fields.model cimport align_match, learn_match, move_model
from fields.observation cimport identity_margin, observe_closely, observe_reoriented, observe_with_offset
from fields.pace cimport take_pace
from fields.parameters cimport Parameters
from fields.prediction cimport update_predictor
from fields.recovery cimport is_distractor, lose
from fields.redetection cimport Candidate, Candidates, candidate_at, propose_nearby
from fields.search cimport NARROW, WIDE, is_central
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


cdef inline Observation look_around(State* state, CentreBox expected, const CentreBox* found, bint far) noexcept nogil:
    """The expected box, or if it is to look `far`, any better one around that the filter has not `found` already."""
    cdef Candidates candidates
    cdef Candidate candidate
    cdef Observation best, seen
    cdef int tried = 0
    best = observe_closely(state, Candidate(with_offset(state, expected), state.parameters.neutral_quality, 0))
    candidates.count = 0
    if far:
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
    state.deferred.pace = pace if learns else 0
    cdef CentreBox box = align_match(&state.model, state.deferred.pace)
    cdef int stretch = (box.width + box.height) * 65536 // (found.box.width + found.box.height) - 65536
    state.stretch += (stretch - state.stretch) // 3
    _move_to(state, box)
    if learns:
        adapt_lighting(&state.lighting, min(state.since_filtered * 65536 // state.parameters.lighting_time, 65536))


cdef inline void _follow_verified(State* state, CentreBox expected, Candidate found, int pace) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    cdef Observation seen = _observe_match(state, found)
    cdef bint is_doubtful = seen.log_odds < parameters.look_around_below
    cdef Observation other
    if is_doubtful:
        other = look_around(state, expected, &found.box, seen.log_odds < parameters.look_far_below)
        if other.log_odds >= max(seen.log_odds + parameters.jump_margin, for_this_target(state, parameters.jump_from)):
            _weigh(state, other)
            _move_to(state, other.box)
            jump_to(state, other.box)
            return
    _weigh(state, seen)
    if state.evidence < parameters.lost_below:
        lose(state)
        return
    if is_doubtful:  # Nothing is learned, and looking around may have overwritten the search window.
        _update_predictor(state, found.box)
        _move_to(state, found.box if seen.log_odds >= parameters.follow_from else expected)
    else:
        _accept_match(state, found, pace)
    if seen.log_odds >= parameters.correct_from:
        apply_observation(state, seen)
        state.deferred.moves_model = (
            _may_learn(state, found.quality) and correction_size(state.offset) >= parameters.move_model_from
        )


cdef inline Candidate _relearn_colours(State* state, CentreBox expected, Candidate found) noexcept nogil:
    """The picture has turned grey, or back, which may mislead the filter. So the verifier places the target."""
    found.box = with_offset(state, found.box)
    cdef Observation matched = observe_closely(state, found)
    found.box = with_offset(state, expected)
    cdef Observation seen = observe_closely(state, found)
    if matched.log_odds > seen.log_odds + state.parameters.jump_margin:
        seen = matched
    cdef CentreBox box = seen.box if seen.log_odds >= state.parameters.correct_from else found.box
    move_model(&state.model, box, WIDE)
    state.offset, state.mean_similarity = Correction(0, 0, 0, 0), 0
    return candidate_at(&state.model, box, WIDE, True)


cdef inline Candidate _find_match(State* state, CentreBox expected) noexcept nogil:
    """A narrow window will do while the matches are good, and near where they were expected."""
    cdef const Parameters* parameters = state.parameters
    cdef Candidate found
    state.since_wide += state.since_filtered
    if (
        state.was_predictable
        and state.quality >= parameters.narrow_from_quality
        and state.since_wide < parameters.wide_every
    ):
        found = candidate_at(&state.model, expected, NARROW, True)
        if found.quality >= parameters.verify_below_quality and is_central(&state.model.search):
            return found
    found = candidate_at(&state.model, expected, WIDE, True)
    state.since_wide, state.was_predictable = 0, is_central(&state.model.search)
    return found


cdef inline void follow(State* state, CentreBox expected, bint colour_switched) noexcept nogil:
    """All that this frame's box depends on. `update_model` does the rest."""
    cdef const Parameters* parameters = state.parameters
    if state.phase == CROSSING:
        expected = state.distractors.target.box
    cdef Candidate found = _find_match(state, expected)
    if colour_switched:
        found = _relearn_colours(state, expected, found)
    state.quality, state.by_filter = found.quality, True
    cdef int pace = take_pace(&state.since_learned, state.since_filtered)
    cdef int learning_pace = 0 if state.is_held else pace
    enter(state, CROSSING if is_crossing(parameters, &state.distractors, found.box) else TRACKING)
    if state.phase == CROSSING:
        state.box, state.evidence = state.distractors.target.box, min(state.evidence, parameters.verify_below - 1)
    elif state.since_verified >= parameters.verify_every or (
        pace and (found.quality < parameters.verify_below_quality or state.evidence < parameters.verify_below)
    ):
        _follow_verified(state, expected, found, learning_pace)
    else:
        _accept_match(state, found, learning_pace)


cdef inline void update_model(State* state) noexcept nogil:
    if state.deferred.pace:
        learn_match(&state.model, state.deferred.pace)
    if state.deferred.takes_keyframe:
        take_keyframe(state, with_offset(state, state.box))
    if state.deferred.moves_model:
        jump_to(state, with_offset(state, state.box))
        state.distractors.target.box = state.box
