"""Find the patch that Gra-MIL's components vote for most (steps 1 to 4 of the paper's procedure)."""

from libc.stdint cimport int16_t, int32_t

from common.peak cimport parabola_top
from common.sampling cimport Offset, fill_disc, squared_distance
from common.vector cimport LANES
from gramil.component cimport Component, ComponentTables, add_votes

cdef enum:
    SEARCH_RADIUS = 11  # in tiles; no match is farther than this along either axis
    SEARCH_REACH = SEARCH_RADIUS + 1  # its neighbours are read too
    MAX_CANDIDATES = SEARCH_RADIUS * SEARCH_RADIUS  # the square around the coarse grid
    DISTANCE_COST = 18  # taken from the mean vote, in Q12, per squared tile moved

cdef struct Classifier:
    ComponentTables tables
    Component* components
    int count

cdef struct Patches:
    # The patches of one integral histogram.
    const int16_t* middle  # the top left node of the patch in the window's middle
    int stride

cdef struct Candidates:
    int count
    Offset offsets[MAX_CANDIDATES]
    int32_t scores[MAX_CANDIDATES]

cdef struct Match:
    Offset offset
    int x, y  # the same between positions, in Q8
    int vote  # the mean over the components, in Q12


cdef inline const int16_t* patch_at(Patches patches, Offset offset) noexcept nogil:
    return patches.middle + offset.y * patches.stride + offset.x * LANES


cdef inline void score_candidates(const Classifier* classifier, Patches patches, Candidates* candidates) noexcept nogil:
    """The strong classifier F."""
    cdef const int16_t* origins[MAX_CANDIDATES]
    cdef int index
    for index in range(candidates.count):
        origins[index] = patch_at(patches, candidates.offsets[index])
        candidates.scores[index] = 0
    for index in range(classifier.count):
        add_votes(&classifier.tables, &classifier.components[index], origins, candidates.count, candidates.scores)


cdef inline Offset _best(const Candidates* candidates, int distance_cost) noexcept nogil:
    """The first candidate wins a tie, so that a blank frame moves nothing."""
    cdef int index, score, best = 0, best_score = candidates.scores[0]
    for index in range(1, candidates.count):
        score = candidates.scores[index] - distance_cost * squared_distance(candidates.offsets[index], Offset(0, 0))
        if score > best_score:
            best, best_score = index, score
    return candidates.offsets[best]


cdef inline Match best_match(const Classifier* classifier, Patches patches) noexcept nogil:
    """Eq. 1. Search every second position, then the 3x3 around the best, then between positions.

    The paper scores every position. Here about 110 patches give a place that is finer than a tile.
    """
    cdef Candidates candidates
    cdef int32_t* scores = candidates.scores
    cdef int index, background = 0
    candidates.count = fill_disc(Offset(0, 0), SEARCH_RADIUS, 2, candidates.offsets)
    score_candidates(classifier, patches, &candidates)
    # A vote that the whole window gets, as a blank one may, says nothing of the target.
    for index in range(candidates.count):
        background += scores[index]
    background = max(background, 0) // candidates.count

    cdef Offset best = _best(&candidates, DISTANCE_COST * classifier.count)
    candidates.count = fill_disc(best, 2, 1, candidates.offsets)
    score_candidates(classifier, patches, &candidates)

    best = _best(&candidates, 0)
    candidates.count = 5
    candidates.offsets[0] = best
    candidates.offsets[1], candidates.offsets[2] = Offset(best.x - 1, best.y), Offset(best.x + 1, best.y)
    candidates.offsets[3], candidates.offsets[4] = Offset(best.x, best.y - 1), Offset(best.x, best.y + 1)
    score_candidates(classifier, patches, &candidates)
    return Match(
        best,
        best.x * 256 + parabola_top(scores[1], scores[0], scores[2], 128),
        best.y * 256 + parabola_top(scores[3], scores[0], scores[4], 128),
        (scores[0] - background) // classifier.count,
    )
