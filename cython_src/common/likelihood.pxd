"""Probabilities of instances and bags, by table. Every argument and result is in Q16."""

from libc.stdint cimport int32_t, int64_t

from common.fixed cimport bit_length
from common.tables cimport table_data

cdef enum:
    ONE = 65536
    CURVE_STEPS = 512
    LOG_OF_TWO = 45426

cdef struct Curves:
    # See edgetrack.tracking.methods.curves. The first three run from x = 0 to 16, where they have reached zero.
    int32_t decay[CURVE_STEPS + 1]  # exp(-x)
    int32_t logistic_tail[CURVE_STEPS + 1]  # logistic(-x)
    int32_t softplus_tail[CURVE_STEPS + 1]  # softplus(-x)
    int32_t logarithm[CURVE_STEPS + 1]  # ln(x) from x = 1 to 2


cdef inline const Curves* as_curves(object table) except NULL:
    """The caller keeps `table`, from `curve_table()`, alive."""
    return <const Curves*>table_data(table)


cdef inline int32_t _interpolated(const int32_t* curve, int32_t position) noexcept nogil:
    """`position` is in Q11 steps. The curve stays level after its end."""
    position = min(position, (CURVE_STEPS << 11) - 1)
    curve += position >> 11
    return curve[0] + (((curve[1] - curve[0]) * (position & 2047) + 1024) >> 11)


cdef inline int32_t decay(const Curves* curves, int32_t x) noexcept nogil:
    """exp(-x), for x >= 0."""
    return _interpolated(curves.decay, x)


cdef inline int32_t logistic(const Curves* curves, int32_t log_odds) noexcept nogil:
    cdef int32_t tail = _interpolated(curves.logistic_tail, max(log_odds, -log_odds))
    return tail if log_odds < 0 else ONE - tail


cdef inline int32_t softplus(const Curves* curves, int32_t log_odds) noexcept nogil:
    """ln(1 + exp(log_odds)), which is -ln(1 - p): the loss of a negative instance."""
    return max(log_odds, 0) + _interpolated(curves.softplus_tail, max(log_odds, -log_odds))


cdef inline int32_t logarithm(const Curves* curves, int64_t x) noexcept nogil:
    """ln(x), for x below 2**27. Zero counts as the smallest step, 2**-16."""
    x = max(x, 1)
    cdef int power = bit_length(x) - 1
    return (power - 16) * LOG_OF_TWO + _interpolated(curves.logarithm, ((x << 20) >> power) - (1 << 20))


cdef inline int32_t noisy_or(const Curves* curves, int64_t evidence) noexcept nogil:
    """The probability 1 - prod (1 - p) ** w that a bag holds the target.

    `evidence` is the sum of w * softplus(log odds) over the bag. Kept in logs, the product cannot underflow.
    """
    return ONE - decay(curves, min(evidence, 16 * ONE))


cdef inline int32_t positive_bag_loss(const Curves* curves, int64_t evidence) noexcept nogil:
    """-ln of `noisy_or`, at most 11.1."""
    return -logarithm(curves, noisy_or(curves, evidence))
