"""Online MILBoost and its weighted forms: search, weigh the bag, train the pool, choose from it.

Equation numbers here and in boosted/ are those of Dou, Qin and Tu, whose section 2.1 restates MILBoost.
docs/papers.md lists the main departures from the sources.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from boosted.bag_models cimport *
from boosted.boosting cimport Rule, boost
from boosted.field_weights cimport Field, add_field_costs, build_field, learn_field, reserve_field
from boosted.gaussian cimport Spread
from boosted.haar cimport sum_window
from boosted.haar_classifier cimport *
from common.fixed cimport PIXEL, UNIT, clamp, coord, square_root
from common.likelihood cimport ONE, Curves, as_curves
from common.sampling cimport Offset
from common.stopwatch cimport lap
from common.tables cimport table_data
from common.window cimport Placement, Window, resample

include "common/engine.pxi"

cdef enum:
    PATCH_SIDE = 34  # of a square target, in window pixels
    SHORTEST_PATCH = 8
    LONGEST_PATCH = 64
    FINEST_STEP = PIXEL * 3 // 5  # so that a small target is still searched for some pixels around
    LEARNING_RATE = UNIT // 20  # the sources' 15% drifts more
    TEMPLATE_RATE = 32768 // 100  # the field's template moves so far toward the patch of most weight
    LOST_BELOW = UNIT // 8
    LEARN_FROM = UNIT * 3 // 8  # the confidence needed to learn, and to end a loss

cdef enum Weighting:
    EQUAL, DISTANCE, DISTANCE_AND_FIELD

cdef enum Stage:
    WINDOW, INTEGRAL, SEARCH, WEIGHTS, LEARNERS, SELECTION


cdef class BoostedEngine(Engine):
    cdef Weighting weighting
    cdef Rule rule
    cdef int pool
    cdef tuple tables  # keeps the pointers into them valid
    cdef const Curves* curves
    cdef const int16_t* layer_table

    cdef Placement place  # moves by whole window pixels only, so that rounding cannot add up to drift
    cdef Classifier classifier
    cdef Samples samples
    cdef Instances instances
    cdef Field field
    cdef int32_t position_costs[POSITIVES]
    cdef int32_t target_score, move_cost

    def __init__(self, recipe, int components, uint64_t seed, curves, spreads, layers):
        self.weighting, self.rule.bag, self.rule.probability, self.rule.selection, self.pool = recipe
        self.classifier.chosen_count = components
        self.random_state = seed
        self.tables = curves, spreads, layers
        self.curves = as_curves(curves)
        self.classifier.spreads = <const Spread*>table_data(spreads)
        self.layer_table = <const int16_t*>table_data(layers)
        self.stage_names = ("window", "integral", "search", "bag weights", "weak learners", "selection")

    cdef int prepare(self) except -1:
        cdef coord side = square_root(self.track.width) * square_root(self.track.height)
        cdef coord step = max(side // PATCH_SIDE, <coord>FINEST_STEP)
        cdef int width = clamp((self.track.width + step // 2) // step, SHORTEST_PATCH, LONGEST_PATCH)
        cdef int height = clamp((self.track.height + step // 2) // step, SHORTEST_PATCH, LONGEST_PATCH)
        self.place.step_x, self.place.step_y = self.track.width // width, self.track.height // height
        self.centre_window()
        reserve_classifier(&self.arena, &self.classifier, width, height, self.pool, &self.random_state)
        if self.weighting != EQUAL:
            distance_costs(self.position_costs)
        if self.weighting == DISTANCE_AND_FIELD:
            reserve_field(&self.arena, &self.field, width, height, self.layer_table)
        return 0

    cdef void centre_window(self) noexcept nogil:
        self.place.left = self.track.x - self.track.width // 2 - MIDDLE * self.place.step_x
        self.place.top = self.track.y - self.track.height // 2 - MIDDLE * self.place.step_y

    cdef bint take_detection(self) noexcept nogil:
        if not Engine.take_detection(self):
            return False
        self.centre_window()
        return True

    cdef void initialise(self) noexcept nogil:
        self.read_window()
        self.learn(Offset(MIDDLE, MIDDLE), True)

    cdef void update(self, int64_t interval) noexcept nogil:
        self.read_window()
        cdef Match match = search_window(&self.classifier, self.move_cost)
        lap(&self.watch, SEARCH)
        # A window that scores high all over, as a covered lens may, shows no target.
        cdef int64_t margin = match.peak.score - max(match.level, 0)
        self.track.confidence = clamp(margin * UNIT // self.target_score, 0, UNIT)
        self.track.lost = self.track.confidence < (LEARN_FROM if self.track.lost else LOST_BELOW)
        if self.track.lost:
            return
        self.track.x = self.place.left + (match.peak.x * self.place.step_x >> 8) + self.track.width // 2
        self.track.y = self.place.top + (match.peak.y * self.place.step_y >> 8) + self.track.height // 2
        self.place.left += (match.peak.column - MIDDLE) * self.place.step_x
        self.place.top += (match.peak.row - MIDDLE) * self.place.step_y
        if self.track.confidence >= LEARN_FROM:
            self.learn(Offset(match.peak.column, match.peak.row), False)

    cdef void read_window(self) noexcept nogil:
        resample(&self.frame.planes[0], &self.place, &self.classifier.window)
        lap(&self.watch, WINDOW)
        sum_window(&self.classifier.window, &self.classifier.dense, &self.classifier.coarse)
        lap(&self.watch, INTEGRAL)

    cdef void learn(self, Offset target, bint first) noexcept nogil:
        cdef Classifier* model = &self.classifier
        self.weigh_bag(target, first)
        draw_samples(&self.samples, target, self.instances.weights, &self.random_state)
        self.instances.count = POSITIVES + self.samples.negatives
        lap(&self.watch, WEIGHTS)
        train_pool(model, &self.samples, UNIT if first else LEARNING_RATE)
        lap(&self.watch, LEARNERS)
        boost(&model.candidates, &self.instances, self.rule, self.curves, model.chosen_count, model.chosen)
        self.target_score = max(largest(self.instances.scores, POSITIVES), <int32_t>ONE)
        # A move to the edge of the window costs half the margin that the target has over the background.
        self.move_cost = max(self.target_score - class_means(&self.instances).background, 0) // 128
        lap(&self.watch, SELECTION)

    cdef void weigh_bag(self, Offset target, bint first) noexcept nogil:
        cdef int32_t costs[POSITIVES]
        cdef const Window* window = &self.classifier.window
        cdef int corner = (target.y - BAG_REACH) * window.stride + target.x - BAG_REACH
        costs = self.position_costs
        if self.weighting == DISTANCE_AND_FIELD:
            build_field(&self.field, window.pixels + corner, window.stride)
            if not first:
                add_field_costs(&self.field, costs)
        cdef int best = weigh_positives(&self.instances, costs, self.curves)
        if self.weighting == DISTANCE_AND_FIELD:
            learn_field(&self.field, best, 32767 if first else TEMPLATE_RATE)
