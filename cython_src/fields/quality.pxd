"""The quality of a match, in Q12: about 1 on an ordinary frame and about 0 on background, for every target.

It measures sameness with the last few frames, so it is quick to fall, but cannot tell that the target was slowly
replaced. The verifier does that. Each score counts against its running mean for this target, since a rigid object
always matches better than a runner.
"""

from common.fixed cimport UNIT, clamp
from fields.pace cimport paced
from fields.parameters cimport Parameters
from fields.template cimport Similarity

cdef struct MatchScores:
    int response, similarity, means_distance, first_similarity

cdef struct Baseline:
    int response, similarity, updates


cdef inline Baseline first_baseline(const Parameters* parameters) noexcept nogil:
    return Baseline(parameters.first_response, parameters.first_similarity, 2)


cdef inline MatchScores match_scores(const Parameters* parameters, int response, Similarity similarity) noexcept nogil:
    cdef int long_term = max(similarity.to_average, similarity.to_first)
    return MatchScores(
        response,
        long_term + (similarity.to_latest - long_term) * parameters.latest_share // UNIT,
        min(similarity.means_distance, parameters.largest_means_distance),
        similarity.to_first,
    )


cdef inline int match_quality(
    const Parameters* parameters, const Baseline* baseline, MatchScores scores
) noexcept nogil:
    cdef int typical = parameters.typical_similarity
    cdef int expected = typical + (baseline.similarity - typical) * parameters.baseline_share // UNIT
    return UNIT + (
        parameters.response_weight * (clamp(scores.response * UNIT // baseline.response, 0, UNIT * 11 // 10) - UNIT)
        + parameters.similarity_weight * (scores.similarity - expected)
        - parameters.means_weight * (scores.means_distance - parameters.typical_means_distance)
    ) // UNIT


cdef inline void update_baseline(
    const Parameters* parameters, Baseline* baseline, MatchScores scores, int pace
) noexcept nogil:
    """At first it is the plain mean of what has been seen."""
    baseline.updates = min(baseline.updates + 1, 256)
    cdef int rate = max(paced(parameters.baseline_rate, pace), 32767 // baseline.updates)
    baseline.response += (scores.response - baseline.response) * rate // 32767
    baseline.response = max(baseline.response, parameters.least_response)
    baseline.similarity += (scores.similarity - baseline.similarity) * rate // 32767
