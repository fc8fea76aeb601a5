"""The default method: it decides where to look, what to believe and when to learn."""

from libc.stdint cimport int16_t, uint8_t

from block cimport NODE, Span
from fields.confidence cimport Cues, Habit, certainty, first_habit, note_cues
from fields.descent cimport Lesson, Teacher, rehearse, remember, reserve_teacher, step_weights
from fields.ensemble cimport Ensemble, reserve_ensemble, step_corners
from fields.features cimport Gains
from fields.layout cimport Axis, Point, centre_node, middle_position, plan_layout
from fields.palette cimport learn_palette
from fields.sight cimport (
    CORNERS, PALETTE, TEMPLATE, WEIGHTS, Sight, Tables, look, place_of_hit, read_features, read_histogram, reserve_sight
)
from fields.sweep cimport SURVEY_TILES, Place, Sweep, likeliest_place, next_place, restart_sweep
from fields.template cimport Misfit, adopt_field, learn_field, measure_misfit, see_field, see_slopes
from fixed cimport clamp, random_below
from frame cimport GREY, Plane
from likelihood cimport as_curves
from motion cimport SECOND
from stopwatch cimport lap

include "engine.pxi"

cdef enum:
    # One certainty serves several decisions, each with its own threshold. All in Q12.
    MOVE_FROM = 50
    LOOK_AROUND_BELOW = 1460
    LOST_BELOW = 1870  # on two frames running
    LOST_AT_ONCE_BELOW = 0
    NEARBY_FROM = 1670  # to accept a hit close to where, and when, the target was last seen
    RETURNED_FROM = 2260  # the same place, long after
    ELSEWHERE_FROM = 2700
    REMEMBER_FROM = 3480
    RETURN_FRAMES = 21  # over which NEARBY_FROM rises to RETURNED_FROM

    FRESH_STEP = 1200  # Q12
    REHEARSALS = 2
    FIRST_REHEARSALS = 15
    FRAMES_PER_LESSON = 6
    NEARBY_LOOKS = 3

    MOMENTUM = 2000  # the share of its velocity that the target is expected to keep, in Q12
    SHIFT_SHARE = 1230  # of the template's correction that is applied, in Q12
    SCALE_SHARE = 2710
    ASPECT_SHARE = 680
    LARGEST_STRETCH = 1430  # Q16
    ASPECT_SPRING = 200  # Q12
    ASPECT_DRIFT = 20  # Q12

cdef enum:
    SMALLEST_TRACK = 4 * PIXEL
    LONGEST_PREDICTION = SECOND // 4


