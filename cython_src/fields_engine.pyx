"""The default method: a discriminative linear filter, trained online, and a small network that verifies its box.

The filter finds the target from frame to frame, and a template measures its size. Several times a second the
verifier compares the box with the keyframes, and corrects it. fields/state.pxd names the states.
"""

from libc.stdint cimport int16_t, uint8_t

from common.block cimport NODE, Span
from common.box cimport CentreBox
from common.fixed cimport random_below
from common.likelihood cimport as_curves, logistic
from common.motion cimport AGREES, NO_DETECTION, SECOND
from common.tables cimport table_data
from fields.antialiasing cimport reserve_aliasing_test
from fields.detection cimport confirm_track, find_detected
from fields.distractors cimport advance_distractors
from fields.features cimport Gains
from fields.flow_following cimport check_flow, follow_by_flow
from fields.following cimport follow, update_model
from fields.geometry cimport Axis
from fields.lighting cimport adapt_lighting, measure_lighting
from fields.model cimport learn_known_box, reserve_model
from fields.optical_flow cimport NO_MATCH, Flow, Shift, keep_patch, refined_shift, reserve_flow
from fields.parameters cimport Parameters, as_parameters
from fields.prediction cimport predicted_box
from fields.recovery cimport confirm, lose, search_frame, search_last_place
from fields.redetection cimport learn_signature
from fields.response cimport expect_within
from fields.search cimport Tables
from fields.snapshots cimport FIRST_SLOT, write_snapshot
from fields.state cimport (
    CONFIRMING, LONGEST_WAIT, SEARCHING, Deferred, State, choose_sampling, is_lost, keep_keyframe, set_compensation,
    with_offset,
)
from fields.survey cimport watch_surroundings
from fields.verifier cimport reserve_verifier

include "common/engine.pxi"

cdef enum:
    LEAST_CONFIDENCE = UNIT // 20  # Any less is reported as none.
    SMOOTHING_BAND = 6  # times the other methods': optical flow carries the small moves, so the filter's may be slow


