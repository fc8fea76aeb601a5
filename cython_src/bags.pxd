"""One frame's training patches for Gra-MIL, with their boosting weights and their bag likelihood."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from component cimport FEATURE_SIZE, ComponentTables, Reader, normalising_gain, read_feature
from component_search cimport SEARCH_RADIUS, Match, Patches, patch_at
from likelihood cimport ONE, Curves, decay, positive_bag_loss, softplus
from sampling cimport Offset, draw_ring, fill_disc

cdef enum:
    MAX_INSTANCES = 128
    POSITIVE_RADIUS = 2  # TUNE in tiles
    POSITIVE_FALLOFF = 16  # TUNE
    NEGATIVE_INNER = 3  # TUNE
    NEGATIVE_OUTER = 11  # TUNE
    SAMPLE_REACH = 12  # TUNE
    BOOST = 16  # TUNE
    ODDS = 64  # TUNE
    FIRST_SHARE = 0  # TUNE
    FIRST_COUNT = 1  # TUNE
    HALF = 16384

cdef struct Bags:
    # The positive bag comes first, then the negative one.
    int positives, count
    const int16_t* patches[MAX_INSTANCES]
    int32_t importance[MAX_INSTANCES]  # Q15
    int32_t weights[MAX_INSTANCES]  # Q15
    int32_t scores[MAX_INSTANCES]  # the votes so far, in Q12
    int32_t gains[MAX_INSTANCES]
    int16_t features[MAX_INSTANCES * FEATURE_SIZE]


cdef inline void _scale_to(int32_t* weights, int count, int wanted) noexcept nogil:
    cdef int index, total = 1
    for index in range(count):
        total += weights[index]
    cdef int factor = (wanted << 15) // total
    for index in range(count):
        weights[index] = (weights[index] * factor) >> 15


cdef inline void draw_bags(
    Bags* bags, const Curves* curves, Patches patches, Patches first, Match match, int negatives, uint64_t* random_state
) noexcept nogil:
    cdef Offset offsets[MAX_INSTANCES]
    cdef int index, x, y, near = fill_disc(match.offset, POSITIVE_RADIUS, 1, offsets)
    for index in range(near):
        x, y = offsets[index].x * 256 - match.x, offsets[index].y * 256 - match.y
        bags.importance[index] = decay(curves, (x * x + y * y) * POSITIVE_FALLOFF // 16)
        bags.patches[index] = patch_at(patches, offsets[index])
    _scale_to(bags.importance, near, HALF - FIRST_SHARE * 164)
    bags.patches[near] = first.middle
    bags.importance[near] = FIRST_SHARE * 164
    bags.positives = near + 1
    bags.count = bags.positives + negatives
    draw_ring(random_state, match.offset, NEGATIVE_INNER, NEGATIVE_OUTER, SAMPLE_REACH, negatives, offsets)
    for index in range(negatives):
        bags.patches[bags.positives + index] = patch_at(patches, offsets[index])
        bags.importance[bags.positives + index] = HALF // negatives
    for index in range(bags.count):
        bags.weights[index] = bags.importance[index]
        bags.scores[index] = 0


cdef inline void read_features(Bags* bags, const ComponentTables* tables, Reader reader) noexcept nogil:
    cdef int index
    for index in range(bags.count):
        bags.gains[index] = normalising_gain(tables, reader, bags.patches[index])
        read_feature(bags.patches[index], reader.block, bags.gains[index], bags.features + index * FEATURE_SIZE)


cdef inline int32_t bag_loss(const Bags* bags, const Curves* curves, const int16_t* votes, int components) noexcept nogil:
    cdef int index, gain = ODDS * 256 // components
    cdef int64_t evidence = 0, negative = 0
    for index in range(bags.positives):
        evidence += <int64_t>bags.importance[index] * softplus(curves, ((bags.scores[index] + votes[index]) * gain) >> 8)
    for index in range(bags.positives, bags.count):
        negative += <int64_t>bags.importance[index] * softplus(curves, ((bags.scores[index] + votes[index]) * gain) >> 8)
    return positive_bag_loss(curves, evidence >> 14) + (negative >> 14)


cdef inline void boost(Bags* bags, const Curves* curves, const int16_t* votes, int components) noexcept nogil:
    cdef int index, gain = BOOST * 256 // components
    for index in range(bags.count):
        bags.scores[index] += votes[index]
        bags.weights[index] = 1 + ((bags.weights[index] * decay(curves, ((4096 + (votes[index] if index < bags.positives else -votes[index])) * gain) >> 8)) >> 15)
    _scale_to(bags.weights, bags.positives, HALF)
    _scale_to(bags.weights + bags.positives, bags.count - bags.positives, HALF)
