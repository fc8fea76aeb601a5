"""Cell features: sums from the integral histogram, with the gradient lanes divided by the local contrast. Q11."""

from libc.stdint cimport int16_t

from common.histogram cimport Integral, lane_sum, node_at
from common.vector cimport *
from fields.geometry cimport STRENGTH_LANE, Geometry

cdef enum:
    STRENGTH_LEVELS = 256

cdef struct Gains:
    # What a cell's lanes are multiplied by, for each sixteenth of the strength summed over sixteen tiles.
    int16_t at[STRENGTH_LEVELS][LANES]


cdef inline lanes gains_at(const Gains* gains, int strength) noexcept nogil:
    return lanes_load(gains.at[strength >> 4])


cdef inline lanes lane_means(const int16_t* values, int width, int height, int stride) noexcept nogil:
    """Of a grid of more than 16 cells, whose rows are `stride` cells apart."""
    cdef lanes means = lanes_all(0), row, share = lanes_all(16 * 32768 // (width * height))
    cdef const int16_t* row_end
    cdef int y
    for y in range(height):
        row, row_end = lanes_all(0), values + width * LANES
        while values < row_end:
            row = lanes_add(row, lanes_shift_right(lanes_load(values), 4))
            values += LANES
        means = lanes_add(means, lanes_scale(row, share))
        values += (stride - width) * LANES
    return means


cdef inline void map_features(
    const Integral* integral, const Geometry* geometry, const Gains* gains, int16_t* features
) noexcept nogil:
    """Fill the map. Each lane's mean is zero, so the filter needs no threshold."""
    cdef int x, y, width = geometry.x.cells, height = geometry.y.cells
    cdef Py_ssize_t down = integral.stride
    cdef const int16_t* around
    cdef int16_t* cell = features
    cdef lanes before, after  # a row of cells summed up to each side of this one
    for y in range(height):
        around = node_at(integral, 0, 2 * y)
        after = lanes_sub(lanes_load(around + 3 * down + LANES), lanes_load(around + down + LANES))
        for x in range(width):
            before = after
            after = lanes_sub(lanes_load(around + 3 * down + 3 * LANES), lanes_load(around + down + 3 * LANES))
            lanes_store(cell, lanes_scale(
                lanes_mul(lanes_sub(after, before), lanes_all(32)),
                gains_at(gains, lane_sum(around + STRENGTH_LANE, 4 * LANES, 4 * down)),
            ))
            around, cell = around + 2 * LANES, cell + LANES
    cdef lanes means = lane_means(features, width, height, width)
    while features < cell:
        lanes_store(features, lanes_sub(lanes_load(features), means))
        features += LANES
