"""Start a component from the linear discriminant (LDA) of its features."""

from libc.stdint cimport int16_t, int64_t
from libc.string cimport memset

from bags cimport HALF, Bags
from component cimport BINS, FEATURE_BITS, FEATURE_SIZE, WEIGHT_BITS, WEIGHT_LIMIT, Component
from fixed cimport clamp
from vector cimport LANES

cdef enum:
    DIMENSIONS = 4 * BINS
    SHRINKAGE = 64  # TUNE
    START_MARGIN = 256  # TUNE
    LEAST_VARIANCE = 256
    SWEEPS = 12


cdef inline int _lane(int dimension) noexcept nogil:
    return dimension // BINS * LANES + dimension % BINS


cdef inline void fit_discriminant(const Bags* bags, Component* component) noexcept nogil:
    cdef int64_t means[2][DIMENSIONS]
    cdef int64_t scatter[DIMENSIONS][DIMENSIONS]
    cdef int64_t direction[DIMENSIONS]
    cdef int deviations[DIMENSIONS]
    cdef int index, row, column, sweep
    cdef int64_t ridge = 0, rest, gap = 0, middle = 0
    memset(means, 0, sizeof(means))
    memset(scatter, 0, sizeof(scatter))
    memset(direction, 0, sizeof(direction))
    for index in range(bags.count):
        for row in range(DIMENSIONS):
            means[index < bags.positives][row] += bags.weights[index] * bags.features[index * FEATURE_SIZE + _lane(row)]
    for index in range(bags.count):
        for row in range(DIMENSIONS):
            deviations[row] = bags.features[index * FEATURE_SIZE + _lane(row)] - means[index < bags.positives][row] // HALF
            for column in range(row + 1):
                scatter[row][column] += <int64_t>(bags.weights[index] * deviations[row]) * deviations[column]
    for row in range(DIMENSIONS):
        for column in range(row + 1):
            scatter[row][column] = scatter[column][row] = scatter[row][column] >> 15
        ridge += scatter[row][row]
    ridge = ridge * SHRINKAGE // (16 * DIMENSIONS) + LEAST_VARIANCE
    for sweep in range(SWEEPS):
        for row in range(DIMENSIONS):
            rest = (means[1][row] - means[0][row]) * 1024 - ridge * direction[row]
            for column in range(DIMENSIONS):
                rest -= scatter[row][column] * direction[column]
            direction[row] += rest // (scatter[row][row] + ridge)
    for row in range(DIMENSIONS):
        gap += direction[row] * (means[1][row] - means[0][row]) // HALF
    for row in range(DIMENSIONS):
        component.weights[_lane(row)] = clamp(direction[row] * (2 * START_MARGIN << FEATURE_BITS) // max(gap, 1), -WEIGHT_LIMIT, WEIGHT_LIMIT)
        middle += component.weights[_lane(row)] * (means[1][row] + means[0][row])
    component.threshold = middle >> (FEATURE_BITS + 15)
