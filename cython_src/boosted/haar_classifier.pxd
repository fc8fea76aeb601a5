"""A pool of Haar features with their weak learners: search a window with the chosen ones, and train them all.

A position is the top left corner of a patch in the window. The coarse grid is the positions COARSE_STEP apart.
"""

from libc.stdint cimport int16_t, int32_t, uint64_t
from libc.string cimport memset

from boosted.bag_models cimport BAG_REACH, BAG_SIDE, MAX_INSTANCES, POSITIVES
from boosted.boosting cimport MAX_POOL, TO_Q16, Candidates
from boosted.gaussian cimport Batch, Spread, WeakLearner, learn_gaussian, weak_scores, weighted_batch
from boosted.haar cimport *
from common.arena cimport Arena, reserve
from common.fixed cimport clamp, random_below
from common.peak cimport Peak, ScoreMap, highest_peak
from common.sampling cimport Offset, squared_distance
from common.vector cimport *
from common.window cimport Window, reserve_window

cdef enum:
    FIRST = COARSE_STEP  # the coarse grid's first position along each axis, which leaves room for a bag
    LAST = FIRST + (LANES - 1) * COARSE_STEP
    MIDDLE = FIRST + LANES // 2 * COARSE_STEP
    FINE_ROWS = 2 * COARSE_STEP - 1
    SUM_SHIFT = 4  # so that a hundred weak scores fit 16 bits
    NEGATIVE_ROWS = 5
    NEAREST_NEGATIVE = 6
    POSITIVE_SLOTS = 2 * LANES
    NEGATIVE_SLOTS = NEGATIVE_ROWS * LANES

cdef struct Classifier:
    Window window
    SummedImage dense, coarse
    WeakLearner* learners
    const Spread* spreads
    Candidates candidates
    int chosen_count
    int chosen[MAX_POOL]

cdef struct Match:
    Peak peak  # its score is in Q16
    int32_t level  # the mean score over the window

cdef struct Samples:
    Offset target
    int rows[NEGATIVE_ROWS]
    int negatives
    int slots[NEGATIVE_SLOTS]  # which of the coarse grid's positions in those rows are negatives
    int16_t weights[POSITIVE_SLOTS + NEGATIVE_SLOTS]  # Q15; zero in a slot that holds no instance


cdef inline int reserve_classifier(
    Arena* arena, Classifier* classifier, int patch_width, int patch_height, int pool, uint64_t* random_state
) except -1:
    cdef Haar feature
    cdef int index
    reserve_window(arena, &classifier.window, patch_width + LAST + BAG_REACH, patch_height + LAST + BAG_REACH)
    reserve_summed_image(arena, &classifier.dense, &classifier.window, 1, pool)
    reserve_summed_image(arena, &classifier.coarse, &classifier.window, COARSE_STEP, pool)
    classifier.learners = <WeakLearner*>reserve(arena, pool * sizeof(WeakLearner))
    classifier.candidates = Candidates(pool, <int16_t*>reserve(arena, pool * MAX_INSTANCES * sizeof(int16_t)))
    for index in range(pool):
        feature = random_haar(random_state, patch_width, patch_height)
        place_haar(&classifier.dense, index, &feature)
        place_haar(&classifier.coarse, index, &feature)
    return 0


cdef inline void score_rows(
    const Classifier* classifier, const SummedImage* image, int x, int y, int rows, int32_t* scores
) noexcept nogil:
    """The strong classifier H, in Q16, at sixteen columns by `rows` rows of positions, the image's spacing apart."""
    cdef int16_t totals[LANES * LANES]
    cdef const int16_t* first = image.nodes + node_offset(image, x, y)
    cdef int index, row, down = image.spacing * image.stride
    cdef PlacedHaar feature
    cdef WeakLearner learner
    memset(totals, 0, sizeof(totals))
    for index in range(classifier.chosen_count):
        feature, learner = image.features[classifier.chosen[index]], classifier.learners[classifier.chosen[index]]
        for row in range(rows):
            lanes_store(totals + row * LANES, lanes_add(
                lanes_load(totals + row * LANES),
                lanes_shift_right(weak_scores(&learner, haar_values(&feature, first + row * down)), SUM_SHIFT),
            ))
    for index in range(rows * LANES):
        scores[index] = totals[index] * (1 << (TO_Q16 + SUM_SHIFT))


