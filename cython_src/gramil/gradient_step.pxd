"""Algorithm 1 of the Gra-MIL paper: move each component's weights, threshold and corners down the gradient."""

from libc.stdint cimport int16_t, int32_t, int64_t
from libc.string cimport memcmp, memcpy

from common.block cimport NODE, BlockSlope, Span, SpanSlope, confine, corner_slopes
from common.fixed cimport UNIT, clamp, rounded_shift
from common.histogram cimport Integral
from common.vector cimport *
from gramil.bags cimport BAG_BITS, MAX_INSTANCES, POSITIVES, Bags, bag_loss, boost, read_features
from gramil.component cimport *
from gramil.component_search cimport Classifier

cdef enum:
    SMALLEST_CELL = 3 * NODE
    MAX_STEPS = 2
    LEAST_GAIN = 16  # of bag loss, in Q16, for a step to be kept
    CORNER_TURNS = 4  # the corners of one component in so many move in each frame, as their gradient costs most

cdef struct Trainer:
    const Integral* integral
    int width, height  # of the box, in Q8 tiles
    int turn

cdef struct Response:
    # Of one component to every instance.
    int16_t margins[MAX_INSTANCES]
    int16_t votes[MAX_INSTANCES]
    int32_t loss


cdef inline void respond(
    const ComponentTables* tables, const Component* component, const Bags* bags, Response* response
) noexcept nogil:
    """The component's votes (Eq. 2) on the instances, and the bag loss with them."""
    cdef int index, margin
    for index in range(bags.count):
        margin = project(component.weights, bags.features + index * FEATURE_SIZE) - component.threshold
        response.margins[index] = margin = within_arctangent(margin)
        response.votes[index] = tables.arctangent[margin]
    response.loss = bag_loss(bags, response.votes)


cdef inline void margin_gradients(
    const ComponentTables* tables, const Bags* bags, const Response* response, int16_t* gradients
) noexcept nogil:
    """How the squared error falls as each margin t rises: w (y - f) / (1 + t * t) in Q14 (Eqs. 3 to 6).

    The weights w of a bag count as one half, and the constant 4 / pi is left to the step sizes.
    """
    cdef int index, error
    for index in range(bags.count):
        error = (UNIT if index < POSITIVES else -UNIT) - response.votes[index]
        error = (error * tables.arctangent_slope[response.margins[index]]) >> 13
        gradients[index] = (error * bags.weights[index] + (1 << BAG_BITS)) >> (BAG_BITS + 1)


cdef inline void step_weights(const Bags* bags, const int16_t* gradients, Component* component) noexcept nogil:
    """Eq. 6. The step sizes are 64 for the weights, whose features are small, and 1/4 for the threshold."""
    cdef lanes steps[4]
    cdef lanes gradient
    cdef int index, cell, total_gradient = 0
    cdef const int16_t* feature
    cdef int16_t* weights
    for cell in range(4):
        steps[cell] = lanes_all(0)
    for index in range(bags.count):
        total_gradient += gradients[index]
        gradient = lanes_all(2 * gradients[index])
        feature = bags.features + index * FEATURE_SIZE
        for cell in range(4):
            steps[cell] = lanes_add(steps[cell], lanes_scale(lanes_load(feature + cell * LANES), gradient))
    for cell in range(4):
        weights = component.weights + cell * LANES
        lanes_store(weights, lanes_clamp(lanes_add(lanes_load(weights), steps[cell]), WEIGHT_LIMIT))
        weights[BINS] = 0
    component.threshold = clamp(component.threshold - rounded_shift(total_gradient, 8), -WEIGHT_LIMIT, WEIGHT_LIMIT)


cdef inline BlockSlope corner_gradients(
    const Bags* bags, const int16_t* gradients, const Component* component, int stride
) noexcept nogil:
    """The sum of each margin's gradient times its slope along each corner, per tile, in Q38 (Eq. 6)."""
    cdef int16_t weights[FEATURE_SIZE]
    cdef int index, cell, projection
    cdef int64_t factor
    cdef BlockSlope slope, total = BlockSlope(SpanSlope(0, 0), SpanSlope(0, 0))
    memcpy(weights, component.weights, sizeof(weights))
    for index in range(bags.count):
        # The quotient rule: whatever adds to the block's total dilutes the projection.
        projection = project(component.weights, bags.features + index * FEATURE_SIZE)
        for cell in range(4):
            weights[cell * LANES + BINS] = -projection
        slope = corner_slopes(bags.patches[index], stride, component.reader.block, weights)
        factor = (<int64_t>gradients[index] * bags.gains[index]) >> 14
        total.x.start += slope.x.start * factor
        total.x.middle += slope.x.middle * factor
        total.y.start += slope.y.start * factor
        total.y.middle += slope.y.middle * factor
    return total


cdef inline void _step_span(Span* span, SpanSlope gradient, int length) noexcept nogil:
    """The step size is 1/4, and no step is longer than half a tile. Corners are rounded only when read."""
    span.start += clamp(rounded_shift(gradient.start, 32), -NODE // 2, NODE // 2)
    span.middle += clamp(rounded_shift(gradient.middle, 32), -NODE // 2, NODE // 2)
    confine(span, SMALLEST_CELL, length)


cdef inline void step_corners(
    const Trainer* trainer, const Bags* bags, const int16_t* gradients, Component* component
) noexcept nogil:
    cdef BlockSlope gradient = corner_gradients(bags, gradients, component, trainer.integral.stride)
    _step_span(&component.block.x, gradient.x, trainer.width)
    _step_span(&component.block.y, gradient.y, trainer.height)
    place_component(component, trainer.integral)


cdef inline void train_component(
    const Trainer* trainer, const ComponentTables* tables, Bags* bags, Component* component, bint move_corners
) noexcept nogil:
    """Descend the squared error for as long as the bag loss falls too (lines 3 to 13)."""
    cdef Response response, tried
    cdef Component trial
    cdef int16_t gradients[MAX_INSTANCES]
    cdef int step
    read_features(bags, tables, component.reader)
    respond(tables, component, bags, &response)
    for step in range(MAX_STEPS):
        trial = component[0]
        margin_gradients(tables, bags, &response, gradients)
        if move_corners and step == 0:
            step_corners(trainer, bags, gradients, &trial)
        step_weights(bags, gradients, &trial)
        if memcmp(&trial.reader, &component.reader, sizeof(Reader)):
            read_features(bags, tables, trial.reader)
        respond(tables, &trial, bags, &tried)
        if response.loss - tried.loss <= LEAST_GAIN:
            break
        component[0], response = trial, tried
    boost(bags, response.votes)


cdef inline void train(Trainer* trainer, Classifier* classifier, Bags* bags) noexcept nogil:
    cdef int index
    trainer.turn = (trainer.turn + 1) % CORNER_TURNS
    for index in range(classifier.count):
        train_component(
            trainer, &classifier.tables, bags, &classifier.components[index], index % CORNER_TURNS == trainer.turn
        )
