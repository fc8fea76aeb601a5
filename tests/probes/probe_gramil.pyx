"""Python entry points to Gra-MIL's stages, the likelihoods and the sampling, for comparison with numpy twins."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

cimport common.likelihood as likelihood
from common.arena cimport reserve
from common.block cimport NODE
from common.histogram cimport Integral, node_at
from common.likelihood cimport Curves, as_curves
from common.sampling cimport Offset, draw_ring, fill_disc
from common.vector cimport LANES
from gramil.bags cimport MAX_INSTANCES, Bags, boost, draw_bags, prepare_bags, read_features
from gramil.component cimport FEATURE_SIZE, Component, as_component_tables, place_component
from gramil.component_search cimport Candidates, Classifier, Match, Patches, best_match, score_candidates
from gramil.discriminant cimport fit_discriminant
from gramil.gradient_step cimport Response, Trainer, corner_gradients, margin_gradients, respond, step_weights, train

include "arrays.pxi"


def signed_curves(table, int32_t x):
    cdef const Curves* curves = as_curves(table)
    return likelihood.logistic(curves, x), likelihood.softplus(curves, x)


def positive_curves(table, int32_t x):
    cdef const Curves* curves = as_curves(table)
    return likelihood.decay(curves, x), likelihood.logarithm(curves, x)


def positive_bag(table, int64_t evidence):
    cdef const Curves* curves = as_curves(table)
    return likelihood.noisy_or(curves, evidence), likelihood.positive_bag_loss(curves, evidence)


def disc(Offset centre, int radius, int spacing):
    offsets = np.empty(((2 * radius + 1) ** 2, 2), "i4")
    return offsets[: fill_disc(centre, radius, spacing, <Offset*>address(offsets, "i4"))]


def ring(uint64_t seed, Offset centre, int inner, int outer, int reach, int count):
    offsets = np.empty((count, 2), "i4")
    draw_ring(&seed, centre, inner, outer, reach, count, <Offset*>address(offsets, "i4"))
    return offsets


cdef class Stages(Scratch):
    """Components on one integral histogram, whose middle patch also serves as the first frame's target."""

    cdef tuple borrowed
    cdef Integral integral
    cdef Patches patches
    cdef Classifier classifier
    cdef Trainer trainer
    cdef Bags bags

    def __init__(self, nodes, int margin, blocks, arctangents, reciprocals, curves):
        self.borrowed = (nodes, arctangents, reciprocals, curves)
        self.integral = as_integral(nodes)
        self.patches = Patches(node_at(&self.integral, margin, margin), self.integral.stride)
        self.trainer = Trainer(
            &self.integral, (self.integral.width - 2 * margin) * NODE, (self.integral.height - 2 * margin) * NODE, 0
        )
        self.classifier = Classifier(
            as_component_tables(arctangents, reciprocals),
            <Component*>reserve(&self.arena, len(blocks) * sizeof(Component)),
            len(blocks),
        )
        prepare_bags(&self.bags, as_curves(curves), len(blocks), self.patches.middle)
        for index, block in enumerate(blocks):
            self.classifier.components[index].block = block
            place_component(&self.classifier.components[index], &self.integral)

    cdef Component* reading(self, int index):
        read_features(&self.bags, &self.classifier.tables, self.classifier.components[index].reader)
        return &self.classifier.components[index]

    def set_component(self, int index, weights, int threshold):
        memcpy(self.classifier.components[index].weights, address(weights, "i2"), FEATURE_SIZE * sizeof(int16_t))
        self.classifier.components[index].threshold = threshold

    def component(self, int index):
        cdef Component* component = &self.classifier.components[index]
        return copied(component.weights, "i2", (4, LANES)), component.threshold, component.block

    def score(self, Offset offset):
        cdef Candidates candidates
        candidates.count, candidates.offsets[0] = 1, offset
        score_candidates(&self.classifier, self.patches, &candidates)
        return candidates.scores[0]

    def best_match(self):
        return best_match(&self.classifier, self.patches)

    def draw_bags(self, Match match, int negatives, uint64_t seed):
        """Return the top left node of each instance, as (row, column), and its importance."""
        draw_bags(&self.bags, self.patches, match, negatives, &seed)
        nodes = [(self.bags.patches[index] - self.integral.nodes) // LANES for index in range(self.bags.count)]
        return (
            [divmod(node, self.integral.width + 1) for node in nodes],
            copied(self.bags.importances, "i4", self.bags.count),
        )

    def features(self, int index):
        self.reading(index)
        return copied(self.bags.features, "i2", (self.bags.count, 4, LANES))

    def fit(self, int index):
        fit_discriminant(&self.bags, self.reading(index))

    def boost(self, int index):
        """Return the bag loss with this component, and the weights after it."""
        cdef Response response
        respond(&self.classifier.tables, self.reading(index), &self.bags, &response)
        boost(&self.bags, response.votes)
        return response.loss, copied(self.bags.weights, "i4", self.bags.count)

    def step_weights(self, int index):
        """Return the gradients on the corners before the step."""
        cdef Component* component = self.reading(index)
        cdef Response response
        cdef int16_t* gradients = <int16_t*>reserve(&self.arena, MAX_INSTANCES * sizeof(int16_t))
        respond(&self.classifier.tables, component, &self.bags, &response)
        margin_gradients(&self.classifier.tables, &self.bags, &response, gradients)
        on_corners = corner_gradients(&self.bags, gradients, component, self.integral.stride)
        step_weights(&self.bags, gradients, component)
        return on_corners

    def train(self):
        train(&self.trainer, &self.classifier, &self.bags)
