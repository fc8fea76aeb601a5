"""All that the default method knows about one track, and the steps that its states share."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox, Correction, corrected
from common.fixed cimport UNIT
from common.frame cimport Frame, Plane
from common.keyframes cimport Keyframes
from common.motion cimport SECOND
from common.window cimport Window
from fields.antialiasing cimport MOST_SAMPLES, aliasing_of
from fields.colour_model cimport update_likelihoods
from fields.distractors cimport Distractors
from fields.lighting cimport Lighting, compensate
from fields.model cimport Model, move_model
from fields.parameters cimport Parameters
from fields.prediction cimport Predictor
from fields.redetection cimport Candidate, Scan
from fields.search cimport NARROW
from fields.snapshots cimport VERIFIED_SLOT, write_snapshot
from fields.verifier cimport Verdict, Verifier, add_reference, set_greyness

cdef enum Phase:
    TRACKING  # The filter follows the target, and the verifier agrees.
    CROSSING  # A look-alike covers the target, which is carried on by its velocity.
    SEARCHING  # The target is lost.
    CONFIRMING  # Still lost, but a find is being followed until it has convinced the verifier for long enough.

cdef enum:
    LONGEST_WAIT = 1000 * SECOND  # Timers stop here, since a wait may last for months.

cdef struct Observation:
    Candidate candidate  # what was judged
    CentreBox box  # as the verifier corrects it
    Verdict verdict
    int log_odds  # Q12, that the box holds the target, by the verifier and the filter together

cdef struct Tentative:
    CentreBox box
    int64_t needed, total, frames  # The mean of its log odds must stay at `needed` or above.

cdef struct Deferred:
    # Work on this frame that waits until its box is reported, in this order.
    bint searches  # the whole frame, for a lost target
    int pace  # at which to learn the match, or zero
    bint takes_keyframe, moves_model

cdef struct State:
    const Parameters* parameters
    const Frame* frame
    Keyframes* keyframes
    Model model
    Verifier* verifier
    Lighting lighting
    Predictor predictor
    Distractors distractors
    Scan scan
    Window aliasing_test
    Phase phase
    CentreBox box  # the filter's
    Correction offset  # from that to the reported box: what the verifier has asked for, and the filter not yet learned
    CentreBox last_tracked
    Observation at_last_place  # in this frame, while the target is lost
    int doubt  # Q12: 0 while the box has surely kept to the lost target, and 1 when that could be anywhere
    Tentative tentative
    Deferred deferred
    int evidence  # a running mean of the observations' log odds
    int mean_log_odds  # a slower mean of them, while the target is tracked
    int mean_similarity  # to the first patch
    Observation latest
    int quality  # of the filter's last match while tracking
    bint was_predictable  # whether that match was near the expected place
    int stretch  # a running mean of how much each match changes the box's size, Q16
    unsigned int surveys, orientations_tried
    int verifications  # in this frame
    bint by_flow  # whether optical flow alone gave this frame's box
    bint by_filter  # whether the filter has followed the target in this frame
    bint is_held  # whether the target is still, so that this run of the filter neither learns nor moves the box
    bint compensating  # for the change of light
    # Microseconds since each:
    int64_t since_filtered, since_wide, since_verified, since_learned, since_keyframe, since_survey
    int64_t since_lost, since_phase, since_detection, since_moved


cdef inline const Plane* plane_of(const State* state) noexcept nogil:
    return &state.frame.planes[0]


cdef inline bint is_lost(const State* state) noexcept nogil:
    return state.phase >= SEARCHING


cdef inline bint is_detected(const State* state) noexcept nogil:
    """Whether a detector has lately agreed with the track."""
    return state.since_detection < state.parameters.detection_time


cdef inline void enter(State* state, Phase phase) noexcept nogil:
    if phase != state.phase:
        state.phase, state.since_phase = phase, 0


cdef inline int for_this_target(const State* state, int threshold) noexcept nogil:
    """A threshold on the log odds, raised for a target that usually scores well, and lowered for one that does not."""
    return threshold + (state.mean_log_odds - state.parameters.typical_log_odds) * state.parameters.mean_share // UNIT


cdef inline CentreBox with_offset(const State* state, CentreBox box) noexcept nogil:
    return corrected(box, state.offset, plane_of(state))


cdef inline void jump_to(State* state, CentreBox box) noexcept nogil:
    state.box, state.offset = box, Correction(0, 0, 0, 0)
    move_model(&state.model, box, NARROW)


cdef inline void choose_sampling(State* state, CentreBox box) noexcept nogil:
    cdef int aliasing = aliasing_of(plane_of(state), box, &state.aliasing_test)
    cdef int samples = min(2 + 2 * aliasing // UNIT, MOST_SAMPLES) if aliasing >= state.parameters.aliasing_from else 1
    state.model.search.samples = state.verifier.samples = state.keyframes.samples = samples
    # A fine texture needs every row that it can get.
    state.model.search.window.single_rows_from = state.parameters.single_rows_from if samples == 1 else 0


cdef inline void keep_keyframe(State* state, CentreBox box, int slot) noexcept nogil:
    """Give it to the verifier, and take a snapshot of the model as it is now."""
    add_reference(state.verifier, state.frame, &state.lighting.compensation, box, slot)
    state.model.keyframe_box, state.since_keyframe = box, 0
    write_snapshot(&state.model.snapshots, VERIFIED_SLOT)


cdef inline bint set_compensation(State* state, bint wanted) noexcept nogil:
    """Return whether the picture has just turned grey, or back."""
    compensate(state.parameters, &state.lighting, wanted)
    if state.lighting.compensation.is_grey == state.verifier.is_grey:
        return False
    set_greyness(state.verifier, state.lighting.compensation.is_grey)
    state.model.search.colour_model.is_grey = state.verifier.is_grey
    update_likelihoods(state.model.search.colour_model)
    return True
