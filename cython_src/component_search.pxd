"""Find the patch that Gra-MIL's components vote for most (steps 1 to 4 of the paper's procedure)."""

from libc.stdint cimport int16_t, int32_t

from component cimport Component, ComponentTables, add_votes
from peak cimport parabola_top
from sampling cimport Offset, fill_disc
from vector cimport LANES

cdef enum:
    SEARCH_RADIUS = 11  # TUNE in tiles; no match is farther than this along either axis
    SEARCH_SPACING = 2  # TUNE
    MAX_CANDIDATES = 160

cdef struct Classifier:
    ComponentTables tables
    Component* components
    int count

cdef struct Patches:
    # The patches of one integral histogram.
    const int16_t* middle  # the top left node of the patch in the window's middle
    int stride

cdef struct Match:
    Offset offset
    int x, y  # the same between positions, in Q8
    int vote  # the mean over the components, in Q12


cdef inline const int16_t* patch_at(Patches patches, Offset offset) noexcept nogil:
    return patches.middle + offset.y * patches.stride + offset.x * LANES


cdef inline void score_patches(
    const Classifier* classifier, Patches patches, const Offset* offsets, int count, int32_t* scores
) noexcept nogil:
    """The strong classifier F."""
    cdef const int16_t* corners[MAX_CANDIDATES]
    cdef int index
    for index in range(count):
        corners[index] = patch_at(patches, offsets[index])
        scores[index] = 0
    for index in range(classifier.count):
        add_votes(&classifier.tables, &classifier.components[index], corners, count, scores)


cdef inline Offset _best_in_disc(
    const Classifier* classifier, Patches patches, Offset centre, int radius, int spacing
) noexcept nogil:
    """The centre wins a tie, so that a blank frame moves nothing."""
    cdef Offset offsets[MAX_CANDIDATES]
    cdef int32_t scores[MAX_CANDIDATES]
    cdef int index, best = 0, count = fill_disc(centre, radius, spacing, offsets)
    score_patches(classifier, patches, offsets, count, scores)
    for index in range(count):
        if scores[index] > scores[best]:
            best = index
    return offsets[best]


cdef inline Match best_match(const Classifier* classifier, Patches patches) noexcept nogil:
    """Search a coarse grid, then the 3x3 positions around its best, then between positions."""
    cdef Offset best = _best_in_disc(classifier, patches, Offset(0, 0), SEARCH_RADIUS, SEARCH_SPACING)
    best = _best_in_disc(classifier, patches, best, 2, 1)
    cdef Offset cross[5]
    cdef int32_t scores[5]
    cross[0] = cross[1] = cross[2] = cross[3] = cross[4] = best
    cross[1].x -= 1
    cross[2].x += 1
    cross[3].y -= 1
    cross[4].y += 1
    score_patches(classifier, patches, cross, 5, scores)
    return Match(
        best,
        best.x * 256 + parabola_top(scores[1], scores[0], scores[2], 128),
        best.y * 256 + parabola_top(scores[3], scores[0], scores[4], 128),
        scores[0] // classifier.count,
    )
