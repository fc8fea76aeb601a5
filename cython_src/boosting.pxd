"""The boosting loop: choose weak learners one at a time. Each lane holds one candidate."""

from libc.stdint cimport int16_t, int32_t
from libc.string cimport memset

from bag_models cimport *
from fixed cimport clamp
from gaussian cimport LARGEST_SCORE, SCORE_BITS
from likelihood cimport Curves, positive_bag_loss
from vector cimport *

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


cdef inline lanes lanes_softplus(lanes log_odds) noexcept nogil:
    """max(z, 0) + ln 2 * (1 - |z| / 5.16) ** 4, which is within 0.032 and needs no table."""
    cdef lanes ramp = lanes_max(log_odds, lanes_all(0))
    cdef lanes minus_size = lanes_sub(lanes_sub(log_odds, ramp), ramp)
    cdef lanes near = lanes_max(lanes_add(minus_size, lanes_all(SOFTPLUS_REACH)), lanes_all(0))
    near = lanes_mul(near, lanes_all(4))
    near = lanes_scale(near, near)
    return lanes_add(ramp, lanes_scale(near, near))


cdef inline void _add_softplus(
    const Candidates* candidates, int instance, int32_t log_odds, int16_t* totals
) noexcept nogil:
    cdef const int16_t* scores = candidates.scores + instance * candidates.count
    cdef lanes before = lanes_all(clamp(log_odds >> TO_Q16, -16384, 16384))
    cdef int index
    for index in range(0, candidates.count, 16):
        lanes_store(totals + index, lanes_add_saturating(
            lanes_load(totals + index), lanes_softplus(lanes_add(before, lanes_load(scores + index)))
        ))


cdef inline void greedy_merits(
    const Candidates* candidates, const int32_t* log_odds, int count, const Curves* curves, int16_t* merits
) noexcept nogil:
    """The log likelihood with each candidate added, each class divided by its size, times the number of negatives.

    After a few rounds every negative's loss would round to zero and all candidates would tie. So the negatives are
    raised together until the worst is at even odds. Instances that no candidate can make count are skipped.
    """
    cdef int16_t totals[MAX_POOL]
    cdef int index, negatives = count - POSITIVES
    cdef int32_t loss, lift = max(-largest(log_odds + POSITIVES, negatives), 0)
    memset(totals, 0, sizeof(totals))
    for index in range(POSITIVES, count):
        if ((log_odds[index] + lift) >> TO_Q16) + LARGEST_SCORE > -SOFTPLUS_REACH:
            _add_softplus(candidates, index, log_odds[index] + lift, totals)
    for index in range(0, candidates.count, 16):
        lanes_store(merits + index, lanes_sub(lanes_all(0), lanes_load(totals + index)))
    if (largest(log_odds, POSITIVES) >> TO_Q16) - LARGEST_SCORE > CERTAIN:
        return
    memset(totals, 0, sizeof(totals))
    for index in range(POSITIVES):
        _add_softplus(candidates, index, log_odds[index], totals)
    for index in range(candidates.count):
        if totals[index] < CERTAIN:
            loss = positive_bag_loss(curves, totals[index] << TO_Q16) * negatives // POSITIVES
            merits[index] = max(merits[index] - (loss >> TO_Q16), -32767)


cdef inline void first_order_merits(
    const Candidates* candidates, const int16_t* slopes, int count, int16_t* merits
) noexcept nogil:
    """The inner product of each candidate's scores with the slopes."""
    cdef int index, instance
    cdef const int16_t* scores
    cdef lanes slope
    memset(merits, 0, candidates.count * sizeof(int16_t))
    for instance in range(count):
        if slopes[instance]:
            scores, slope = candidates.scores + instance * candidates.count, lanes_all(slopes[instance])
            for index in range(0, candidates.count, 16):
                lanes_store(merits + index, lanes_add(
                    lanes_load(merits + index), lanes_scale(lanes_load(scores + index), slope)
                ))


cdef inline int _take_best(int16_t* merits, int count, const int* taken, int taken_count) noexcept nogil:
    cdef int index
    cdef int16_t best = -32768
    for index in range(taken_count):
        merits[taken[index]] = -32768
    for index in range(count):
        best = max(best, merits[index])
    index = 0
    while merits[index] != best:
        index += 1
    return index


cdef inline void boost(
    const Candidates* candidates, Instances* instances, Rule rule, const Curves* curves, int rounds, int* chosen
) noexcept nogil:
    """Choose `rounds` different candidates, and leave their summed scores in `instances`."""
    cdef int32_t log_odds[MAX_INSTANCES]
    cdef int16_t slopes[MAX_INSTANCES]
    cdef int16_t merits[MAX_POOL]
    cdef int turn, index
    memset(instances.scores, 0, sizeof(instances.scores))
    for turn in range(rounds):
        instance_log_odds(instances, rule.probability, log_odds)
        if rule.selection == GREEDY:
            greedy_merits(candidates, log_odds, instances.count, curves, merits)
        else:
            likelihood_slopes(instances, log_odds, rule.bag, curves, slopes)
            first_order_merits(candidates, slopes, instances.count, merits)
        chosen[turn] = _take_best(merits, candidates.count, chosen, turn)
        for index in range(instances.count):
            instances.scores[index] += candidates.scores[index * candidates.count + chosen[turn]] * (1 << TO_Q16)
