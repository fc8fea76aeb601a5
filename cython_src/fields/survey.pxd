"""While the target is tracked, look beside it now and then.

If the track is strong, whatever is there is not the target. If it is weak, the target itself may be there.
"""

from common.box cimport CentreBox, distance_between
from common.fixed cimport UNIT
from fields.distractors cimport SAME_PLACE, add_distractor, distractor_near, follow_distractors
from fields.model cimport restore
from fields.observation cimport observe_closely, observe_with_offset
from fields.parameters cimport Parameters
from fields.recovery cimport accept_find, is_distractor
from fields.redetection cimport Candidate, Candidates, candidate_at, propose_around, propose_beside
from fields.search cimport NARROW
from fields.snapshots cimport FIRST_SLOT, SPARE_SLOT, VERIFIED_SLOT, write_snapshot
from fields.state cimport TRACKING, Observation, State, for_this_target, is_detected, with_offset

cdef enum:
    APART = UNIT * 3 // 4  # as a distance between boxes: anything nearer may be a part of the target


cdef inline bint _has_changed(const State* state) noexcept nogil:
    """Whether what is tracked has stopped looking as the target did at first."""
    return state.mean_similarity < state.parameters.changed_below


cdef inline void _note(State* state, Candidate candidate) noexcept nogil:
    cdef Observation seen = observe_with_offset(state, candidate)
    if seen.log_odds >= state.parameters.crossing_from:
        # Off centre, a twin scores too low. It would later beat that score, and pass for the target.
        candidate = candidate_at(&state.model, candidate.box, NARROW, True)
        seen = observe_with_offset(state, candidate)
    if distance_between(seen.box, with_offset(state, state.box)) < APART:
        return
    if _has_changed(state) and seen.log_odds >= state.latest.log_odds + 2 * state.parameters.switch_margin:
        return  # It may be the target itself, which a recheck will show.
    state.distractors.background = max(state.distractors.background, seen.log_odds)
    if seen.log_odds >= state.parameters.distractor_from:
        add_distractor(&state.distractors, candidate, seen.log_odds)


cdef inline void _survey(State* state) noexcept nogil:
    """Verify the best match that is neither the target nor a known look-alike."""
    cdef Candidates candidates
    cdef Candidate candidate
    candidates.count = 0
    propose_beside(&state.model, &state.scan, state.box, &candidates)
    for candidate in candidates.best[:candidates.count]:
        if (
            candidate.quality >= state.parameters.survey_quality
            and distance_between(candidate.box, state.box) >= APART
            and not distractor_near(&state.distractors, candidate.box, SAME_PLACE)
        ):
            _note(state, candidate)
            return


cdef inline void _recheck(State* state, bint by_first) noexcept nogil:
    """Search with an earlier snapshot, in case the filter has since learned an occluder. A clearly better find wins."""
    cdef const Parameters* parameters = state.parameters
    cdef CentreBox box = state.box
    cdef Candidates candidates
    cdef Candidate candidate
    cdef Observation seen
    cdef int needed = max(
        state.latest.log_odds + parameters.switch_margin, for_this_target(state, parameters.switch_from)
    )
    candidates.count = 0
    write_snapshot(&state.model.snapshots, SPARE_SLOT)
    restore(&state.model, FIRST_SLOT if by_first else VERIFIED_SLOT)
    box.width, box.height = state.model.keyframe_box.width, state.model.keyframe_box.height  # before any occluder
    propose_around(&state.model, &state.scan, box, &candidates)
    for candidate in candidates.best[:candidates.count]:
        if candidate.quality >= parameters.recheck_quality and distance_between(candidate.box, box) >= UNIT // 4:
            seen = observe_closely(state, candidate)
            if seen.log_odds >= needed and not is_distractor(state, seen):
                accept_find(state, seen)
                return
            break
    restore(&state.model, SPARE_SLOT)


cdef inline void _survey_or_recheck(State* state) noexcept nogil:
    state.since_survey = 0
    state.surveys += 1
    if is_detected(state):
        _survey(state)
    elif state.latest.log_odds < for_this_target(state, state.parameters.recheck_below):
        _recheck(state, state.surveys % 2)
    elif _has_changed(state) and state.surveys % 3 == 0:
        _recheck(state, True)
    else:
        _survey(state)


cdef inline void watch_surroundings(State* state) noexcept nogil:
    """After the filter has followed the target. A frame that has already cost much puts this off."""
    cdef const Parameters* parameters = state.parameters
    if state.phase != TRACKING or (state.verifications > 1 and state.since_survey < 2 * parameters.survey_every):
        return
    follow_distractors(&state.model, &state.distractors, False)
    cdef bint is_alone = (
        state.surveys >= <unsigned int>parameters.first_surveys
        and not state.distractors.count
        and state.latest.log_odds >= parameters.recheck_below
        and state.quality >= parameters.alone_from_quality
    )
    if state.since_survey >= (parameters.survey_alone_every if is_alone else parameters.survey_every):
        _survey_or_recheck(state)
