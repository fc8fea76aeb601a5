"""What a detection from outside does to the track. edgetrack/tracking/correction.py says how far it is believed."""

from common.motion cimport AGREES, OVERRULES, Detection
from fields.correction cimport take_keyframe
from fields.following cimport look_around
from fields.model cimport restore
from fields.parameters cimport Parameters
from fields.recovery cimport accept_find
from fields.snapshots cimport SPARE_SLOT, VERIFIED_SLOT, write_snapshot
from fields.state cimport TRACKING, Observation, State, is_lost


cdef inline bint find_detected(State* state, Detection detection) noexcept nogil:
    """Search around a detection that is not on the track, and return whether the track has moved there."""
    cdef const Parameters* parameters = state.parameters
    if detection.verdict == AGREES and not is_lost(state):
        return False
    write_snapshot(&state.model.snapshots, SPARE_SLOT)
    restore(&state.model, VERIFIED_SLOT)
    cdef Observation best = look_around(state, detection.box, NULL, True)
    if not (
        is_lost(state)
        or detection.verdict == OVERRULES
        or best.log_odds >= state.latest.log_odds + parameters.detection_margin
    ):
        restore(&state.model, SPARE_SLOT)
        return False
    if best.log_odds < parameters.detection_found_from:
        best.box = detection.box
    best.box.width, best.box.height = detection.box.width, detection.box.height
    best.log_odds, state.since_detection = max(best.log_odds, 0), 0
    accept_find(state, best)
    if detection.verdict == OVERRULES:  # Or the verifier would lose it again, if it has changed.
        take_keyframe(state, best.box)
    return True


cdef inline void confirm_track(State* state) noexcept nogil:
    """The detector agrees, so this is the target however it has changed, unless something has hidden it since."""
    state.since_detection = 0
    state.deferred.takes_keyframe |= (
        state.phase == TRACKING
        and state.since_keyframe >= state.parameters.detection_keyframe_every
        and state.evidence >= state.parameters.detection_keyframe_from
    )
