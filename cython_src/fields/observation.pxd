"""Observations: the verifier's verdict on a candidate, with the filter's own scores added to it."""

from common.box cimport corrected, correction_size
from common.fixed cimport UNIT, clamp
from common.stopwatch cimport lap
from fields.orientation cimport is_upright, other_orientation
from fields.parameters cimport Parameters
from fields.redetection cimport Candidate
from fields.search cimport VERIFIER
from fields.state cimport Observation, State, plane_of, with_offset
from fields.verifier cimport Verdict, verify


cdef inline int identity_margin(const Parameters* parameters, Verdict verdict) noexcept nogil:
    """How much more the strict output makes of a box than it usually does, for that score of the lenient one."""
    return verdict.identity - verdict.target + parameters.identity_offset


cdef inline Observation observe(State* state, Candidate candidate) noexcept nogil:
    cdef const Parameters* parameters = state.parameters
    cdef Verdict verdict = verify(state.verifier, state.frame, &state.lighting.compensation, candidate.box)
    cdef int log_odds = verdict.target + (
        (clamp(candidate.quality, 0, UNIT) - parameters.neutral_quality) * parameters.quality_weight
        + max(candidate.first_similarity - parameters.familiar_from, 0) * parameters.familiarity_weight
        + (verdict.overlap - UNIT) * parameters.overlap_weight
    ) // UNIT
    state.verifications += 1
    lap(state.model.search.watch, VERIFIER)
    return Observation(candidate, corrected(candidate.box, verdict.correction, plane_of(state)), verdict, log_odds)


cdef inline Observation observe_with_offset(State* state, Candidate match) noexcept nogil:
    """The filter's match, moved as the reported box is."""
    match.box = with_offset(state, match.box)
    return observe(state, match)


cdef inline Observation observe_closely(State* state, Candidate candidate) noexcept nogil:
    """A promising box that needs a large correction is judged again after it."""
    cdef const Parameters* parameters = state.parameters
    cdef Observation seen = observe(state, candidate)
    if seen.log_odds < parameters.refine_from or correction_size(seen.verdict.correction) < parameters.refine_size:
        return seen
    candidate.box = seen.box
    return observe(state, candidate)


cdef inline Observation observe_reoriented(State* state, Observation seen) noexcept nogil:
    """Try a weakly seen box in one other orientation. The verifier keeps to it if it is clearly better."""
    cdef const Parameters* parameters = state.parameters
    cdef int orientation = state.verifier.orientation
    # A weak box that still resembles the first patch shows the background without the target. Turned, it might pass.
    if seen.verdict.target < parameters.reorient_from or seen.candidate.first_similarity >= parameters.changed_below:
        return seen
    state.orientations_tried += 1
    state.verifier.orientation = other_orientation(orientation, state.orientations_tried)
    cdef Observation other = observe(state, seen.candidate)
    cdef int target = other.verdict.target - (0 if is_upright(state.verifier.orientation) else parameters.rotation_cost)
    if (
        target >= max(seen.verdict.target + parameters.reorient_margin, parameters.reoriented_from)
        and other.verdict.identity >= parameters.reoriented_identity_from
    ):
        return other
    state.verifier.orientation = orientation
    return seen
