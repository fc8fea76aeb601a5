"""The confidence of a match, in Q12: about 1 on an ordinary frame and about 0 on background, for every target.

Each score counts against its running mean for this target, since a rigid object always matches better than a runner.
"""

from common.fixed cimport UNIT, clamp
from fields.parameters cimport Parameters
from fields.template cimport Similarity

cdef struct MatchScores:
    int response, similarity, means_distance
    int long_term_similarity  # the similarity to the average or first patch alone

cdef struct Baseline:
    int response, similarity, long_term_similarity, frames


cdef inline Baseline first_baseline(const Parameters* parameters) noexcept nogil:
    return Baseline(parameters.first_response, parameters.first_similarity, parameters.first_similarity, 2)


cdef inline MatchScores match_scores(const Parameters* parameters, int response, Similarity similarity) noexcept nogil:
    return MatchScores(
        response,
        similarity.to_average + (similarity.to_latest - similarity.to_average) * parameters.latest_share // UNIT,
        min(similarity.means_distance, parameters.largest_means_distance),
        similarity.to_average,
    )


cdef inline int match_confidence(
    const Parameters* parameters, const Baseline* baseline, MatchScores scores
) noexcept nogil:
    cdef int expected = parameters.typical_similarity + (
        baseline.similarity - parameters.typical_similarity
    ) * parameters.baseline_share // UNIT
    return UNIT + (
        parameters.response_weight * (clamp(scores.response * UNIT // baseline.response, 0, UNIT * 11 // 10) - UNIT)
        + parameters.similarity_weight * (scores.similarity - expected)
        - parameters.means_weight * (scores.means_distance - parameters.typical_means_distance)
    ) // UNIT


cdef inline bint is_unfamiliar(
    const Parameters* parameters, const Baseline* baseline, MatchScores scores
) noexcept nogil:
    """A slow occluder changes little from frame to frame, so match_confidence misses it."""
    return scores.long_term_similarity < baseline.long_term_similarity * parameters.unfamiliar_share // UNIT


cdef inline void update_baseline(const Parameters* parameters, Baseline* baseline, MatchScores scores) noexcept nogil:
    baseline.frames = min(baseline.frames + 1, parameters.baseline_frames)
    baseline.response = max(
        baseline.response + (scores.response - baseline.response) // baseline.frames, parameters.least_response
    )
    baseline.similarity += (scores.similarity - baseline.similarity) // baseline.frames
    baseline.long_term_similarity += (scores.long_term_similarity - baseline.long_term_similarity) // (
        parameters.long_term_fall_frames if scores.long_term_similarity < baseline.long_term_similarity
        else parameters.long_term_rise_frames
    )