cdef class Fields(Engine):
    cdef tuple arrays  # owns what `tables` borrows
    cdef Parameters parameters
    cdef Tables tables
    cdef int component_count
    cdef State state
    cdef Flow flow
    cdef Shift shift  # the target's, in this frame

    def __init__(self, int components, uint64_t seed, parameters, gradients, tones, colours, gains, curves, weights):
        self.parameters = as_parameters(parameters)
        self.tracked_percent = self.parameters.tracked_share
        self.stage_names = (
            "window", "colour", "histogram", "features", "search", "template", "corners", "weights", "verifier"
        )
        self.component_count, self.state.model.random_state = components, seed
        self.arrays = (gradients, tones, colours, gains, curves, weights)
        self.tables = Tables(
            <const uint8_t*>table_data(gradients), <const uint8_t*>table_data(tones),
            <const uint8_t*>table_data(colours), <const Gains*>table_data(gains), as_curves(curves),
            <const int16_t*>table_data(weights),
        )

    def blocks(self):
        """Each component's (x, y, width, height), as shares of the box."""
        cdef Axis across = self.state.model.search.geometry.x, down = self.state.model.search.geometry.y
        return [
            (x, y, width, height)
            for index in range(self.component_count)
            for x, width in [_share_of_box(self.state.model.ensemble.components[index].block.x, across)]
            for y, height in [_share_of_box(self.state.model.ensemble.components[index].block.y, down)]
        ]

    cdef CentreBox track_box(self) noexcept nogil:
        return CentreBox(self.track.x, self.track.y, self.track.width, self.track.height)

    cdef int prepare(self) except -1:
        cdef State* state = &self.state
        state.parameters, state.frame, state.keyframes = &self.parameters, &self.frame, &self.keyframes
        state.verifier = reserve_verifier(&self.arena, self.tables.weights, self.parameters.mirrored)
        reserve_flow(&self.arena, &self.flow)
        reserve_aliasing_test(&self.arena, &state.aliasing_test)
        return reserve_model(
            &self.arena, &state.model, &self.parameters, &self.tables, &self.frame, &state.lighting.compensation,
            &self.watch, self.component_count, self.track_box(),
        )

    cdef void initialise(self) noexcept nogil:
        cdef State* state = &self.state
        cdef int slot = self.keyframes.count
        state.distractors.target.box = state.box = self.track_box()
        measure_lighting(&self.parameters, &state.lighting, &self.frame, state.box)
        if slot == 0:
            state.lighting.target_is_grey = state.lighting.frame_is_grey
        set_compensation(state, False)
        adapt_lighting(&state.lighting, 0)
        choose_sampling(state, state.box)
        keep_patch(&self.flow, &self.frame.planes[0], state.box)
        self.flow.mismatch = NO_MATCH
        learn_known_box(&state.model, state.box, slot == 0)
        learn_signature(&state.model, state.box)
        keep_keyframe(state, state.box, slot)
        if slot == 0:
            write_snapshot(&state.model.snapshots, FIRST_SLOT)
        state.mean_log_odds, state.mean_similarity = self.parameters.typical_log_odds, self.parameters.changed_below
        state.evidence, state.compensating, state.since_verified = self.parameters.verify_below, True, LONGEST_WAIT
        state.since_detection = LONGEST_WAIT

    cdef bint take_detection(self) noexcept nogil:
        """`update` judges it, once it has measured the light."""
        return False

    cdef void update(self, int64_t interval) noexcept nogil:
        cdef State* state = &self.state
        if self.track.lost and not is_lost(state):  # a saved target, which could be anywhere and in any light
            state.box = self.track_box()
            lose(state)
            state.since_lost, state.doubt, state.lighting.reference.y = LONGEST_WAIT, UNIT, 0
            state.distractors.background = self.parameters.certain_from
        self.forget_deferred()
        self.pass_time(interval)
        cdef CentreBox before = state.box
        state.by_flow = self.detection.verdict <= AGREES and follow_by_flow(state, &self.flow, &self.track, interval)
        if not state.by_flow:
            self.run_filter(&before, interval)
        if self.detection.verdict == AGREES and (state.by_flow or state.by_filter) and not is_lost(state):
            confirm_track(state)
        self.shift = Shift(state.box.x - before.x, state.box.y - before.y)
        cdef CentreBox box = with_offset(state, state.box)
        self.track.x, self.track.y, self.track.width, self.track.height = box.x, box.y, box.width, box.height
        self.track.lost = is_lost(state)
        cdef int log_odds = state.evidence * self.parameters.confidence_gain // UNIT + self.parameters.confidence_bias
        cdef int probability = logistic(self.tables.curves, 16 * log_odds) >> 4
        self.track.confidence = probability if probability >= LEAST_CONFIDENCE else 0

    cdef void run_filter(self, CentreBox* before, int64_t interval) noexcept nogil:
        """A jump to a detection is no move, so it sets where the box was `before` too."""
        cdef State* state = &self.state
        cdef bint colour_switched = self.prepare_search()
        if self.detection.verdict != NO_DETECTION and find_detected(state, self.detection):
            before[0] = state.box
            self.flow.has_previous = False
        elif state.phase == SEARCHING:
            search_last_place(state, interval)
        elif state.phase == CONFIRMING:
            confirm(state)
        else:
            follow(
                state, predicted_box(&self.parameters, &state.predictor, state.box, &self.track, interval),
                colour_switched,
            )
        state.since_filtered = state.since_moved = 0

    cdef bint prepare_search(self) noexcept nogil:
        """Measure the light, and return whether the picture has just turned grey, or back."""
        cdef State* state = &self.state
        cdef int percent = self.parameters.position_spread + (
            min(state.since_lost, SECOND) * self.parameters.position_spread_growth // SECOND
        )
        expect_within(
            &state.model.search.response, self.tables.curves, state.model.search.geometry.side * 128 * percent // 100
        )
        measure_lighting(&self.parameters, &state.lighting, &self.frame, self.track_box())
        if state.phase == SEARCHING:  # The scene may have changed, and not the light. Try both.
            state.compensating = random_below(&state.model.random_state, 2)
        return set_compensation(state, state.compensating)

    cdef void after_report(self) noexcept nogil:
        cdef State* state = &self.state
        if state.deferred.searches:
            search_frame(state)
        elif state.by_flow and state.since_filtered >= self.parameters.filter_every:
            check_flow(state, &self.flow, self.prepare_search())
        update_model(state)
        if self.flow.is_due:
            keep_patch(&self.flow, &self.frame.planes[0], with_offset(state, state.box))
        cdef CentreBox before = state.box
        if state.by_filter:
            watch_surroundings(state)
            self.flow.has_previous &= state.box.x == before.x and state.box.y == before.y
        self.forget_deferred()

    cdef void forget_deferred(self) noexcept nogil:
        memset(&self.state.deferred, 0, sizeof(Deferred))
        self.state.by_flow = self.state.by_filter = self.flow.is_due = False

    cdef void pass_time(self, int64_t interval) noexcept nogil:
        cdef State* state = &self.state
        cdef const Parameters* parameters = &self.parameters
        state.verifications = 0
        state.since_filtered += interval
        state.since_verified = min(state.since_verified + interval, LONGEST_WAIT)
        state.since_keyframe = min(state.since_keyframe + interval, LONGEST_WAIT)
        state.since_survey = min(state.since_survey + interval, LONGEST_WAIT)
        state.since_moved = min(state.since_moved + interval, LONGEST_WAIT)
        state.since_phase = min(state.since_phase + interval, LONGEST_WAIT)
        state.since_detection = min(state.since_detection + interval, LONGEST_WAIT)
        state.since_lost = min(state.since_lost + interval, LONGEST_WAIT) if is_lost(state) else 0
        advance_distractors(parameters, &state.distractors, interval)
        state.distractors.background = max(
            state.distractors.background - parameters.background_decay * interval // SECOND,
            parameters.anywhere_from - parameters.background_margin,
        )

    cdef void finish(self, const Track* before, int64_t interval) noexcept nogil:
        """The velocity and the reported centre take their fine detail from optical flow."""
        cdef State* state = &self.state
        cdef CentreBox box = with_offset(state, state.box)
        cdef Track start = before[0]
        cdef Shift shift = self.shift
        state.box.x, state.box.y = state.box.x + self.track.x - box.x, state.box.y + self.track.y - box.y
        if self.track.lost or before.lost:
            self.flow.has_previous = False
        elif not state.by_flow:
            shift = refined_shift(&self.flow, &self.frame.planes[0], self.track_box(), shift)
        start.x, start.y = self.track.x - shift.x, self.track.y - shift.y
        update_velocity(&self.track, &start, interval)
        self.reported_x = smoothed(self.reported_x + shift.x, self.track.x, SMOOTHING_BAND * self.track.width)
        self.reported_y = smoothed(self.reported_y + shift.y, self.track.y, SMOOTHING_BAND * self.track.height)


cdef tuple _share_of_box(Span span, Axis axis):
    cdef double box = axis.target_tiles * NODE
    return (span.start - NODE) / box, 2 * (span.middle - span.start) / box
