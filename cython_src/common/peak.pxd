"""Find the best position on a map of scores."""

from libc.stdint cimport int32_t, int64_t

from common.fixed cimport clamp

cdef struct ScoreMap:
    int width, height, stride
    int32_t* scores

cdef struct Peak:
    int column, row
    int x, y  # between positions, in Q8
    int32_t score


cdef inline int parabola_top(int64_t before, int64_t middle, int64_t after, int limit) noexcept nogil:
    """Where the parabola through three scores peaks, in Q8 steps from the middle one, within the limit."""
    cdef int64_t curvature = 2 * middle - before - after
    if curvature <= 0:
        return limit if after > before else -limit if after < before else 0
    return clamp((after - before) * 128 // curvature, -limit, limit)


cdef inline Peak peak_at(const ScoreMap* grid, int column, int row) noexcept nogil:
    cdef const int32_t* score = grid.scores + row * grid.stride + column
    cdef Peak peak = Peak(column, row, column * 256, row * 256, score[0])
    if 0 < column < grid.width - 1:
        peak.x += parabola_top((score - 1)[0], score[0], score[1], 128)
    if 0 < row < grid.height - 1:
        peak.y += parabola_top((score - grid.stride)[0], score[0], score[grid.stride], 128)
    return peak


cdef inline Peak highest_peak(const ScoreMap* grid) noexcept nogil:
    """The middle of the map wins a tie, so that a blank frame moves nothing."""
    cdef int column, row, best_column = grid.width // 2, best_row = grid.height // 2
    cdef int32_t best = grid.scores[best_row * grid.stride + best_column]
    for row in range(grid.height):
        for column in range(grid.width):
            if grid.scores[row * grid.stride + column] > best:
                best, best_column, best_row = grid.scores[row * grid.stride + column], column, row
    return peak_at(grid, best_column, best_row)
