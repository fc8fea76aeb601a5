"""Python entry points to the stages of the boosted methods, so that tests can compare each with its numpy twin."""

from libc.stdint cimport int16_t, int32_t, uint64_t, uint8_t

from boosted.bag_models cimport *
from boosted.boosting cimport *
from boosted.field_weights cimport *
from boosted.gaussian cimport *
from boosted.haar cimport *
from boosted.haar_classifier cimport *
from common.likelihood cimport as_curves
from common.sampling cimport Offset
from common.vector cimport *

include "arrays.pxi"


cdef class Pool(Scratch):
    """A classifier that has learned `target` from one window, and uses the features `chosen`."""

    cdef Classifier classifier
    cdef Samples samples
    cdef readonly list features

    def __init__(self, pixels, int count, Offset target, weights, chosen, spreads, uint64_t seed):
        cdef uint64_t replay = seed
        cdef int width = pixels.shape[1] - LAST - BAG_REACH, height = pixels.shape[0] - LAST - BAG_REACH
        reserve_classifier(&self.arena, &self.classifier, width, height, count, &seed)
        self.features = [random_haar(&replay, width, height) for _ in range(count)]
        self.classifier.spreads = <const Spread*>address(spreads, "i2")
        self.classifier.chosen_count = len(chosen)
        for turn, feature in enumerate(chosen):
            self.classifier.chosen[turn] = feature
        self.show(pixels)
        draw_samples(&self.samples, target, <int32_t*>address(weights, "i4"), &seed)
        train_pool(&self.classifier, &self.samples, 4096)

    def show(self, pixels):
        fill_window(&self.arena, &self.classifier.window, pixels)
        sum_window(&self.classifier.window, &self.classifier.dense, &self.classifier.coarse)

    def values(self, int feature, bint coarse, int x, int y):
        cdef SummedImage* image = &self.classifier.coarse if coarse else &self.classifier.dense
        return _as_array(haar_values(&image.features[feature], image.nodes + node_offset(image, x, y)))

    def learner(self, int feature):
        return self.classifier.learners[feature]

    def negatives(self):
        slots = [self.samples.slots[index] for index in range(self.samples.negatives)]
        return [(FIRST + slot % LANES * COARSE_STEP, self.samples.rows[slot // LANES]) for slot in slots]

    def instance_scores(self):
        shape = POSITIVES + self.samples.negatives, self.classifier.candidates.count
        return copied(self.classifier.candidates.scores, "i2", shape)

    def search(self, int move_cost):
        return search_window(&self.classifier, move_cost)


cdef _as_array(lanes values):
    cdef int16_t stored[LANES]
    lanes_store(stored, values)
    return copied(stored, "i2", LANES)


def learned(Gaussian gaussian, values, weights, int rate, spreads):
    cdef Batch batch = weighted_batch(<int16_t*>address(weights, "i2"), len(weights))
    learn_gaussian(&gaussian, <int16_t*>address(values, "i2"), &batch, rate, <const Spread*>address(spreads, "i2"))
    return gaussian


def scores_of(WeakLearner learner, values):
    return _as_array(weak_scores(&learner, lanes_load(<int16_t*>address(values, "i2"))))


def softplus_of(values):
    return _as_array(lanes_softplus(lanes_load(<int16_t*>address(values, "i2"))))


def costs_of_distance():
    cdef int32_t costs[POSITIVES]
    distance_costs(costs)
    return copied(costs, "i4", POSITIVES)


cdef Instances _instances(costs, scores, curves) except *:
    cdef Instances instances
    instances.count = len(scores)
    memcpy(instances.scores, address(scores, "i4"), scores.nbytes)
    weigh_positives(&instances, <int32_t*>address(costs, "i4"), as_curves(curves))
    return instances


def log_odds_of(costs, scores, Probability probability, curves):
    cdef Instances instances = _instances(costs, scores, curves)
    cdef int32_t log_odds[MAX_INSTANCES]
    instance_log_odds(&instances, probability, log_odds)
    return copied(log_odds, "i4", instances.count)


def slopes_of(costs, log_odds, BagModel model, curves):
    cdef Instances instances = _instances(costs, log_odds, curves)
    cdef int16_t slopes[MAX_INSTANCES]
    likelihood_slopes(&instances, instances.scores, model, as_curves(curves), slopes)
    return copied(slopes, "i2", instances.count)


def likelihoods_with(weak, log_odds, curves):
    cdef Candidates candidates = Candidates(weak.shape[1], <int16_t*>address(weak, "i2"))
    cdef int16_t gains[MAX_POOL]
    greedy_gains(&candidates, <int32_t*>address(log_odds, "i4"), len(log_odds), as_curves(curves), gains)
    return copied(gains, "i2", candidates.count)


def boosted(weak, costs, Rule rule, int rounds, curves):
    cdef Candidates candidates = Candidates(weak.shape[1], <int16_t*>address(weak, "i2"))
    cdef Instances instances = _instances(costs, np.zeros(len(weak), "i4"), curves)
    cdef int chosen[MAX_POOL]
    boost(&candidates, &instances, rule, as_curves(curves), rounds, chosen)
    return copied(chosen, "i4", rounds), copied(instances.scores, "i4", instances.count)


def field_costs(lessons, pixels, layers):
    """The distances and costs of the bag in `pixels`, after learning each (pixels, patch, rate) of `lessons`."""
    cdef Scratch scratch = Scratch()
    cdef Field field
    height, width = pixels.shape
    reserve_field(&scratch.arena, &field, width + 1 - BAG_SIDE, height + 1 - BAG_SIDE, <int16_t*>address(layers, "i2"))
    for lesson, patch, rate in lessons:
        build_field(&field, <uint8_t*>address(lesson, "u1"), width)
        learn_field(&field, patch, rate)
    build_field(&field, <uint8_t*>address(pixels, "u1"), width)
    costs = np.zeros(POSITIVES, "i4")
    add_field_costs(&field, <int32_t*>address(costs, "i4"))
    return np.array([field_distance(&field, patch) for patch in range(POSITIVES)]), costs
