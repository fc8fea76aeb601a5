"""Compare each positive patch's distribution field with a slowly changing template of the target's.

A field splits the picture into sixteen layers of brightness and blurs them. Here the blur in space is a sum over
square cells, and the field is kept at one point per cell.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from boosted.bag_models cimport BAG_SIDE, POSITIVES
from common.arena cimport Arena, reserve
from common.histogram cimport Integral, cell_sum, node_at, reserve_integral
from common.vector cimport *

cdef enum:
    CELL = 4  # pixels each way
    MEAN_FIELD_COST = 3  # how far the average patch's log weight falls below the best match's

cdef struct Field:
    Integral integral  # over all the positive patches, with a node at every pixel
    const int16_t* layer_table  # 256 x 16: how a grey level is shared among the layers
    int columns, rows  # of cells
    int16_t* template


cdef inline int reserve_field(
    Arena* arena, Field* field, int patch_width, int patch_height, const int16_t* layer_table
) except -1:
    field.columns, field.rows, field.layer_table = patch_width // CELL, patch_height // CELL, layer_table
    reserve_integral(arena, &field.integral, field.columns * CELL + BAG_SIDE - 1, field.rows * CELL + BAG_SIDE - 1)
    field.template = <int16_t*>reserve(arena, field.columns * field.rows * LANES * sizeof(int16_t))
    return 0


cdef inline void build_field(Field* field, const uint8_t* pixels, int stride) noexcept nogil:
    """`pixels` is the top left corner of the first positive patch."""
    cdef Integral integral = field.integral
    cdef const int16_t* table = field.layer_table
    cdef int16_t* above
    cdef int x, y
    cdef lanes row_sum
    for y in range(integral.height):
        row_sum, above = lanes_all(0), node_at(&integral, 1, y)
        for x in range(integral.width):
            row_sum = lanes_add(row_sum, lanes_load(table + pixels[y * stride + x] * LANES))
            lanes_store(above + integral.stride + x * LANES, lanes_add(lanes_load(above + x * LANES), row_sum))


cdef inline lanes _cell(const Field* field, int patch, int column, int row) noexcept nogil:
    return cell_sum(
        node_at(&field.integral, patch % BAG_SIDE + column * CELL, patch // BAG_SIDE + row * CELL),
        CELL * LANES,
        CELL * field.integral.stride,
    )


cdef inline int32_t field_distance(const Field* field, int patch) noexcept nogil:
    """The L1 distance from a positive patch to the template."""
    cdef sums total = sums_zero()
    cdef lanes cell, template, gap
    cdef int column, row
    for row in range(field.rows):
        for column in range(field.columns):
            cell = _cell(field, patch, column, row)
            template = lanes_load(field.template + (row * field.columns + column) * LANES)
            gap = lanes_sub(lanes_max(cell, template), lanes_min(cell, template))
            total = sums_add_products(total, gap, lanes_all(1))
    return sums_total(total)


cdef inline void add_field_costs(const Field* field, int32_t* costs) noexcept nogil:
    """Charge each patch, in Q16, for its distance beyond the nearest one's."""
    cdef int32_t distances[POSITIVES]
    cdef int64_t nearest = 1 << 30, total = 0
    cdef int patch
    for patch in range(POSITIVES):
        distances[patch] = field_distance(field, patch)
        nearest = min(nearest, distances[patch])
        total += distances[patch]
    cdef int64_t gain = (<int64_t>MEAN_FIELD_COST * POSITIVES << 40) // (total - POSITIVES * nearest + 1)
    for patch in range(POSITIVES):
        costs[patch] += (distances[patch] - nearest) * gain >> 24


cdef inline void learn_field(Field* field, int patch, int16_t rate) noexcept nogil:
    """Blend a patch into the template. `rate` is in Q15."""
    cdef int16_t* template = field.template
    cdef int column, row
    for row in range(field.rows):
        for column in range(field.columns):
            lanes_store(template, lanes_blend(lanes_load(template), _cell(field, patch, column, row), lanes_all(rate)))
            template += LANES
