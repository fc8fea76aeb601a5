"""The default method: a discriminative linear filter over gradient and colour features, trained online.

The filter's response gives the target's position. A template measures its size and verifies the match. This file
decides where to search, when the target is lost, and when to learn.
"""

from libc.stdint cimport uint8_t

from common.block cimport NODE, Span
from common.fixed cimport clamp
from common.likelihood cimport as_curves
from common.tables cimport table_data
from fields.confidence cimport MatchScores, is_unfamiliar, update_baseline
from fields.features cimport Gains
from fields.geometry cimport Axis
from fields.model cimport Model, initialise, learn, reserve_model, score_at
from fields.parameters cimport Parameters
from fields.prediction cimport Predictor, predicted_box, update_predictor
from fields.redetection cimport Redetection, check_snapshot, reset_redetection, search_frame, search_nearby
from fields.response cimport expect_within
from fields.search cimport Tables, match_box
from fields.search_order cimport CentreBox, overlaps
from fields.snapshots cimport note_good_frame

include "common/engine.pxi"


cdef class Fields(Engine):
    cdef tuple arrays  # owns what `tables` borrows
    cdef Parameters parameters
    cdef Tables tables
    cdef int component_count
    cdef Model model
    cdef Predictor predictor
    cdef Redetection redetection
    cdef int weak_frames  # in a row, too weak to learn from
    cdef int doubtful_frames  # still to go
    cdef int check_turn
    cdef bint skips_last_box
    cdef CentreBox last_confident_box

    def __init__(self, int components, uint64_t seed, Parameters parameters, gradients, tones, colours, gains, curves):
        self.parameters = parameters
        self.stage_names = ("window", "colour", "histogram", "features", "search", "template", "corners", "weights")
        self.component_count, self.model.random_state = components, seed
        self.arrays = (gradients, tones, colours, gains, curves)
        self.tables = Tables(
            <const uint8_t*>table_data(gradients), <const uint8_t*>table_data(tones),
            <const uint8_t*>table_data(colours), <const Gains*>table_data(gains), as_curves(curves),
        )

    def blocks(self):
        """Each component's (x, y, width, height), as shares of the box."""
        cdef Axis across = self.model.search.geometry.x, down = self.model.search.geometry.y
        return [
            (x, y, width, height)
            for index in range(self.component_count)
            for x, width in [_share_of_box(self.model.ensemble.components[index].block.x, across)]
            for y, height in [_share_of_box(self.model.ensemble.components[index].block.y, down)]
        ]

    cdef int prepare(self) except -1:
        return reserve_model(
            &self.arena, &self.model, &self.parameters, &self.tables, &self.frame, &self.watch,
            self.component_count, self.box(),
        )

    cdef void initialise(self) noexcept nogil:
        self.last_confident_box = self.box()
        initialise(&self.model, self.last_confident_box)

    cdef void update(self, int64_t interval) noexcept nogil:
        cdef Model* model = &self.model
        cdef Track* track = &self.track
        if track.lost and not self.weak_frames:  # a saved target, which could be anywhere
            self.weak_frames = self.parameters.rise_after_frames + self.parameters.rise_frames // 2
        cdef CentreBox expected = predicted_box(&self.parameters, &self.predictor, track, interval), found = expected
        cdef int windows = self.parameters.windows_per_frame - self.try_snapshot(&expected)
        cdef int confidence = track.confidence, elsewhere = 0
        cdef bint matched = False
        # Once the target has been away a while, every second frame spends all its windows elsewhere.
        self.skips_last_box = track.lost and self.weak_frames > self.parameters.away_frames and not self.skips_last_box
        if not self.skips_last_box:
            expect_within(&model.search.response, self.tables.curves, self.position_spread())
            confidence, windows = score_at(model, expected, True), windows - 1
            found, matched = match_box(&model.search), confidence >= self.needed_confidence()
        cdef MatchScores scores = model.search.scores
        if not matched and self.weak_frames < self.parameters.nearby_frames:
            elsewhere = search_nearby(model, expected, found.x < track.x, found.y < track.y, windows)
        elif not matched:
            elsewhere = search_frame(
                model, &self.redetection, self.box(), windows, self.parameters.elsewhere_from + self.threshold_rise()
            )
        if elsewhere:
            matched, confidence, found, scores = True, elsewhere, match_box(&model.search), model.search.scores

        if matched and not track.lost:
            update_predictor(&self.parameters, &self.predictor, track, found)
        self.update_state(confidence, matched)
        self.update_doubt(confidence, scores)
        if not track.lost:
            update_baseline(&self.parameters, &model.baseline, scores)
            if matched:
                found = learn(model)
        if confidence >= self.parameters.move_from:
            track.x, track.y, track.width, track.height = found.x, found.y, found.width, found.height

    cdef CentreBox box(self) noexcept nogil:
        return CentreBox(self.track.x, self.track.y, self.track.width, self.track.height)

    cdef int try_snapshot(self, CentreBox* expected) noexcept nogil:
        """Doubt may mean that an occluder was learned and is being followed. Return the windows taken.

        The earlier model searches in turn here and where the doubt began, until it sees the target.
        """
        if self.weak_frames or not self.doubtful_frames:
            return 0
        self.doubtful_frames -= 1
        self.check_turn = (self.check_turn + 1) % (2 * self.parameters.frames_per_snapshot_check)
        if self.check_turn % self.parameters.frames_per_snapshot_check:
            return 0
        cdef CentreBox match
        if check_snapshot(&self.model, expected[0] if self.check_turn else self.last_confident_box, expected[0]):
            self.doubtful_frames = 0
            match = match_box(&self.model.search)
            if not overlaps(expected[0], match.x, match.y):
                expected[0] = match
        return 1

    cdef int position_spread(self) noexcept nogil:
        """In Q8 positions."""
        cdef int percent = self.parameters.position_spread + min(
            self.weak_frames, self.parameters.return_frames
        ) * self.parameters.position_spread_growth
        return self.model.search.geometry.side * 128 * percent // 100

    cdef int needed_confidence(self) noexcept nogil:
        if not self.track.lost:
            return self.parameters.learn_from
        cdef int rise = (
            self.parameters.returned_from - self.parameters.nearby_from
        ) * min(self.weak_frames, self.parameters.return_frames) // self.parameters.return_frames
        return self.parameters.nearby_from + rise + self.threshold_rise()

    cdef int threshold_rise(self) noexcept nogil:
        return self.parameters.threshold_rise * max(
            self.weak_frames - self.parameters.rise_after_frames, 0
        ) // self.parameters.rise_frames

    cdef void update_state(self, int confidence, bint matched) noexcept nogil:
        cdef Track* track = &self.track
        track.confidence = clamp(confidence, 0, UNIT)
        if track.lost:
            track.lost = not matched
        else:
            track.lost = confidence < (
                self.parameters.lost_below if self.weak_frames else self.parameters.lost_at_once_below
            )
        if matched and not track.lost:
            self.weak_frames = 0
            reset_redetection(&self.redetection)
        else:
            self.weak_frames = min(
                self.weak_frames + 1, self.parameters.rise_after_frames + self.parameters.rise_frames
            )

    cdef void update_doubt(self, int confidence, MatchScores scores) noexcept nogil:
        if confidence < self.parameters.doubt_below or is_unfamiliar(&self.parameters, &self.model.baseline, scores):
            self.doubtful_frames = self.parameters.doubt_frames
        elif not self.doubtful_frames:
            note_good_frame(&self.parameters, &self.model.snapshots)
            self.last_confident_box = self.box()


cdef tuple _share_of_box(Span span, Axis axis):
    cdef double box = axis.target_tiles * NODE
    return (span.start - NODE) / box, 2 * (span.middle - span.start) / box
