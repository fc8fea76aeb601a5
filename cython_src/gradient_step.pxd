"""Algorithm 1 of the Gra-MIL paper: move each component's weights, threshold and corners down the gradient."""

from libc.stdint cimport int16_t, int32_t, int64_t
from libc.string cimport memcmp

from bags cimport MAX_INSTANCES, Bags, bag_loss, boost, read_features
from block cimport NODE, BlockSlope, PlacedBlock, Span, SpanSlope, confine, corner_slopes
from component cimport *
from component_search cimport Classifier
from fixed cimport UNIT, clamp, rounded_shift
from histogram cimport Integral
from likelihood cimport Curves
from vector cimport *

cdef enum:
    SMALLEST_CELL = 512  # TUNE
    WEIGHT_RATE = 8192  # TUNE
    THRESHOLD_RATE = 16  # TUNE
    CORNER_RATE = 64  # TUNE
    CORNER_TURNS = 4  # TUNE
    MAX_STEPS = 1  # TUNE
    LEAST_GAIN = 0  # TUNE
    KEEP = 0  # TUNE

cdef struct Trainer:
    const Curves* curves
    const Integral* integral
    int width, height  # of the box, in Q8 tiles
    int turn

cdef struct Response:
    int16_t margins[MAX_INSTANCES]
    int16_t votes[MAX_INSTANCES]
    int32_t loss


cdef inline void respond(
    const Trainer* trainer, const Classifier* classifier, const Component* component, const Bags* bags, Response* response
) noexcept nogil:
    cdef int index, margin
    for index in range(bags.count):
        margin = within_arctangent(project(component.weights, bags.features + index * FEATURE_SIZE) - component.threshold)
        response.margins[index] = margin
        response.votes[index] = classifier.tables.arctangent[margin]
    response.loss = bag_loss(bags, trainer.curves, response.votes, classifier.count)


cdef inline void find_pulls(const ComponentTables* tables, const Bags* bags, const Response* response, int16_t* pulls) noexcept nogil:
    """w (y - f) / (1 + t * t), Q14."""
    cdef int index, error
    for index in range(bags.count):
        error = (UNIT if index < bags.positives else -UNIT) - response.votes[index]
        pulls[index] = rounded_shift(((error * tables.arctangent_slope[response.margins[index]]) >> 13) * bags.weights[index], 15)


cdef inline void step_weights(const Bags* bags, const int16_t* pulls, Component* component) noexcept nogil:
    cdef lanes totals[4]
    cdef lanes pull
    cdef int index, cell, total_pull = 0
    for cell in range(4):
        totals[cell] = lanes_all(0)
    for index in range(bags.count):
        pull = lanes_all(pulls[index])
        total_pull += pulls[index]
        for cell in range(4):
            totals[cell] = lanes_add(totals[cell], lanes_scale(lanes_load(bags.features + index * FEATURE_SIZE + cell * LANES), pull))
    for cell in range(4):
        pull = lanes_load(component.weights + cell * LANES)
        pull = lanes_sub(pull, lanes_scale(pull, lanes_all(KEEP)))
        lanes_store(component.weights + cell * LANES, lanes_clamp(lanes_add(pull, lanes_scale(totals[cell], lanes_all(WEIGHT_RATE))), WEIGHT_LIMIT))
    for cell in range(4):
        component.weights[cell * LANES + BINS] = 0
    component.threshold -= rounded_shift(total_pull * THRESHOLD_RATE + component.threshold * KEEP // 2, 14)


cdef inline BlockSlope corner_pulls(
    const Bags* bags, const Response* response, const int16_t* pulls, const Component* component, int stride
) noexcept nogil:
    cdef int16_t weights[FEATURE_SIZE]
    cdef int index, cell
    cdef int64_t factor
    cdef BlockSlope slope, total = BlockSlope(SpanSlope(0, 0), SpanSlope(0, 0))
    weights = component.weights
    for index in range(bags.count):
        for cell in range(4):
            weights[cell * LANES + BINS] = -(response.margins[index] + component.threshold)
        slope = corner_slopes(bags.patches[index], stride, component.reader.block, weights)
        factor = (<int64_t>pulls[index] * bags.gains[index]) >> 14
        total.x.start += slope.x.start * factor
        total.x.middle += slope.x.middle * factor
        total.y.start += slope.y.start * factor
        total.y.middle += slope.y.middle * factor
    return total


cdef inline void _step_span(Span* span, SpanSlope pull, int length) noexcept nogil:
    span.start += clamp(rounded_shift(pull.start * CORNER_RATE, 38), -NODE // 2, NODE // 2)
    span.middle += clamp(rounded_shift(pull.middle * CORNER_RATE, 38), -NODE // 2, NODE // 2)
    confine(span, SMALLEST_CELL, length)


cdef inline void train(Trainer* trainer, Classifier* classifier, Bags* bags) noexcept nogil:
    cdef Response response, tried
    cdef Component trial
    cdef Component* component
    cdef int16_t pulls[MAX_INSTANCES]
    cdef BlockSlope slope
    cdef int index, step
    trainer.turn = (trainer.turn + 1) % CORNER_TURNS
    for index in range(classifier.count):
        component = &classifier.components[index]
        read_features(bags, &classifier.tables, component.reader)
        respond(trainer, classifier, component, bags, &response)
        for step in range(MAX_STEPS):
            trial = component[0]
            find_pulls(&classifier.tables, bags, &response, pulls)
            step_weights(bags, pulls, &trial)
            if CORNER_RATE and index % CORNER_TURNS == trainer.turn:
                slope = corner_pulls(bags, &response, pulls, component, trainer.integral.stride)
                _step_span(&trial.block.x, slope.x, trainer.width)
                _step_span(&trial.block.y, slope.y, trainer.height)
                place_component(&trial, trainer.integral)
                if memcmp(&trial.reader, &component.reader, sizeof(Reader)):
                    read_features(bags, &classifier.tables, trial.reader)
            respond(trainer, classifier, &trial, bags, &tried)
            if tried.loss >= response.loss - LEAST_GAIN:
                break
            component[0] = trial
            response = tried
        boost(bags, trainer.curves, response.votes, classifier.count)
