"""The integral histogram: sixteen lanes summed over tiles of 2x2 window pixels.

Sums wrap at 16 bits. A cell's sum, the difference of four of them, is still exact while it fits.
"""

from libc.stdint cimport int16_t, uint8_t, uint16_t

from arena cimport Arena, reserve
from vector cimport *
from window cimport Window

cdef struct Integral:
    # Node (x, y) holds the sum over the tiles left of x and above y.
    int width, height  # in tiles; there is one more node each way
    int stride  # in values
    int16_t* nodes

cdef struct TileLookup:
    # A table of further lanes, and where in it each tile looks. Rows of tiles are whole vectors long.
    const uint8_t* table
    int16_t* rows

cdef struct Histogram:
    Integral integral
    const uint8_t* gradient_table  # see edgetrack.tables
    TileLookup tone, colour  # both or neither
    int16_t* table_rows  # scratch: where in the table each pixel of two window rows looks


cdef inline int reserve_integral(Arena* arena, Integral* integral, int width, int height) except -1:
    integral.width, integral.height, integral.stride = width, height, (width + 1) * LANES
    integral.nodes = <int16_t*>reserve(arena, integral.stride * (height + 1) * sizeof(int16_t))
    return 0


cdef inline int16_t* node_at(const Integral* integral, int x, int y) noexcept nogil:
    return integral.nodes + y * integral.stride + x * LANES


cdef inline lanes cell_sum(const int16_t* top_left, int across, int down) noexcept nogil:
    """`across` and `down` are the distances, in values, to the cell's other corners."""
    return lanes_sub(
        lanes_sub(lanes_load(top_left + down + across), lanes_load(top_left + down)),
        lanes_sub(lanes_load(top_left + across), lanes_load(top_left)),
    )


cdef inline int lane_sum(const int16_t* top_left, int across, int down) noexcept nogil:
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
    """A difference of pixels as -15 to 15, in steps that are fine near zero. edgetrack.tables inverts this."""
    cdef lanes difference = lanes_clamp(lanes_sub(lanes_from_bytes(after), lanes_from_bytes(before)), 96)
    return lanes_scale(
        lanes_add(difference, lanes_mul(lanes_clamp(difference, 16), lanes_all(5))), lanes_all(2731)
    )


cdef inline void _find_table_rows(const uint8_t* pixels, int stride, int count, int16_t* rows) noexcept nogil:
    cdef int x
    for x in range(0, count, 16):
        lanes_store(rows + x, lanes_add(
            lanes_mul(_gradient_level(pixels + x - 1, pixels + x + 1), lanes_all(LANES)),
            lanes_mul(_gradient_level(pixels + x - stride, pixels + x + stride), lanes_all(31 * LANES)),
        ))


cdef inline void build_histogram(const Window* window, Histogram* histogram) noexcept nogil:
    """The window's sides must be `window_side` of the histogram's."""
    cdef Integral integral = histogram.integral
    cdef const uint8_t* table = histogram.gradient_table + (15 * 31 + 15) * LANES
    cdef int16_t* upper = histogram.table_rows
    cdef int16_t* lower = upper + whole_vectors(2 * integral.width)
    cdef int16_t* above
    cdef int16_t* below
    cdef TileLookup tone = histogram.tone, colour = histogram.colour
    cdef int x, y, first_tile
    cdef octets tile
    cdef lanes row_sum
    for y in range(integral.height):
        _find_table_rows(window.pixels + (2 * y + 1) * window.stride + 1, window.stride, 2 * integral.width, upper)
        _find_table_rows(window.pixels + (2 * y + 2) * window.stride + 1, window.stride, 2 * integral.width, lower)
        row_sum = lanes_all(0)
        above, below = node_at(&integral, 1, y), node_at(&integral, 1, y + 1)
        first_tile = y * whole_vectors(integral.width)
        for x in range(integral.width):
            tile = octets_add(
                octets_add(octets_load(table + upper[2 * x]), octets_load(table + upper[2 * x + 1])),
                octets_add(octets_load(table + lower[2 * x]), octets_load(table + lower[2 * x + 1])),
            )
            if tone.table:
                tile = octets_add(tile, octets_add(
                    octets_load(tone.table + tone.rows[first_tile + x]),
                    octets_load(colour.table + colour.rows[first_tile + x]),
                ))
            row_sum = lanes_add(row_sum, lanes_widen(tile))
            lanes_store(below + x * LANES, lanes_add(lanes_load(above + x * LANES), row_sum))
