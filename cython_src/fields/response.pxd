"""The filter's response at every position, and the best position for the target. Scores are in Q12."""

from libc.stdint cimport int16_t, int32_t

from common.arena cimport Arena, reserve
from common.fixed cimport UNIT
from common.histogram cimport Integral, lane_sum, node_at
from common.likelihood cimport Curves, decay
from common.peak cimport Peak, ScoreMap, peak_at
from common.vector cimport *
from fields.ensemble cimport Ensemble
from fields.geometry cimport FULL_LIKELIHOOD, LIKELIHOOD_LANE, Geometry, Point
from fields.parameters cimport Parameters

cdef enum:
    BATCH = 4

cdef struct Response:
    const Parameters* parameters
    # Both maps have the feature map's stride, so one index serves all three.
    ScoreMap filter, combined
    int* pending
    int reach  # the most rows or columns on either side of the middle one
    int* nearness  # of each to the middle one, in Q12, and indexed from it

cdef struct Match:
    Point position  # Q8
    int response


cdef inline int reserve_response(
    Arena* arena, Response* response, const Parameters* parameters, const Geometry* geometry
) except -1:
    response.parameters = parameters
    cdef int width = geometry.x.positions, height = geometry.y.positions, stride = geometry.x.cells
    response.filter.scores = <int32_t*>reserve(arena, stride * height * sizeof(int32_t))
    response.combined.scores = <int32_t*>reserve(arena, stride * height * sizeof(int32_t))
    response.pending = <int*>reserve(arena, (width * height + BATCH) * sizeof(int))
    response.reach = width // 2
    response.nearness = <int*>reserve(arena, width * sizeof(int)) + response.reach
    resize_response(response, geometry)
    return 0


cdef inline void resize_response(Response* response, const Geometry* geometry) noexcept nogil:
    """To no more than was reserved."""
    response.filter = ScoreMap(geometry.x.positions, geometry.y.positions, geometry.x.cells, response.filter.scores)
    response.combined = ScoreMap(geometry.x.positions, geometry.y.positions, geometry.x.cells, response.combined.scores)


cdef inline void expect_within(Response* response, const Curves* curves, int distance) noexcept nogil:
    """Set the distance from the middle position, in Q8, at which the cost of being far sets in."""
    cdef int index
    for index in range(response.reach + 1):
        response.nearness[index] = (response.nearness - index)[0] = gaussian(curves, index * 256, distance)