cdef inline Match search_window(const Classifier* classifier, int32_t move_cost) noexcept nogil:
    """Find the best position on the coarse grid, then the best of every position near it.

    On the coarse grid, a position pays `move_cost` times the square of its distance, in grid steps, from the middle.
    The sources score every position within 25 frame pixels alike.
    """
    cdef int32_t scores[LANES * LANES]
    cdef ScoreMap grid = ScoreMap(LANES, LANES, LANES, &scores[0])
    cdef int32_t level = 0
    cdef int column, row
    score_rows(classifier, &classifier.coarse, FIRST, FIRST, LANES, scores)
    for row in range(LANES):
        for column in range(LANES):
            level += scores[row * LANES + column] >> 8
            scores[row * LANES + column] -= move_cost * squared_distance(Offset(column, row), Offset(8, 8))
    cdef Peak peak = highest_peak(&grid)
    cdef int left = clamp(FIRST + peak.column * COARSE_STEP - LANES // 2, FIRST, LAST + 1 - LANES)
    cdef int top = clamp(FIRST + peak.row * COARSE_STEP - FINE_ROWS // 2, FIRST, LAST + 1 - FINE_ROWS)
    grid.height = FINE_ROWS
    score_rows(classifier, &classifier.dense, left, top, FINE_ROWS, scores)
    peak = highest_peak(&grid)
    peak = Peak(left + peak.column, top + peak.row, left * 256 + peak.x, top * 256 + peak.y, peak.score)
    return Match(peak, level)


cdef inline void draw_samples(
    Samples* samples, Offset target, const int32_t* bag_weights, uint64_t* random_state
) noexcept nogil:
    """The negatives are one row of the coarse grid from each band of the window, less the positions near the target.

    The sources scatter about 50 in a ring. We take rows because one vector holds a row of 16 patches.
    """
    cdef int band, slot, height = (LAST - FIRST) // NEGATIVE_ROWS
    cdef Offset position
    cdef bint far
    samples.target = target
    for slot in range(POSITIVES):
        samples.weights[slot] = min(bag_weights[slot] >> 1, 32767)
    for band in range(NEGATIVE_ROWS):
        samples.rows[band] = FIRST + band * height + random_below(random_state, height)
    samples.negatives = 0
    for slot in range(NEGATIVE_SLOTS):
        position = Offset(FIRST + slot % LANES * COARSE_STEP, samples.rows[slot // LANES])
        far = squared_distance(position, target) >= NEAREST_NEGATIVE * NEAREST_NEGATIVE
        samples.weights[POSITIVE_SLOTS + slot] = 32767 * far
        samples.slots[samples.negatives] = slot
        samples.negatives += far


cdef inline void train_pool(Classifier* classifier, const Samples* samples, int rate) noexcept nogil:
    """Update every weak learner, and record its new score for each instance."""
    cdef int16_t values[POSITIVE_SLOTS + NEGATIVE_SLOTS]
    cdef Batch positives = weighted_batch(samples.weights, POSITIVE_SLOTS)
    cdef Batch negatives = weighted_batch(samples.weights + POSITIVE_SLOTS, NEGATIVE_SLOTS)
    cdef SummedImage dense = classifier.dense, coarse = classifier.coarse
    cdef const int16_t* bag = dense.nodes + (samples.target.y - BAG_REACH) * dense.stride + samples.target.x - BAG_REACH
    cdef int feature, index, pool = classifier.candidates.count
    cdef WeakLearner* learner
    cdef int16_t* column
    for feature in range(pool):
        learner, column = &classifier.learners[feature], classifier.candidates.scores + feature
        # Each row of the bag overwrites the unwanted lanes of the row before.
        for index in range(BAG_SIDE):
            lanes_store(values + index * BAG_SIDE, haar_values(&dense.features[feature], bag + index * dense.stride))
        for index in range(NEGATIVE_ROWS):
            lanes_store(values + POSITIVE_SLOTS + index * LANES, haar_values(
                &coarse.features[feature], coarse.nodes + FIRST // COARSE_STEP + samples.rows[index] * coarse.stride
            ))
        learn_gaussian(&learner.target, values, &positives, rate, classifier.spreads)
        learn_gaussian(&learner.background, values + POSITIVE_SLOTS, &negatives, rate, classifier.spreads)
        for index in range(0, POSITIVE_SLOTS + NEGATIVE_SLOTS, 16):
            lanes_store(values + index, weak_scores(learner, lanes_load(values + index)))
        for index in range(POSITIVES):
            column[index * pool] = values[index]
        for index in range(samples.negatives):
            column[(POSITIVES + index) * pool] = values[POSITIVE_SLOTS + samples.slots[index]]
