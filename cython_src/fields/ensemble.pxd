"""The components, and the one filter that they fold into.

A component's score is linear in the cell features, so the sum of all scores is a single filter: each
cell's weights are shared among the taps that it covers. Searching then costs one product per tap.
"""

from libc.stdint cimport int16_t, int64_t, uint64_t
from libc.string cimport memset

from common.arena cimport Arena, reserve
from common.block cimport NODE, Block, BlockSlope, Span
from common.fixed cimport clamp, random_below
from common.vector cimport *
from fields.geometry cimport Geometry

cdef enum:
    TAP = 2 * NODE
    SMALLEST_CELL = 3 * TAP // 4
    LARGEST_CELL = 5 * TAP // 4
    MOST_TAPS = 4  # that two cells can touch along one axis

cdef struct Coverage:
    int first, count  # of the taps
    int16_t shares[MOST_TAPS][2]  # of each tap that each cell covers, in Q15

cdef struct Component:
    int16_t weights[4 * LANES]  # Q16
    int16_t direction[4 * LANES]  # of steepest descent for the weights
    Block block, home
    Coverage x, y
    BlockSlope slope

cdef struct Ensemble:
    Component* components
    int count
    int width, height  # in taps
    int16_t* filter  # Q16


cdef inline int reserve_ensemble(
    Arena* arena, Ensemble* ensemble, const Geometry* geometry, int count, uint64_t* random_state
) except -1:
    """Components tile the filter. Any left over lie at random."""
    cdef int index, width = geometry.x.taps, height = geometry.y.taps, columns = width // 2, left, top
    cdef Component* component
    ensemble.count, ensemble.width, ensemble.height = count, width, height
    ensemble.components = <Component*>reserve(arena, count * sizeof(Component))
    ensemble.filter = <int16_t*>reserve(arena, width * height * LANES * sizeof(int16_t))
    for index in range(count):
        left, top = index % columns * 2 * TAP, index // columns * 2 * TAP
        if top >= height * TAP:
            left = random_below(random_state, (width - 2) * TAP)
            top = random_below(random_state, (height - 2) * TAP)
        component = &ensemble.components[index]
        component.block = component.home = Block(Span(left, left + TAP), Span(top, top + TAP))
        cover_taps(component)
    return 0


cdef inline void _cover_span(Span span, Coverage* coverage) noexcept nogil:
    cdef int end = 2 * span.middle - span.start, tap, left
    coverage.first = span.start // TAP
    coverage.count = (end + TAP - 1) // TAP - coverage.first
    for tap in range(coverage.count):
        left = (coverage.first + tap) * TAP
        coverage.shares[tap][0] = clamp((min(span.middle, left + TAP) - max(span.start, left)) * 64, 0, 32767)
        coverage.shares[tap][1] = clamp((min(end, left + TAP) - max(span.middle, left)) * 64, 0, 32767)


cdef inline void cover_taps(Component* component) noexcept nogil:
    _cover_span(component.block.x, &component.x)
    _cover_span(component.block.y, &component.y)


cdef inline lanes _mix(lanes first, lanes second, const int16_t* shares) noexcept nogil:
    return lanes_add(lanes_scale(first, lanes_all(shares[0])), lanes_scale(second, lanes_all(shares[1])))


cdef inline void fold(Ensemble* ensemble) noexcept nogil:
    """Rebuild the filter from the components."""
    cdef int index, x, y, down = ensemble.width * LANES
    cdef Component* component
    cdef const int16_t* weights
    cdef int16_t* tap
    cdef lanes upper, lower
    memset(ensemble.filter, 0, ensemble.height * down * sizeof(int16_t))
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        weights = component.weights
        for x in range(component.x.count):
            upper = _mix(lanes_load(weights), lanes_load(weights + LANES), component.x.shares[x])
            lower = _mix(lanes_load(weights + 2 * LANES), lanes_load(weights + 3 * LANES), component.x.shares[x])
            tap = ensemble.filter + component.y.first * down + (component.x.first + x) * LANES
            for y in range(component.y.count):
                lanes_store(tap, lanes_add_saturating(lanes_load(tap), _mix(upper, lower, component.y.shares[y])))
                tap += down


cdef inline lanes _plus_share(lanes total, lanes value, int16_t share) noexcept nogil:
    return lanes_add(total, lanes_scale(value, lanes_all(share)))


cdef inline int64_t unfold(Ensemble* ensemble, const int16_t* filter_direction) noexcept nogil:
    """Turn a direction for the filter into one for each component, by the chain rule. Return their squared length."""
    cdef int index, x, y, cell, down = ensemble.width * LANES
    cdef int64_t length = 0
    cdef Component* component
    cdef const int16_t* tap
    cdef lanes upper, lower
    cdef lanes cells[4]
    cdef sums squares
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        cells[0] = cells[1] = cells[2] = cells[3] = lanes_all(0)
        for x in range(component.x.count):
            upper = lower = lanes_all(0)
            tap = filter_direction + component.y.first * down + (component.x.first + x) * LANES
            for y in range(component.y.count):
                upper = _plus_share(upper, lanes_load(tap), component.y.shares[y][0])
                lower = _plus_share(lower, lanes_load(tap), component.y.shares[y][1])
                tap += down
            for cell in range(2):
                cells[cell] = _plus_share(cells[cell], upper, component.x.shares[x][cell])
                cells[cell + 2] = _plus_share(cells[cell + 2], lower, component.x.shares[x][cell])
        squares = sums_zero()
        for cell in range(4):
            cells[cell] = lanes_clamp(cells[cell], 2047)
            squares = sums_add_products(squares, cells[cell], cells[cell])
            lanes_store(component.direction + cell * LANES, cells[cell])
        length += sums_total(squares)
    return length