cdef inline int gaussian(const Curves* curves, int distance, int width) noexcept nogil:
    """exp(-distance**2 / (2 * width**2)) in Q12."""
    cdef int ratio = min(256 * max(distance, -distance) // width, 6 * 256)
    return decay(curves, ratio * ratio // 2) >> 4


cdef inline void _score_pending(
    const Ensemble* ensemble, const int16_t* features, Response* response, int count
) noexcept nogil:
    cdef int* pending = response.pending
    cdef int first, member, y
    cdef Py_ssize_t row_length = ensemble.width * LANES, down = response.filter.stride * LANES
    cdef const int16_t* patches[BATCH]
    cdef sums totals[BATCH]
    cdef const int16_t* taps
    cdef const int16_t* row_end
    cdef lanes left, right
    for member in range(BATCH):
        pending[count + member] = pending[0]
    for first in range(0, count, 4):
        for member in range(BATCH):
            patches[member], totals[member] = features + pending[first + member] * LANES, sums_zero()
        taps = ensemble.filter
        for y in range(ensemble.height):
            row_end = taps + row_length
            while taps < row_end:
                left, right = lanes_load(taps), lanes_load(taps + LANES)
                taps += 2 * LANES
                for member in range(BATCH):
                    totals[member] = sums_add_products(
                        sums_add_products(totals[member], left, lanes_load(patches[member])),
                        right, lanes_load(patches[member] + LANES),
                    )
                    patches[member] += 2 * LANES
            for member in range(BATCH):
                patches[member] += down - row_length
        for member in range(BATCH):
            response.filter.scores[pending[first + member]] = sums_total(totals[member]) >> 15


cdef inline int _queue_between(
    Response* response, int left, int top, int one_way, int other_way, int notable, int count
) noexcept nogil:
    """Visit every second position from (left, top). Its neighbours lie the two ways and their opposites."""
    cdef ScoreMap grid = response.filter
    cdef const int32_t* around
    cdef int x, y, index, a, b, c, d
    for y in range(top, grid.height, 2):
        for x in range(left, grid.width, 2):
            index = y * grid.stride + x
            around = grid.scores + index
            a, b = (around - one_way)[0], around[one_way]
            c, d = a, b
            if 0 < x < grid.width - 1 and 0 < y < grid.height - 1:
                c, d = (around - other_way)[0], around[other_way]
            grid.scores[index] = (a + b + c + d) >> 2
            response.pending[count] = index
            count += max(a, b, c, d) > notable
    return count


cdef inline void respond(const Ensemble* ensemble, const int16_t* features, Response* response) noexcept nogil:
    """Score every second position each way, then those between, but only where the response is not flat and low."""
    cdef ScoreMap grid = response.filter
    cdef int x, y, index, count = 0, best = 0
    for y in range(0, grid.height, 2):
        for x in range(0, grid.width, 2):
            response.pending[count] = y * grid.stride + x
            count += 1
    _score_pending(ensemble, features, response, count)
    for index in range(count):
        best = max(best, grid.scores[response.pending[index]])
    cdef int notable = max(best * response.parameters.refine_share // UNIT, response.parameters.refine_score)
    count = _queue_between(response, 1, 1, grid.stride + 1, grid.stride - 1, notable, 0)
    _score_pending(ensemble, features, response, count)
    count = _queue_between(response, 1, 0, 1, grid.stride, notable, 0)
    count = _queue_between(response, 0, 1, grid.stride, 1, notable, count)
    _score_pending(ensemble, features, response, count)


cdef inline Match best_match(
    Response* response, const Integral* integral, const Geometry* geometry, bint expected
) noexcept nogil:
    """Mix in the box's mean colour likelihood and take the peak. If the target is `expected`, near beats far."""
    cdef ScoreMap grid = response.combined
    cdef int across = geometry.x.target_tiles * LANES, down = geometry.y.target_tiles * integral.stride
    cdef int colour_gain = (response.parameters.colour_share << 16) // (
        FULL_LIKELIHOOD * geometry.x.target_tiles * geometry.y.target_tiles
    )
    cdef int cost = response.parameters.distance_cost if expected else 0
    cdef int x, y, score, row_cost, column = grid.width // 2, row = grid.height // 2, best = 0
    cdef const int* nearness = response.nearness - column
    cdef const int16_t* box
    for y in range(grid.height):
        box = node_at(integral, 2, 2 * y + 2) + LIKELIHOOD_LANE
        row_cost = cost * nearness[y] >> 12
        for x in range(grid.width):
            score = response.filter.scores[y * grid.stride + x] * (UNIT - response.parameters.colour_share) >> 12
            score += lane_sum(box + 2 * x * LANES, across, down) * colour_gain >> 16
            grid.scores[y * grid.stride + x] = score
            score *= UNIT - cost + (row_cost * nearness[x] >> 12)
            if score > best:
                best, column, row = score, x, y
    cdef Peak peak = _local_maximum(&grid, column, row)
    return Match(Point(peak.x, peak.y), _height_between(&response.filter, peak))


cdef inline Peak _local_maximum(const ScoreMap* grid, int column, int row) noexcept nogil:
    """The distance cost chooses the hill, but must not drag the peak off its top."""
    cdef int x, y, best_column = column, best_row = row
    for y in range(max(row - 1, 0), min(row + 2, grid.height)):
        for x in range(max(column - 1, 0), min(column + 2, grid.width)):
            if grid.scores[y * grid.stride + x] > grid.scores[best_row * grid.stride + best_column]:
                best_column, best_row = x, y
    return peak_at(grid, best_column, best_row)


cdef inline int _height_between(const ScoreMap* grid, Peak peak) noexcept nogil:
    """The height of the parabola's top. Without it, a target between two positions would seem weaker."""
    cdef const int32_t* score = grid.scores + peak.row * grid.stride + peak.column
    cdef int height = score[0], across = peak.x - 256 * peak.column, down = peak.y - 256 * peak.row
    if across:
        height += across * (score[1] - (score - 1)[0]) >> 10
    if down:
        height += down * (score[grid.stride] - (score - grid.stride)[0]) >> 10
    return height
