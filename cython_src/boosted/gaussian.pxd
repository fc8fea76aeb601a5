"""The weak learner: one Gaussian per class over a feature's values, and the log ratio of their densities."""

from libc.stdint cimport int16_t, int32_t, int64_t

from common.fixed cimport UNIT, bit_length, rounded_shift
from common.vector cimport *

cdef enum:
    SCORE_BITS = 9  # weak scores are log odds in Q9
    LARGEST_SCORE = 8 << SCORE_BITS
    MEAN_BITS = 4

cdef struct Spread:
    # What scoring needs of a variance. See edgetrack.tracking.methods.boosted for the table of these.
    int16_t gain  # turns a deviation into Q4 standard deviations
    int16_t reach  # the distance, in those, at which the density meets its floor

cdef struct Gaussian:
    int32_t fine_mean, variance  # the mean has MEAN_BITS more than a feature's value
    int16_t mean
    Spread spread

cdef struct WeakLearner:
    Gaussian target, background

cdef struct Batch:
    # One class's samples, padded with weights of zero to whole vectors.
    int count
    const int16_t* weights  # Q15
    int64_t inverse_weight  # 2**40 over their sum


cdef inline Batch weighted_batch(const int16_t* weights, int count) noexcept nogil:
    cdef int index, total = 0
    for index in range(count):
        total += weights[index]
    return Batch(count, weights, (<int64_t>1 << 40) // total)


cdef inline int spread_row(int32_t variance) noexcept nogil:
    """Eight rows to each doubling."""
    cdef int shift = bit_length(variance | 8) - 4
    return 8 * shift + (variance >> shift)


cdef inline void learn_gaussian(
    Gaussian* gaussian, const int16_t* values, const Batch* batch, int rate, const Spread* spreads
) noexcept nogil:
    """Become a mixture of the old Gaussian and the batch, whose share is `rate` (Q12), as in Eqs. 6 and 7.

    The sums fit 32 bits for up to 128 values within 2048 of zero.
    """
    cdef int index
    cdef lanes deviation
    cdef sums total = sums_zero()
    for index in range(0, batch.count, 16):
        total = sums_add_products(total, lanes_load(values + index), lanes_load(batch.weights + index))
    cdef int64_t mean = rounded_shift(sums_total(total) * batch.inverse_weight, 40 - MEAN_BITS)
    total = sums_zero()
    for index in range(0, batch.count, 16):
        deviation = lanes_sub(lanes_load(values + index), lanes_all(rounded_shift(mean, MEAN_BITS)))
        total = sums_add_products(total, deviation, lanes_scale(deviation, lanes_load(batch.weights + index)))
    cdef int64_t move = mean - gaussian.fine_mean
    cdef int64_t variance = (sums_total(total) * batch.inverse_weight >> 25) + (
        move * move * (UNIT - rate) >> (12 + 2 * MEAN_BITS)
    )
    gaussian.variance += rounded_shift((variance - gaussian.variance) * rate, 12)
    gaussian.fine_mean += rounded_shift(move * rate, 12)
    gaussian.mean = rounded_shift(gaussian.fine_mean, MEAN_BITS)
    gaussian.spread = spreads[spread_row(gaussian.variance)]


cdef inline lanes _log_density(const Gaussian* gaussian, lanes values) noexcept nogil:
    """Above the floor, so zero for values far from the mean."""
    cdef lanes distance = lanes_clamp(
        lanes_scale(lanes_sub(values, lanes_all(gaussian.mean)), lanes_all(gaussian.spread.gain)), gaussian.spread.reach
    )
    return lanes_sub(lanes_all(gaussian.spread.reach * gaussian.spread.reach), lanes_mul(distance, distance))


cdef inline lanes weak_scores(const WeakLearner* learner, lanes values) noexcept nogil:
    """Eq. 5. A value that fits neither class, as under an occluder, scores zero.

    For that the sources add a small number to each density. We give each a floor, which needs no exponential.
    """
    return lanes_sub(_log_density(&learner.target, values), _log_density(&learner.background, values))
