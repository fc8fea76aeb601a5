"""What a good observation of the tracked target does: it corrects the box, and may give a keyframe."""

from common.box cimport CentreBox, Correction, corrected, correction_between, share_of
from common.fixed cimport UNIT, beyond, clamp
from common.keyframes cimport next_slot, store_keyframe
from common.motion cimport Track
from common.stopwatch cimport lap
from fields.parameters cimport Parameters
from fields.search cimport VERIFIER
from fields.state cimport Observation, State, choose_sampling, is_detected, keep_keyframe, plane_of, with_offset
from fields.verifier cimport Verdict, judge_crop


cdef inline void take_keyframe(State* state, CentreBox box) noexcept nogil:
    cdef int slot = next_slot(state.keyframes)
    cdef Track track = Track(box.x, box.y, box.width, box.height, 0, 0, 0, False)
    # The picture is only for a saved target, which gains nothing from a new one three times a second.
    if slot > 1 or state.keyframes.count % 16 == 1:
        choose_sampling(state, box)
        store_keyframe(state.keyframes, state.frame, &track, slot)
    else:
        state.keyframes.count += 1
    keep_keyframe(state, box, slot)
    lap(state.model.search.watch, VERIFIER)


cdef inline bint _is_clear_view(const State* state, Observation seen) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    return (
        min(seen.log_odds, state.evidence) >= parameters.keyframe_from
        and seen.verdict.unoccluded >= parameters.keyframe_unoccluded_from
        and seen.verdict.overlap >= parameters.keyframe_overlap_from
    )


cdef inline void _correct_box(State* state, Observation seen) noexcept nogil:
    """The template measures a target that keeps its looks more exactly than the verifier does."""
    cdef const Parameters* parameters = state.parameters
    cdef int trust = clamp(
        (parameters.rigid_at - seen.candidate.first_similarity) * UNIT // parameters.rigid_span, 0, UNIT
    )
    cdef Correction goal = correction_between(state.box, seen.box)
    cdef int steadiness = UNIT if state.is_held else clamp(
        (state.model.baseline.similarity - parameters.steady_from) * UNIT // parameters.steady_span, 0, UNIT
    )
    cdef int shift = parameters.shift_dead_zone * steadiness // UNIT
    cdef int size = parameters.size_dead_zone * steadiness // UNIT
    goal = Correction(beyond(goal.x, shift), beyond(goal.y, shift), beyond(goal.width, size), beyond(goal.height, size))
    goal = share_of(goal, trust, trust)
    cdef CentreBox box = with_offset(state, state.box)
    cdef Correction step = share_of(
        correction_between(box, corrected(state.box, goal, plane_of(state))),
        parameters.correction_shift_gain,
        parameters.detection_size_gain if is_detected(state) else parameters.correction_size_gain,
    )
    state.offset = correction_between(state.box, corrected(box, step, plane_of(state)))


cdef inline void apply_observation(State* state, Observation seen) noexcept nogil:
    """The older keyframes judge and place a new one without the newest, or a slow drift would vouch for itself."""
    cdef Verdict by_older
    if state.since_keyframe >= state.parameters.keyframe_every and _is_clear_view(state, seen):
        by_older = judge_crop(state.verifier, 2)
        if by_older.target >= state.parameters.keyframe_old_from:
            seen.box = corrected(seen.candidate.box, by_older.correction, plane_of(state))
            state.deferred.takes_keyframe = True
    _correct_box(state, seen)
