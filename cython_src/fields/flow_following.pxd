"""A frame in which optical flow alone follows the target, at a tenth of the filter's cost.

It will do while a well tracked target moves little and its pixels stay the same. The filter then runs after the box
has been reported, and on only some frames.
"""

from libc.stdint cimport int64_t

from common.box cimport CentreBox, correction_between, correction_size
from common.fixed cimport UNIT, magnitude
from common.motion cimport Track
from fields.distractors cimport correct_motion, distractor_near
from fields.following cimport follow
from fields.optical_flow cimport Flow, Shift, is_slow, measured_shift, note_disagreement
from fields.parameters cimport Parameters
from fields.prediction cimport predicted_box, update_predictor
from fields.state cimport TRACKING, State, plane_of


cdef inline bint _is_calm(State* state, const Flow* flow, int64_t interval) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    return (
        state.phase == TRACKING
        and state.since_filtered + interval < 2 * parameters.filter_every
        and state.quality >= parameters.flow_from_quality
        and state.evidence >= parameters.verify_below
        and magnitude(state.stretch) <= parameters.largest_flow_stretch
        and flow.has_previous
        and flow.mismatch <= parameters.largest_flow_mismatch
        and not distractor_near(&state.distractors, state.box, 3 * UNIT // 2)
    )


cdef inline bint follow_by_flow(State* state, Flow* flow, const Track* track, int64_t interval) noexcept nogil:
    """Move the box, or return False if the filter is needed."""
    if not _is_calm(state, flow, interval):
        return False
    cdef const Parameters* parameters = state.parameters
    cdef CentreBox before = state.box, expected = predicted_box(parameters, &state.predictor, before, track, interval)
    cdef Shift shift = measured_shift(flow, plane_of(state), Shift(expected.x - before.x, expected.y - before.y))
    if flow.mismatch > parameters.largest_flow_mismatch or not is_slow(shift, before):
        return False
    # The patch is kept, so that errors do not add up from frame to frame.
    flow.place.left, flow.place.top = flow.place.left + shift.x, flow.place.top + shift.y
    flow.travel = Shift(flow.travel.x + shift.x, flow.travel.y + shift.y)
    state.box.x, state.box.y = before.x + shift.x, before.y + shift.y
    update_predictor(parameters, &state.predictor, before, state.box)
    correct_motion(parameters, &state.distractors.target, state.box)
    return True


cdef inline bint _is_unchanged(const Flow* flow, int within) noexcept nogil:
    cdef bint has_stayed = max(magnitude(flow.travel.x), magnitude(flow.travel.y)) < within
    return has_stayed and flow.mismatch <= 2 * flow.noise


cdef inline void check_flow(State* state, Flow* flow, bint colour_switched) noexcept nogil:
    """Run the filter on a frame that the flow has followed.

    A still target is held: its box stays, and its patch and model are kept. So a slow change adds up until it shows.
    """
    cdef const Parameters* parameters = state.parameters
    cdef CentreBox before = state.box
    if not _is_unchanged(flow, parameters.still_within):
        state.since_moved = 0
    state.is_held = state.since_moved >= parameters.hold_after
    follow(state, before, colour_switched)
    if correction_size(correction_between(before, state.box)) >= parameters.still_dead_zone:
        state.since_moved = 0
    if state.since_moved >= parameters.hold_after:
        state.box, state.stretch = before, 0
    else:
        note_disagreement(flow, Shift(state.box.x - before.x, state.box.y - before.y), state.box)
        flow.noise += (min(flow.mismatch, parameters.largest_flow_mismatch) - flow.noise) // 4
        flow.is_due = True
    state.since_filtered, state.is_held = 0, False
