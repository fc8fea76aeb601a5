"""The integral histogram: sixteen lanes summed over tiles of 2x2 window pixels.

Sums wrap at 16 bits. A cell's sum, the difference of four of them, is still exact while it fits.
"""

from libc.stdint cimport int16_t, uint16_t, uint8_t

from common.arena cimport Arena, reserve
from common.vector cimport *
from common.window cimport Window

cdef struct Integral:
    # Node (x, y) holds the sum over the tiles left of x and above y.
    int width, height  # in tiles; there is one more node each way
    int stride  # in values
    int16_t* nodes

cdef struct TileLookup:
    # A table of further lanes, and each tile's byte offset into it. Rows of tiles are padded to whole vectors.
    const uint8_t* table
    int16_t* rows

cdef struct Histogram:
    Integral integral
    const uint8_t* gradient_table  # see edgetrack.tracking.methods.lookup
    TileLookup tone, colour  # both or neither
    int16_t* table_rows  # scratch: the byte offset into the gradient table of each pixel of two window rows


cdef inline int reserve_integral(Arena* arena, Integral* integral, int width, int height) except -1:
    integral.width, integral.height, integral.stride = width, height, (width + 1) * LANES
    integral.nodes = <int16_t*>reserve(arena, integral.stride * (height + 1) * sizeof(int16_t))
    return 0


cdef inline int16_t* node_at(const Integral* integral, int x, int y) noexcept nogil:
    return integral.nodes + y * integral.stride + x * LANES


cdef inline lanes cell_sum(const int16_t* top_left, Py_ssize_t across, Py_ssize_t down) noexcept nogil:
    """`across` and `down` are the distances, in values, to the cell's other corners."""
    return lanes_sub(
        lanes_sub(lanes_load(top_left + down + across), lanes_load(top_left + down)),
        lanes_sub(lanes_load(top_left + across), lanes_load(top_left)),
    )


cdef inline int lane_sum(const int16_t* top_left, Py_ssize_t across, Py_ssize_t down) noexcept nogil:
    """`cell_sum` of the one lane that `top_left` points at."""
    return <uint16_t>(top_left[down + across] - top_left[down] - top_left[across] + top_left[0])


cdef inline int window_side(int tiles) noexcept nogil:
    """Gradients need one more pixel on each side."""
    return 2 * tiles + 2


cdef inline int reserve_histogram(
    Arena* arena, Histogram* histogram, int width, int height, const uint8_t* gradient_table
) except -1:
    reserve_integral(arena, &histogram.integral, width, height)
    histogram.gradient_table = gradient_table
    histogram.tone = histogram.colour = TileLookup(NULL, NULL)
    histogram.table_rows = <int16_t*>reserve(arena, 2 * whole_vectors(2 * width) * sizeof(int16_t))
    return 0


cdef inline lanes _gradient_level(const uint8_t* before, const uint8_t* after) noexcept nogil:
    """A difference of pixels as -15 to 15, in steps that are fine near zero. methods/lookup.py inverts this."""
    cdef lanes difference = lanes_clamp(lanes_sub(lanes_from_bytes(after), lanes_from_bytes(before)), 96)
    return lanes_scale(
        lanes_add(difference, lanes_mul(lanes_clamp(difference, 16), lanes_all(5))), lanes_all(2731)
    )


cdef inline void _find_table_rows(const uint8_t* pixels, Py_ssize_t stride, int count, int16_t* rows) noexcept nogil:
    cdef const uint8_t* end = pixels + count
    while pixels < end:
        lanes_store(rows, lanes_add(
            lanes_mul(_gradient_level(pixels - 1, pixels + 1), lanes_all(LANES)),
            lanes_mul(_gradient_level(pixels - stride, pixels + stride), lanes_all(31 * LANES)),
        ))
        pixels, rows = pixels + LANES, rows + LANES


cdef inline always_inlined _add_tile_row(const Histogram* histogram, int y, bint with_lookups) noexcept nogil:
    cdef const uint8_t* gradients = histogram.gradient_table + (15 * 31 + 15) * LANES
    cdef int width = histogram.integral.width
    cdef const int16_t* upper = histogram.table_rows
    cdef const int16_t* lower = upper + whole_vectors(2 * width)
    cdef const int16_t* above = node_at(&histogram.integral, 1, y)
    cdef int16_t* below = node_at(&histogram.integral, 1, y + 1)
    cdef TileLookup tone = histogram.tone, colour = histogram.colour
    cdef Py_ssize_t tile, first_tile = y * whole_vectors(width)
    cdef lanes row_sum = lanes_all(0)
    cdef octets total
    for tile in range(first_tile, first_tile + width):
        total = octets_add(
            octets_add(octets_load(gradients + upper[0]), octets_load(gradients + upper[1])),
            octets_add(octets_load(gradients + lower[0]), octets_load(gradients + lower[1])),
        )
        if with_lookups:
            total = octets_add(total, octets_add(
                octets_load(tone.table + tone.rows[tile]), octets_load(colour.table + colour.rows[tile])
            ))
        row_sum = lanes_add(row_sum, lanes_widen(total))
        lanes_store(below, lanes_add(lanes_load(above), row_sum))
        upper, lower, above, below = upper + 2, lower + 2, above + LANES, below + LANES


cdef inline void build_histogram(const Window* window, Histogram* histogram) noexcept nogil:
    """The window's sides must be `window_side` of the histogram's."""
    cdef int y, row, count = 2 * histogram.integral.width
    for y in range(histogram.integral.height):
        for row in range(2):
            _find_table_rows(
                window.pixels + (2 * y + 1 + row) * window.stride + 1, window.stride, count,
                histogram.table_rows + row * whole_vectors(count),
            )
        # Constant arguments, so that the test leaves the inner loop.
        if histogram.tone.table:
            _add_tile_row(histogram, y, True)
        else:
            _add_tile_row(histogram, y, False)