cdef class Fields(Engine):
    cdef tuple arrays  # owns what `tables` borrows
    cdef Tables tables
    cdef int component_count
    cdef Sight sight
    cdef Ensemble ensemble
    cdef Teacher teacher
    cdef Habit habit
    cdef Sweep sweep
    cdef int64_t usual_aspect  # width over height, in Q16
    cdef int weak_frames, frames_since_lesson

    def __init__(
        self, int components, uint64_t seed, const uint8_t[:, ::1] gradients, const uint8_t[:, ::1] tones,
        const uint8_t[:, ::1] colours, const int16_t[:, ::1] gains, curves,
    ):
        self.stage_names = ("window", "palette", "histogram", "features", "search", "template", "corners", "weights")
        self.component_count, self.random_state = components, seed
        self.arrays = (gradients, tones, colours, gains, curves)
        self.tables = Tables(&gradients[0, 0], &tones[0, 0], &colours[0, 0], <const Gains*>&gains[0, 0], as_curves(curves))

    def blocks(self):
        """Each component's (x, y, width, height), as shares of the box."""
        return [
            (x, y, width, height)
            for index in range(self.ensemble.count)
            for x, width in [_share_of_box(self.ensemble.components[index].block.x, self.sight.layout.x)]
            for y, height in [_share_of_box(self.ensemble.components[index].block.y, self.sight.layout.y)]
        ]

    cdef int prepare(self) except -1:
        self.sight.frame, self.sight.watch = &self.frame, &self.watch
        self.sight.layout = plan_layout(self.component_count, self.track.width, self.track.height)
        reserve_sight(&self.arena, &self.sight, &self.tables, self.frame.layout != GREY)
        reserve_ensemble(&self.arena, &self.ensemble, &self.sight.layout, self.component_count, &self.random_state)
        reserve_teacher(&self.arena, &self.teacher, &self.sight.layout, self.tables.curves)
        self.usual_aspect = (self.track.width << 16) // self.track.height
        self.habit = first_habit()
        return 0

    cdef void begin(self) noexcept nogil:
        """Learn from a box that is known to be right: the first frame's, or one of a saved target's."""
        cdef Sight* sight = &self.sight
        cdef Point middle = middle_position(&sight.layout), centre = centre_node(&sight.layout, middle)
        cdef bint first = self.teacher.lesson_count == 0
        cdef Place place = self.place()
        cdef Misfit[2] none = [Misfit(0, 0), Misfit(0, 0)]
        cdef int turn
        read_histogram(sight, place)
        learn_palette(sight.palette, &sight.layout, &sight.window, centre, first)
        read_features(sight, place)
        remember(&self.teacher, Lesson(sight.features, middle), &self.random_state)
        see_field(&sight.template, &sight.histogram.integral, centre)
        see_slopes(&sight.template, &sight.histogram.integral)
        learn_field(&sight.template, none)
        if first:
            adopt_field(&sight.template)
            # The target will not always sit on a position, so show it between them too.
            for turn in range(2):
                sight.position = Point(middle.x + 256 * turn - 128, middle.y + 128 - 256 * turn)
                sight.place = place
                read_features(sight, place_of_hit(sight))
                remember(&self.teacher, Lesson(
                    sight.features, Point(2 * middle.x - sight.position.x, 2 * middle.y - sight.position.y)
                ), &self.random_state)
        for turn in range(FIRST_REHEARSALS):
            rehearse(&self.teacher, &self.ensemble, &sight.response, turn % self.teacher.lesson_count)

    cdef void follow(self, int64_t interval) noexcept nogil:
        cdef Track* track = &self.track
        cdef Place expected = self.place()
        cdef int64_t coasting = min(interval, LONGEST_PREDICTION) * MOMENTUM // UNIT
        expected.x += track.velocity_x * coasting // SECOND
        expected.y += track.velocity_y * coasting // SECOND
        cdef int sure = self.judge(expected, True)
        cdef Place found = place_of_hit(&self.sight)
        cdef Cues cues = self.sight.cues
        cdef int needed = NEARBY_FROM + (RETURNED_FROM - NEARBY_FROM) * self.weak_frames // RETURN_FRAMES
        cdef bint in_sight = sure >= (needed if track.lost else LOOK_AROUND_BELOW), searched = not in_sight
        cdef int elsewhere
        if searched:
            elsewhere = self.look_around(expected, found) if self.weak_frames < 2 else self.look_afar()
            if elsewhere:
                in_sight, sure, found, cues = True, elsewhere, place_of_hit(&self.sight), self.sight.cues

        track.confidence = clamp(sure, 0, UNIT)
        if track.lost:
            track.lost = not in_sight
        else:
            track.lost = sure < (LOST_BELOW if self.weak_frames else LOST_AT_ONCE_BELOW)
        if in_sight and not track.lost:
            self.weak_frames = 0
            restart_sweep(&self.sweep)
        else:
            self.weak_frames = min(self.weak_frames + 1, RETURN_FRAMES)
        if not track.lost:
            note_cues(&self.habit, cues)
            if in_sight:
                found = self.align(found)
                self.learn(sure, 0 if searched else REHEARSALS)
        if sure >= MOVE_FROM:
            track.x, track.y, track.width, track.height = found.x, found.y, found.width, found.height

    cdef Place place(self) noexcept nogil:
        return Place(self.track.x, self.track.y, self.track.width, self.track.height)

    cdef int judge(self, Place place, bint expected) noexcept nogil:
        look(&self.sight, &self.ensemble, place, expected)
        return certainty(&self.habit, self.sight.cues)

    cdef Point window_spacing(self) noexcept nogil:
        """In Q8 target widths and heights. Neighbours share two positions, so no peak falls on an edge of both."""
        cdef Axis x = self.sight.layout.x, y = self.sight.layout.y
        return Point(512 * (x.positions - 2) // x.target_tiles, 512 * (y.positions - 2) // y.target_tiles)

    cdef int look_around(self, Place expected, Place hint) noexcept nogil:
        """Search the windows that meet at the expected place, starting toward the hint. Return a find's certainty."""
        cdef Point spacing = self.window_spacing()
        cdef coord ahead_x = expected.width * spacing.x >> 9, ahead_y = expected.height * spacing.y >> 9
        cdef Place place = expected
        cdef int turn, sure
        if hint.x < self.track.x:
            ahead_x = -ahead_x
        if hint.y < self.track.y:
            ahead_y = -ahead_y
        for turn in range(NEARBY_LOOKS):
            place.x = expected.x + (-ahead_x if turn & 2 else ahead_x)
            place.y = expected.y + (-ahead_y if turn & 1 else ahead_y)
            sure = self.judge(place, False)
            if sure >= NEARBY_FROM:
                return sure
        return 0

    cdef int look_afar(self) noexcept nogil:
        """Search two more windows of the frame. Return a find's certainty."""
        cdef const Plane* plane = &self.frame.planes[0]
        cdef Place home = self.place(), survey = home
        cdef int sure = self.judge(next_place(&self.sweep, home, self.window_spacing(), plane), False)
        if sure < ELSEWHERE_FROM:
            survey.width = home.width * self.sight.layout.x.target_tiles // SURVEY_TILES
            survey.height = home.height * self.sight.layout.y.target_tiles // SURVEY_TILES
            survey.x = self.survey_centre(home.width, self.sight.layout.x.tiles, plane.width)
            survey.y = self.survey_centre(home.height, self.sight.layout.y.tiles, plane.height)
            read_histogram(&self.sight, survey)
            sure = self.judge(
                likeliest_place(&self.sweep, home, &self.sight.histogram.integral, survey.x, survey.y, plane), False
            )
        return sure if sure >= ELSEWHERE_FROM else 0

    cdef coord survey_centre(self, coord target, int tiles, int frame_side) noexcept nogil:
        """Random, so that surveys in turn cover a frame too large for one, and sample different pixels."""
        cdef coord side = <coord>frame_side * PIXEL, spare = max(side - target * (tiles - 4) // SURVEY_TILES, 0)
        cdef coord offset = (spare * 3 // 2 + target // SURVEY_TILES) * (random_below(&self.random_state, 257) - 128) >> 8
        return side // 2 + clamp(offset, -(spare + target) // 2, (spare + target) // 2)

    cdef Place align(self, Place found) noexcept nogil:
        """Correct the hit's position, size and aspect against the template, and learn the template."""
        cdef Sight* sight = &self.sight
        see_slopes(&sight.template, &sight.histogram.integral)
        cdef Misfit x = measure_misfit(&sight.template, 0), y = measure_misfit(&sight.template, 1)
        cdef int stretch_x = clamp(x.stretch, -LARGEST_STRETCH, LARGEST_STRETCH)
        cdef int stretch_y = clamp(y.stretch, -LARGEST_STRETCH, LARGEST_STRETCH)
        cdef int64_t aspect = (found.width << 16) // found.height
        cdef int excess = ((aspect - self.usual_aspect) << 16) // (aspect + self.usual_aspect)
        cdef int scale = (stretch_x + stretch_y) * SCALE_SHARE // (2 * UNIT)
        cdef int widening = (stretch_x - stretch_y) * ASPECT_SHARE // (2 * UNIT) - excess * ASPECT_SPRING // UNIT
        cdef Misfit[2] corrections = [
            Misfit(clamp(x.shift, -NODE // 2, NODE // 2) * SHIFT_SHARE // UNIT, scale + widening),
            Misfit(clamp(y.shift, -NODE // 2, NODE // 2) * SHIFT_SHARE // UNIT, scale - widening),
        ]
        self.usual_aspect += (aspect - self.usual_aspect) * ASPECT_DRIFT // UNIT
        learn_field(&sight.template, corrections)
        sight.position.x = clamp(sight.position.x + corrections[0].shift // 2, 0, 256 * (sight.layout.x.positions - 1))
        sight.position.y = clamp(sight.position.y + corrections[1].shift // 2, 0, 256 * (sight.layout.y.positions - 1))
        found = place_of_hit(sight)
        found.width = self.stretched(found.width, corrections[0].stretch, self.track.width, self.frame.planes[0].width)
        found.height = self.stretched(found.height, corrections[1].stretch, self.track.height, self.frame.planes[0].height)
        lap(&self.watch, TEMPLATE)
        return found

    cdef coord stretched(self, coord side, int stretch, coord before, int frame_side) noexcept nogil:
        """A box does not grow past the frame, though it may start so."""
        return clamp(side + (side * stretch >> 16), SMALLEST_TRACK, max(before, <coord>frame_side * PIXEL))

    cdef void learn(self, int sure, int rehearsals) noexcept nogil:
        cdef Sight* sight = &self.sight
        cdef Lesson lesson = Lesson(sight.features, sight.position)
        cdef int turn
        learn_palette(sight.palette, &sight.layout, &sight.window, centre_node(&sight.layout, sight.position), False)
        lap(&self.watch, PALETTE)
        step_corners(&self.ensemble, &sight.histogram.integral, sight.gains, sight.position)
        lap(&self.watch, CORNERS)
        step_weights(&self.teacher, &self.ensemble, lesson, &sight.response.filter, FRESH_STEP)
        self.frames_since_lesson = min(self.frames_since_lesson + 1, FRAMES_PER_LESSON)
        if self.frames_since_lesson == FRAMES_PER_LESSON and sure >= REMEMBER_FROM:
            self.frames_since_lesson = 0
            remember(&self.teacher, lesson, &self.random_state)
        for turn in range(rehearsals):
            rehearse(
                &self.teacher, &self.ensemble, &sight.response, random_below(&self.random_state, self.teacher.lesson_count)
            )
        lap(&self.watch, WEIGHTS)


cdef tuple _share_of_box(Span span, Axis axis):
    cdef double box = axis.target_tiles * NODE
    return (span.start - NODE) / box, 2 * (span.middle - span.start) / box
