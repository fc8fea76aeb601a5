"""A component's shape: a block of 2x2 equal cells, given by the two corners of its first cell."""

from libc.stdint cimport int16_t, int64_t

from common.fixed cimport clamp
from common.histogram cimport Integral, cell_sum
from common.vector cimport *

cdef enum:
    NODE = 256  # the distance between two nodes of an integral; corners are in Q8

cdef struct Span:
    # Along one axis the block's three grid lines are start, middle and 2 * middle - start.
    int start, middle

cdef struct Block:
    Span x, y

cdef struct SpanSlope:
    int64_t start, middle

cdef struct BlockSlope:
    SpanSlope x, y

cdef struct PlacedBlock:
    # A block rounded to nodes, as distances in values within one integral.
    int origin, across, down


cdef inline void confine(Span* span, int smallest_cell, int length) noexcept nogil:
    """Keep the block within 0 to length, and its cells from collapsing."""
    cdef int cell = clamp(span.middle - span.start, smallest_cell, length // 2)
    span.middle = clamp(span.middle, cell, length - cell)
    span.start = span.middle - cell


cdef inline int nearest_node(int position) noexcept nogil:
    return (position + NODE // 2) >> 8


cdef inline PlacedBlock place_block(const Block* block, const Integral* integral) noexcept nogil:
    """Rounding keeps the cells equal, so the far edge may land a node beyond the block's own."""
    cdef int left = nearest_node(block.x.start), top = nearest_node(block.y.start)
    return PlacedBlock(
        left * LANES + top * integral.stride,
        (nearest_node(block.x.middle) - left) * LANES,
        (nearest_node(block.y.middle) - top) * integral.stride,
    )


cdef inline void read_cells(const int16_t* patch, PlacedBlock block, lanes* cells) noexcept nogil:
    """The four cell sums, row by row, in the patch whose top left node is `patch`."""
    cdef const int16_t* origin = patch + block.origin
    cells[0] = cell_sum(origin, block.across, block.down)
    cells[1] = cell_sum(origin + block.across, block.across, block.down)
    cells[2] = cell_sum(origin + block.down, block.across, block.down)
    cells[3] = cell_sum(origin + block.down + block.across, block.across, block.down)


cdef inline SpanSlope _span_slope(
    const int16_t* origin, int node, int along, int beside, const int16_t* weights, int next_along, int next_beside
) noexcept nogil:
    """Moving a grid line hands a strip from the cell after it to the cell before it."""
    cdef int64_t lines[3]
    cdef int line, row
    cdef lanes strip
    cdef const int16_t* after
    cdef sums gained, given
    for line in range(3):
        gained = given = sums_zero()
        for row in range(2):
            strip = cell_sum(origin + line * along + row * beside - node, 2 * node, beside)
            after = weights + line * next_along + row * next_beside
            if line > 0:
                gained = sums_add_products(gained, strip, lanes_load(after - next_along))
            if line < 2:
                given = sums_add_products(given, strip, lanes_load(after))
        lines[line] = <int64_t>sums_total(gained) - sums_total(given)
    return SpanSlope(lines[0] - lines[2], lines[1] + 2 * lines[2])


cdef inline BlockSlope corner_slopes(
    const int16_t* patch, int stride, PlacedBlock block, const int16_t* weights
) noexcept nogil:
    """How `weights` (4 x 16) times the cell sums changes as each corner moves from one node before to one after.

    The integral needs a node to spare on every side of the block.
    """
    cdef const int16_t* origin = patch + block.origin
    return BlockSlope(
        _span_slope(origin, LANES, block.across, block.down, weights, LANES, 2 * LANES),
        _span_slope(origin, stride, block.down, block.across, weights, 2 * LANES, LANES),
    )
