"""Start a component from the linear discriminant (LDA) of its features, as in section 3.1 of the paper."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from common.fixed cimport clamp, rounded_shift
from common.vector cimport LANES
from gramil.bags cimport BAG_BITS, POSITIVES, Bags
from gramil.component cimport BINS, FEATURE_BITS, FEATURE_SIZE, WEIGHT_BITS, WEIGHT_LIMIT, Component

cdef enum:
    DIMENSIONS = 4 * BINS
    LEAST_RIDGE = 256  # for a block with no variance at all
    SWEEPS = 12

cdef struct Moments:
    # In the units of a feature.
    int32_t positive_mean[DIMENSIONS]
    int32_t negative_mean[DIMENSIONS]
    int64_t covariance[DIMENSIONS][DIMENSIONS]  # within the bags


cdef inline int _lane(int dimension) noexcept nogil:
    return dimension // BINS * LANES + dimension % BINS


cdef inline void _add_bag(const Bags* bags, int first, int end, int32_t* mean, Moments* moments) noexcept nogil:
    """Fills the lower triangle, times the bag's total weight."""
    cdef int32_t deviations[DIMENSIONS]
    cdef int index, row, column, weighted
    for row in range(DIMENSIONS):
        for index in range(first, end):
            mean[row] += bags.weights[index] * bags.features[index * FEATURE_SIZE + _lane(row)]
        mean[row] = rounded_shift(mean[row], BAG_BITS)
    for index in range(first, end):
        for row in range(DIMENSIONS):
            deviations[row] = bags.features[index * FEATURE_SIZE + _lane(row)] - mean[row]
        for row in range(DIMENSIONS):
            weighted = bags.weights[index] * deviations[row]
            for column in range(row + 1):
                moments.covariance[row][column] += <int64_t>weighted * deviations[column]


cdef inline void _measure(const Bags* bags, Moments* moments) noexcept nogil:
    cdef int row, column
    memset(moments, 0, sizeof(Moments))
    _add_bag(bags, 0, POSITIVES, moments.positive_mean, moments)
    _add_bag(bags, POSITIVES, bags.count, moments.negative_mean, moments)
    for row in range(DIMENSIONS):
        for column in range(row + 1):
            moments.covariance[row][column] >>= BAG_BITS + 1
            moments.covariance[column][row] = moments.covariance[row][column]


cdef inline void _solve(const Moments* moments, int64_t* direction) noexcept nogil:
    """Gauss-Seidel sweeps. The ridge, the mean variance, makes up for having few and overlapping patches."""
    cdef int row, column, sweep
    cdef int64_t ridge = 0, rest
    for row in range(DIMENSIONS):
        ridge += moments.covariance[row][row]
        direction[row] = 0
    ridge = ridge // DIMENSIONS + LEAST_RIDGE
    for sweep in range(SWEEPS):
        for row in range(DIMENSIONS):
            rest = moments.positive_mean[row] - moments.negative_mean[row]
            rest = rest * (1 << 24) - ridge * direction[row]
            for column in range(DIMENSIONS):
                rest -= moments.covariance[row][column] * direction[column]
            direction[row] += rest // (moments.covariance[row][row] + ridge)


cdef inline void fit_discriminant(const Bags* bags, Component* component) noexcept nogil:
    """Set the weights and threshold that put the bags' mean features at margins of 1 and -1."""
    cdef Moments moments
    cdef int64_t direction[DIMENSIONS]
    cdef int64_t gap = 0, middle = 0, weight
    cdef int row
    _measure(bags, &moments)
    _solve(&moments, direction)
    for row in range(DIMENSIONS):
        gap += direction[row] * (moments.positive_mean[row] - moments.negative_mean[row])
    for row in range(DIMENSIONS):
        weight = direction[row] * (2 << (WEIGHT_BITS + FEATURE_BITS)) // max(gap, 1)
        component.weights[_lane(row)] = clamp(weight, -WEIGHT_LIMIT, WEIGHT_LIMIT)
        middle += component.weights[_lane(row)] * (moments.positive_mean[row] + moments.negative_mean[row])
    component.threshold = middle >> (FEATURE_BITS + 1)
