"""How instances add up to bags, and how the bags' likelihood moves with each instance's score. All in Q16."""

from libc.stdint cimport int16_t, int32_t, int64_t

from common.fixed cimport square_root
from common.likelihood cimport ONE, Curves, decay, softplus

cdef enum:
    BAG_SIDE = 5  # the patches nearer than 3 pixels to the target make a square; the sources have 45
    BAG_REACH = BAG_SIDE // 2
    POSITIVES = BAG_SIDE * BAG_SIDE
    MAX_INSTANCES = 112
    WEIGHT_RADIUS = 2  # the distance at which a positive's weight has fallen to 1/e
    WIDEST_GAP = 4 * ONE  # between the classes' mean log odds, under the dynamic logistic
    SLOPE_TOTAL = 32767  # what the sizes of all slopes add up to

cdef enum BagModel:
    NOISY_OR  # 1 - prod (1 - p) ** w, which is Eq. 2 if w is 1; each negative is a bag of its own
    WEIGHTED_SUM  # sum w p; the negatives make one bag

cdef enum Probability:
    LOGISTIC
    DYNAMIC_LOGISTIC

cdef struct Instances:
    # The first POSITIVES are the positive bag.
    int count
    int32_t log_weights[POSITIVES]  # the largest is zero
    int32_t weights[POSITIVES]
    int32_t scores[MAX_INSTANCES]  # of the strong classifier so far

cdef struct ClassMeans:
    int64_t target, background


cdef inline int32_t largest(const int32_t* values, int count) noexcept nogil:
    cdef int index
    cdef int32_t best = values[0]
    for index in range(count):
        best = max(best, values[index])
    return best


cdef inline void distance_costs(int32_t* costs) noexcept nogil:
    """WMIL's weights, as the cost of each positive's distance from the target."""
    cdef int index, x, y
    for index in range(POSITIVES):
        x, y = index % BAG_SIDE - BAG_REACH, index // BAG_SIDE - BAG_REACH
        costs[index] = square_root(<int64_t>(x * x + y * y) << 32) // WEIGHT_RADIUS


cdef inline int weigh_positives(Instances* instances, const int32_t* costs, const Curves* curves) noexcept nogil:
    """Each weight is exp(-cost), scaled so that the largest is one. Returns the positive that has it."""
    cdef int index, best = POSITIVES // 2
    for index in range(POSITIVES):
        if costs[index] < costs[best]:
            best = index
    for index in range(POSITIVES):
        instances.log_weights[index] = costs[best] - costs[index]
        instances.weights[index] = decay(curves, costs[index] - costs[best])
    return best


cdef inline ClassMeans class_means(const Instances* instances) noexcept nogil:
    cdef int index
    cdef int64_t target = 0, background = 0, weight = 0
    for index in range(POSITIVES):
        target += <int64_t>instances.weights[index] * instances.scores[index]
        weight += instances.weights[index]
    for index in range(POSITIVES, instances.count):
        background += instances.scores[index]
    return ClassMeans(target // weight, background // (instances.count - POSITIVES))


cdef inline void instance_log_odds(
    const Instances* instances, Probability probability, int32_t* log_odds
) noexcept nogil:
    """Eq. 3, or the dynamic logistic in its place.

    That is centred between the classes, and cools as they part so that it never saturates.
    """
    cdef int64_t centre = 0, gain = ONE
    cdef ClassMeans means
    cdef int index
    if probability == DYNAMIC_LOGISTIC:
        means = class_means(instances)
        centre = (means.target + means.background) >> 1
        gain = <int64_t>WIDEST_GAP * ONE // max(means.target - means.background, <int64_t>WIDEST_GAP)
    for index in range(instances.count):
        log_odds[index] = (instances.scores[index] - centre) * gain >> 16


cdef inline void _share_slope(
    const int32_t* logs, int count, int slope_total, const Curves* curves, int16_t* slopes
) noexcept nogil:
    """Divide `slope_total` in proportion to exp(logs), however small those all are."""
    cdef int32_t shares[MAX_INSTANCES]
    cdef int32_t top = largest(logs, count), total = 0
    cdef int index
    for index in range(count):
        shares[index] = decay(curves, top - logs[index])
        total += shares[index]
    cdef int64_t gain = <int64_t>slope_total * ONE // total
    for index in range(count):
        slopes[index] = shares[index] * gain // ONE


cdef inline void likelihood_slopes(
    const Instances* instances, const int32_t* log_odds, BagModel model, const Curves* curves, int16_t* slopes
) noexcept nogil:
    """The log likelihood's gradient in the log odds, with each class scaled to half of SLOPE_TOTAL.

    Within a class it is proportional to w p under the noisy-OR, and to w p (1 - p) under the weighted sum.
    The sources do not scale it, but a confident bag's part is then too small to matter.
    """
    cdef int32_t logs[MAX_INSTANCES]
    cdef int32_t log_probability
    cdef int index
    for index in range(instances.count):
        log_probability = -softplus(curves, -log_odds[index])
        logs[index] = log_probability if model == NOISY_OR else 2 * log_probability - log_odds[index]
    for index in range(POSITIVES):
        logs[index] += instances.log_weights[index]
    _share_slope(logs, POSITIVES, SLOPE_TOTAL // 2, curves, slopes)
    _share_slope(logs + POSITIVES, instances.count - POSITIVES, -SLOPE_TOTAL // 2, curves, slopes + POSITIVES)
