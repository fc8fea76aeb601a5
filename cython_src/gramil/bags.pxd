"""One frame's training patches for Gra-MIL, with their bag likelihood and their boosting weights."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from common.fixed cimport UNIT
from common.likelihood cimport Curves, decay, positive_bag_loss, softplus
from common.sampling cimport Offset, draw_ring, fill_disc
from gramil.component cimport FEATURE_SIZE, ComponentTables, Reader, normalising_gain, read_feature
from gramil.component_search cimport SEARCH_REACH, Match, Patches, patch_at

cdef enum:
    POSITIVE_RADIUS = 2  # in tiles; the paper's is 4 frame pixels
    NEGATIVE_INNER = 3
    NEGATIVE_OUTER = 14
    POSITIVES = 10  # those of the disc, and the target of the first frame
    MAX_INSTANCES = 64
    BAG_BITS = 14
    BAG_TOTAL = 1 << BAG_BITS  # what the importances of a bag add up to, and its weights too
    FIRST_TARGET_IMPORTANCE = BAG_TOTAL // 4
    UNANIMOUS_LOG_ODDS = 4  # if every component votes 1, however many there are

cdef struct Bags:
    # The positive bag comes first, then the negative one.
    int count
    const Curves* curves
    int vote_log_odds  # in Q12 log odds
    const int16_t* patches[MAX_INSTANCES]
    int32_t importances[MAX_INSTANCES]  # in the bag likelihood
    int32_t weights[MAX_INSTANCES]  # in the squared error
    int32_t log_odds[MAX_INSTANCES]  # from the components trained so far, in Q16
    # Of the component being trained.
    int32_t gains[MAX_INSTANCES]
    int16_t features[MAX_INSTANCES * FEATURE_SIZE]


cdef inline void prepare_bags(Bags* bags, const Curves* curves, int components, const int16_t* first_target) noexcept:
    bags.curves = curves
    bags.vote_log_odds = UNANIMOUS_LOG_ODDS * UNIT // components
    bags.patches[POSITIVES - 1] = first_target
    bags.importances[POSITIVES - 1] = FIRST_TARGET_IMPORTANCE


cdef inline void _scale_to(int32_t* weights, int count, int wanted) noexcept nogil:
    cdef int index, total = 0
    for index in range(count):
        total += weights[index]
    cdef int factor = (wanted << 15) // total
    for index in range(count):
        weights[index] = (weights[index] * factor + (1 << 14)) >> 15


cdef inline void draw_bags(
    Bags* bags, Patches patches, Match match, int negatives, uint64_t* random_state
) noexcept nogil:
    """Step 5 of the paper's procedure. A positive counts exp(-d * d) at the distance d from the match.

    That is its weight in the squared error, and its exponent in the noisy-OR. The match may lie between positions, so
    these weights also tell the model where the target is within a tile.
    """
    cdef Offset offsets[MAX_INSTANCES]
    cdef int index, x, y
    for index in range(fill_disc(match.offset, POSITIVE_RADIUS, 1, offsets)):
        x, y = offsets[index].x * 256 - match.x, offsets[index].y * 256 - match.y
        bags.patches[index] = patch_at(patches, offsets[index])
        bags.importances[index] = decay(bags.curves, x * x + y * y)
    _scale_to(bags.importances, POSITIVES - 1, BAG_TOTAL - FIRST_TARGET_IMPORTANCE)
    draw_ring(random_state, match.offset, NEGATIVE_INNER, NEGATIVE_OUTER, SEARCH_REACH, negatives, offsets)
    for index in range(negatives):
        bags.patches[POSITIVES + index] = patch_at(patches, offsets[index])
        bags.importances[POSITIVES + index] = BAG_TOTAL // negatives
    bags.count = POSITIVES + negatives
    for index in range(bags.count):
        bags.weights[index] = bags.importances[index]
        bags.log_odds[index] = 0


cdef inline void read_features(Bags* bags, const ComponentTables* tables, Reader reader) noexcept nogil:
    cdef int index
    for index in range(bags.count):
        bags.gains[index] = normalising_gain(tables, reader, bags.patches[index])
    for index in range(bags.count):
        read_feature(bags.patches[index], reader.block, bags.gains[index], bags.features + index * FEATURE_SIZE)


cdef inline int32_t _log_odds_of(const Bags* bags, int vote) noexcept nogil:
    return (vote * bags.vote_log_odds) >> 8


cdef inline int32_t _evidence(const Bags* bags, const int16_t* votes, int first, int end) noexcept nogil:
    cdef int index
    cdef int64_t total = 0
    for index in range(first, end):
        total += <int64_t>bags.importances[index] * softplus(
            bags.curves, bags.log_odds[index] + _log_odds_of(bags, votes[index])
        )
    return total >> BAG_BITS


cdef inline int32_t bag_loss(const Bags* bags, const int16_t* votes) noexcept nogil:
    """The negative log likelihood of both bags with one more component's votes, in Q16 (Eqs. 8 to 13).

    The positive bag is a noisy-OR (Eq. 10). The negative one costs the mean of -ln(1 - p), and not the printed -ln p.
    """
    return (
        positive_bag_loss(bags.curves, _evidence(bags, votes, 0, POSITIVES))
        + _evidence(bags, votes, POSITIVES, bags.count)
    )


cdef inline void _reweigh(Bags* bags, const int16_t* votes, int label, int first, int end) noexcept nogil:
    """Adding 1 to each vote keeps the exponent's sign, and scaling the weights takes it out again."""
    cdef int index, kept
    for index in range(first, end):
        kept = decay(bags.curves, _log_odds_of(bags, UNIT + label * votes[index]))
        bags.weights[index] = (bags.weights[index] * kept + (1 << 14)) >> 15
    _scale_to(bags.weights + first, end - first, BAG_TOTAL)


cdef inline void boost(Bags* bags, const int16_t* votes) noexcept nogil:
    """Accept a component's votes, and shift weight to the instances that it got wrong (lines 12 and 13).

    The paper multiplies a weight by exp(-y f), and we by exp(-4 y f / M) for M components. Otherwise the first few
    would leave the others nothing to learn from.
    """
    cdef int index
    for index in range(bags.count):
        bags.log_odds[index] += _log_odds_of(bags, votes[index])
    _reweigh(bags, votes, 1, 0, POSITIVES)
    _reweigh(bags, votes, -1, POSITIVES, bags.count)
