"""The default method's decisions: where to look, what to believe and when to learn."""

from libc.stdint cimport int16_t, uint8_t

from common.block cimport NODE, Span
from fields.confidence cimport Cues, looks_strange, note_cues
from fields.features cimport Gains
from fields.history cimport note_good_frame
from fields.layout cimport Axis
from fields.model cimport Model, judge, learn, reserve_model, study
from fields.prediction cimport Predictor, expected_place, note_arrival
from fields.recovery cimport NEARBY_FROM, Recovery, end_recovery, look_afar, look_around, second_opinion
from fields.response cimport expect_within
from fields.sight cimport Tables, place_of_hit
from fields.sweep cimport Place, overlaps
from common.fixed cimport clamp
from common.likelihood cimport as_curves

include "common/engine.pxi"

cdef enum:
    # One certainty serves several decisions, each with its own threshold. All in Q12.
    MOVE_FROM = 400
    LEARN_FROM = 1250  # below it, the frame's time goes to looking around
    LOST_BELOW = 1870  # after a frame that was too weak to learn from
    LOST_AT_ONCE_BELOW = 150
    RETURNED_FROM = 2400  # NEARBY_FROM rises to this while the target is away
    ELSEWHERE_FROM = 2550
    WARINESS = 450  # added to those two as an absence grows long, since background gets ever more chances
    DOUBT_BELOW = 2700

    LOOKS = 3  # at most, in one frame; this bounds its time
    NEARBY_FRAMES = 2
    AWAY_FRAMES = 5
    RETURN_FRAMES = 21
    WARY_FROM_FRAMES = 30
    WARY_FRAMES = 60
    DOUBT_FRAMES = 60
    FRAMES_PER_OPINION = 5

    LEEWAY_PERCENT = 90  # how far the target may well be from where it is expected, against its side
    LEEWAY_GROWTH_PERCENT = 10  # with each weak frame


