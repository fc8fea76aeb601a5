"""The boosting loop: choose weak learners one at a time. Each lane holds one candidate."""

from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from boosted.bag_models cimport *
from boosted.gaussian cimport LARGEST_SCORE, SCORE_BITS
from common.likelihood cimport Curves, positive_bag_loss
from common.vector cimport *

cdef enum:
    MAX_POOL = 256
    TO_Q16 = 16 - SCORE_BITS
    SOFTPLUS_REACH = 2643  # 5.16, with which lanes_softplus passes through ln 2
    CERTAIN = 8 << SCORE_BITS  # the log odds at which a bag's loss rounds to zero

cdef enum Selection:
    GREEDY  # the likelihood itself, for a noisy-OR of equal weights
    FIRST_ORDER  # the inner product with its gradient

cdef struct Rule:
    BagModel bag
    Probability probability
    Selection selection

cdef struct Candidates:
    int count  # whole vectors
    int16_t* scores  # a row of `count` weak scores for each instance

cdef struct Terms:
    # The instances that matter to a sum over instances: each one's row of scores, and its own value.
    int count
    const int16_t* rows[MAX_INSTANCES]
    int16_t values[MAX_INSTANCES]


cdef inline lanes lanes_softplus(lanes log_odds) noexcept nogil:
    """max(z, 0) + ln 2 * (1 - |z| / 5.16) ** 4, which is within 0.032 and needs no table."""
    cdef lanes ramp = lanes_max(log_odds, lanes_all(0))
    cdef lanes minus_size = lanes_sub(lanes_sub(log_odds, ramp), ramp)
    cdef lanes near = lanes_max(lanes_add(minus_size, lanes_all(SOFTPLUS_REACH)), lanes_all(0))
    near = lanes_mul(near, lanes_all(4))
    near = lanes_scale(near, near)
    return lanes_add(ramp, lanes_scale(near, near))


cdef inline void _add_term(Terms* terms, const Candidates* candidates, int instance, int16_t value) noexcept nogil:
    terms.rows[terms.count] = candidates.scores + instance * candidates.count
    terms.values[terms.count] = value
    terms.count += 1


cdef inline void _sum_softplus(
    const Candidates* candidates, const int32_t* log_odds, int first, int end, int32_t lift, int16_t* totals
) noexcept nogil:
    """For each candidate, the softplus of the log odds with its score added, summed over a range of instances."""
    cdef Terms terms
    cdef int index, term, before
    cdef lanes total
    terms.count = 0
    for index in range(first, end):
        before = (log_odds[index] + lift) >> TO_Q16
        if before + LARGEST_SCORE > -SOFTPLUS_REACH:
            _add_term(&terms, candidates, index, min(before, 16384))
    for index in range(0, candidates.count, 16):
        total = lanes_all(0)
        for term in range(terms.count):
            total = lanes_add_saturating(
                total, lanes_softplus(lanes_add(lanes_all(terms.values[term]), lanes_load(terms.rows[term] + index)))
            )
        lanes_store(totals + index, total)


cdef inline void greedy_gains(
    const Candidates* candidates, const int32_t* log_odds, int count, const Curves* curves, int16_t* gains
) noexcept nogil:
    """Eq. 1's log likelihood with each candidate added, each class divided by its size, times the negatives' count.

    After a few rounds every negative's loss would round to zero and all candidates would tie. So the negatives are
    raised together until the worst is at even odds.
    """
    cdef int16_t totals[MAX_POOL]
    cdef int index, negatives = count - POSITIVES
    cdef int32_t loss, lift = max(-largest(log_odds + POSITIVES, negatives), 0)
    _sum_softplus(candidates, log_odds, POSITIVES, count, lift, totals)
    for index in range(0, candidates.count, 16):
        lanes_store(gains + index, lanes_sub(lanes_all(0), lanes_load(totals + index)))
    if (largest(log_odds, POSITIVES) >> TO_Q16) - LARGEST_SCORE > CERTAIN:
        return
    _sum_softplus(candidates, log_odds, 0, POSITIVES, 0, totals)
    for index in range(candidates.count):
        if totals[index] < CERTAIN:
            loss = positive_bag_loss(curves, totals[index] << TO_Q16) * negatives // POSITIVES
            gains[index] = max(gains[index] - (loss >> TO_Q16), -32767)


cdef inline void first_order_gains(
    const Candidates* candidates, const int16_t* slopes, int count, int16_t* gains
) noexcept nogil:
    """WMIL's selection: the inner product of each candidate's scores with the slopes."""
    cdef Terms terms
    cdef int index, term
    cdef lanes total
    terms.count = 0
    for index in range(count):
        if slopes[index]:
            _add_term(&terms, candidates, index, slopes[index])
    for index in range(0, candidates.count, 16):
        total = lanes_all(0)
        for term in range(terms.count):
            total = lanes_add(total, lanes_scale(lanes_all(terms.values[term]), lanes_load(terms.rows[term] + index)))
        lanes_store(gains + index, total)


cdef inline int _take_best(int16_t* gains, int count, const int* taken, int taken_count) noexcept nogil:
    cdef int index
    cdef int16_t best = -32768
    for index in range(taken_count):
        gains[taken[index]] = -32768
    for index in range(count):
        best = max(best, gains[index])
    index = 0
    while gains[index] != best:
        index += 1
    return index


cdef inline void boost(
    const Candidates* candidates, Instances* instances, Rule rule, const Curves* curves, int rounds, int* chosen
) noexcept nogil:
    """Choose `rounds` different candidates (Eq. 4), and leave their summed scores in `instances`."""
    cdef int32_t log_odds[MAX_INSTANCES]
    cdef int16_t slopes[MAX_INSTANCES]
    cdef int16_t gains[MAX_POOL]
    cdef int turn, index
    memset(instances.scores, 0, sizeof(instances.scores))
    for turn in range(rounds):
        instance_log_odds(instances, rule.probability, log_odds)
        if rule.selection == GREEDY:
            greedy_gains(candidates, log_odds, instances.count, curves, gains)
        else:
            likelihood_slopes(instances, log_odds, rule.bag, curves, slopes)
            first_order_gains(candidates, slopes, instances.count, gains)
        chosen[turn] = _take_best(gains, candidates.count, chosen, turn)
        for index in range(instances.count):
            instances.scores[index] += candidates.scores[index * candidates.count + chosen[turn]] * (1 << TO_Q16)