cdef class Fields(Engine):
    cdef tuple arrays  # owns what `tables` borrows
    cdef Tables tables
    cdef int component_count
    cdef Model model
    cdef Predictor predictor
    cdef Recovery recovery
    cdef int weak_frames  # in a row, too weak to learn from
    cdef int doubtful_frames  # still to go
    cdef int opinion_turn
    cdef bint stays_away
    cdef Place last_sure_place

    def __init__(
        self, int components, uint64_t seed, const uint8_t[:, ::1] gradients, const uint8_t[:, ::1] tones,
        const uint8_t[:, ::1] colours, const int16_t[:, ::1] gains, curves,
    ):
        self.stage_names = ("window", "palette", "histogram", "features", "search", "template", "corners", "weights")
        self.component_count, self.model.random_state = components, seed
        self.arrays = (gradients, tones, colours, gains, curves)
        self.tables = Tables(
            &gradients[0, 0], &tones[0, 0], &colours[0, 0], <const Gains*>&gains[0, 0], as_curves(curves)
        )

    def blocks(self):
        """Each component's (x, y, width, height), as shares of the box."""
        return [
            (x, y, width, height)
            for index in range(self.component_count)
            for x, width in [_share_of_box(self.model.ensemble.components[index].block.x, self.model.sight.layout.x)]
            for y, height in [_share_of_box(self.model.ensemble.components[index].block.y, self.model.sight.layout.y)]
        ]

    cdef int prepare(self) except -1:
        return reserve_model(
            &self.arena, &self.model, &self.tables, &self.frame, &self.watch, self.component_count, self.place()
        )

    cdef void begin(self) noexcept nogil:
        self.last_sure_place = self.place()
        study(&self.model, self.last_sure_place)

    cdef void follow(self, int64_t interval) noexcept nogil:
        cdef Model* model = &self.model
        cdef Track* track = &self.track
        if track.lost and not self.weak_frames:  # a saved target, which could be anywhere
            self.weak_frames = WARY_FROM_FRAMES + WARY_FRAMES // 2
        cdef Place expected = expected_place(&self.predictor, track, interval), found = expected
        cdef int looks = LOOKS - self.ask_earlier_model(&expected), sure = track.confidence, elsewhere = 0
        cdef bint in_sight = False
        # Once the target has been away a while, every second frame spends all its looks elsewhere.
        self.stays_away = track.lost and self.weak_frames > AWAY_FRAMES and not self.stays_away
        if not self.stays_away:
            expect_within(&model.sight.response, self.tables.curves, self.leeway())
            sure, looks = judge(model, expected, True), looks - 1
            found, in_sight = place_of_hit(&model.sight), sure >= self.needed_certainty()
        cdef Cues cues = model.sight.cues
        if not in_sight and self.weak_frames < NEARBY_FRAMES:
            elsewhere = look_around(model, expected, found.x < track.x, found.y < track.y, looks)
        elif not in_sight:
            elsewhere = look_afar(model, &self.recovery, self.place(), looks, ELSEWHERE_FROM + self.wariness())
        if elsewhere:
            in_sight, sure, found, cues = True, elsewhere, place_of_hit(&model.sight), model.sight.cues

        if in_sight and not track.lost:
            note_arrival(&self.predictor, track, found)
        self.settle_state(sure, in_sight)
        self.settle_doubt(sure, cues)
        if not track.lost:
            note_cues(&model.habit, cues)
            if in_sight:
                found = learn(model)
        if sure >= MOVE_FROM:
            track.x, track.y, track.width, track.height = found.x, found.y, found.width, found.height

    cdef Place place(self) noexcept nogil:
        return Place(self.track.x, self.track.y, self.track.width, self.track.height)

    cdef int ask_earlier_model(self, Place* expected) noexcept nogil:
        """Doubt may mean that an occluder was learned and is being followed. Return the looks taken.

        The earlier model looks in turn here and where the doubt began, until it sees the target.
        """
        if self.weak_frames or not self.doubtful_frames:
            return 0
        self.doubtful_frames -= 1
        self.opinion_turn = (self.opinion_turn + 1) % (2 * FRAMES_PER_OPINION)
        if self.opinion_turn % FRAMES_PER_OPINION:
            return 0
        cdef Place hit
        if second_opinion(&self.model, expected[0] if self.opinion_turn else self.last_sure_place, expected[0]):
            self.doubtful_frames = 0
            hit = place_of_hit(&self.model.sight)
            if not overlaps(expected[0], hit.x, hit.y):
                expected[0] = hit
        return 1

    cdef int leeway(self) noexcept nogil:
        """In Q8 positions."""
        cdef int percent = LEEWAY_PERCENT + min(self.weak_frames, RETURN_FRAMES) * LEEWAY_GROWTH_PERCENT
        return self.model.sight.layout.side * 128 * percent // 100

    cdef int needed_certainty(self) noexcept nogil:
        if not self.track.lost:
            return LEARN_FROM
        cdef int rise = (RETURNED_FROM - NEARBY_FROM) * min(self.weak_frames, RETURN_FRAMES) // RETURN_FRAMES
        return NEARBY_FROM + rise + self.wariness()

    cdef int wariness(self) noexcept nogil:
        return WARINESS * max(self.weak_frames - WARY_FROM_FRAMES, 0) // WARY_FRAMES

    cdef void settle_state(self, int sure, bint in_sight) noexcept nogil:
        cdef Track* track = &self.track
        track.confidence = clamp(sure, 0, UNIT)
        if track.lost:
            track.lost = not in_sight
        else:
            track.lost = sure < (LOST_BELOW if self.weak_frames else LOST_AT_ONCE_BELOW)
        if in_sight and not track.lost:
            self.weak_frames = 0
            end_recovery(&self.recovery)
        else:
            self.weak_frames = min(self.weak_frames + 1, WARY_FROM_FRAMES + WARY_FRAMES)

    cdef void settle_doubt(self, int sure, Cues cues) noexcept nogil:
        if sure < DOUBT_BELOW or looks_strange(&self.model.habit, cues):
            self.doubtful_frames = DOUBT_FRAMES
        elif not self.doubtful_frames:
            note_good_frame(&self.model.history)
            self.last_sure_place = self.place()


cdef tuple _share_of_box(Span span, Axis axis):
    cdef double box = axis.target_tiles * NODE
    return (span.start - NODE) / box, 2 * (span.middle - span.start) / box
