"""Convolution layers in 16-bit fixed point. Activations are in Q10, with a pixel's channels side by side."""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from common.arena cimport Arena, reserve
from common.vector cimport *

cdef extern from * nogil:
    int __builtin_ctz(unsigned int value)

cdef enum:
    ACTIVATION_ONE = 1024
    LARGEST_ACTIVATION = 15 * ACTIVATION_ONE
    SPARSE_SIDE = 8
    SPARSE_CHANNELS = 2 * LANES

cdef struct FeatureMap:
    # Square, with a border of zeros one pixel wide.
    int side, channels
    int row_stride  # in values
    int16_t* values  # the first pixel inside the border

cdef struct Layer:
    int kernel, stride  # a kernel of 3 is centred on its pixel; any other starts there
    int outputs  # whole vectors
    bint rectified
    int gain  # a power of two, which the weights and biases were divided by so that the weights fit
    const int16_t* biases
    const int16_t* weights  # Q15, as (kernel row, kernel column, input, output)


cdef inline int reserve_feature_map(Arena* arena, FeatureMap* grid, int side, int channels) except -1:
    grid.side, grid.channels, grid.row_stride = side, channels, (side + 2) * channels
    grid.values = <int16_t*>reserve(arena, (side + 2) * grid.row_stride * sizeof(int16_t)) + grid.row_stride + channels
    return 0


cdef inline int16_t* pixel_of(const FeatureMap* grid, int x, int y) noexcept nogil:
    return grid.values + y * grid.row_stride + x * grid.channels


cdef inline lanes _activation(const Layer* layer, lanes total) noexcept nogil:
    cdef int16_t highest = LARGEST_ACTIVATION >> __builtin_ctz(layer.gain), lowest = 0 if layer.rectified else -highest
    return lanes_mul(lanes_min(lanes_max(total, lanes_all(lowest)), lanes_all(highest)), lanes_all(layer.gain))


cdef inline always_inlined _convolve_block(
    const Layer* layer, const FeatureMap* source, const FeatureMap* result, int x, int y, int first_output,
    int pixels, int vectors,
) noexcept nogil:
    """Up to eight vectors of sums stay in registers, provided that `pixels` and `vectors` are constants."""
    cdef lanes totals[8]
    cdef lanes weights[4]
    cdef lanes value
    cdef Py_ssize_t outputs = layer.outputs, across = layer.stride * source.channels
    cdef Py_ssize_t row_length = layer.kernel * source.channels, tap
    cdef int row, pixel, vector, padding = layer.kernel == 3
    cdef const int16_t* taps = layer.weights + first_output
    cdef const int16_t* inputs = pixel_of(source, x * layer.stride - padding, y * layer.stride - padding)
    for pixel in range(pixels):
        for vector in range(vectors):
            totals[pixel * vectors + vector] = lanes_load(layer.biases + first_output + vector * LANES)
    for row in range(layer.kernel):
        for tap in range(row_length):
            for vector in range(vectors):
                weights[vector] = lanes_load(taps + vector * LANES)
            for pixel in range(pixels):
                value = lanes_all(inputs[pixel * across + tap])
                for vector in range(vectors):
                    totals[pixel * vectors + vector] = lanes_add(
                        totals[pixel * vectors + vector], lanes_scale(value, weights[vector])
                    )
            taps += outputs
        inputs += source.row_stride
    for pixel in range(pixels):
        for vector in range(vectors):
            lanes_store(
                pixel_of(result, x + pixel, y) + first_output + vector * LANES,
                _activation(layer, totals[pixel * vectors + vector]),
            )


cdef inline void _convolve_sparse(
    const Layer* layer, const FeatureMap* source, const FeatureMap* result
) noexcept nogil:
    """Most rectified inputs are zero. So each pixel adds only its others to the sums of the 3x3 pixels around it."""
    cdef int16_t sums[SPARSE_SIDE][(SPARSE_SIDE + 2) * SPARSE_CHANNELS]
    cdef uint8_t nonzero[SPARSE_CHANNELS]
    cdef lanes totals[6]
    cdef const int16_t* inputs
    cdef const int16_t* taps
    cdef int16_t* outputs
    cdef Py_ssize_t x, y, row, index, vector, count, per_tap = SPARSE_CHANNELS * SPARSE_CHANNELS
    memset(sums, 0, sizeof(sums))
    for y in range(SPARSE_SIDE):
        for x in range(SPARSE_SIDE):
            inputs, count = pixel_of(source, x, y), 0
            for index in range(SPARSE_CHANNELS):
                nonzero[count] = index
                count += inputs[index] != 0
            for row in range(y == SPARSE_SIDE - 1, 3 - (y == 0)):
                outputs = &sums[y + 1 - row][x * SPARSE_CHANNELS]
                for vector in range(6):
                    totals[vector] = lanes_load(outputs + vector * LANES)
                for index in range(count):
                    value = lanes_all(inputs[nonzero[index]])
                    taps = layer.weights + 3 * row * per_tap + nonzero[index] * SPARSE_CHANNELS
                    for vector in range(6):
                        weights = lanes_load(taps + (2 - vector // 2) * per_tap + vector % 2 * LANES)
                        totals[vector] = lanes_add(totals[vector], lanes_scale(value, weights))
                for vector in range(6):
                    lanes_store(outputs + vector * LANES, totals[vector])
    for y in range(SPARSE_SIDE):
        for index in range(2 * SPARSE_SIDE):
            value = lanes_add(lanes_load(&sums[y][(index + 2) * LANES]), lanes_load(layer.biases + index % 2 * LANES))
            lanes_store(pixel_of(result, 0, y) + index * LANES, _activation(layer, value))


cdef inline void convolve(const Layer* layer, const FeatureMap* source, const FeatureMap* result) noexcept nogil:
    """Fill the first `layer.outputs` channels of the result, whose side is 1 or a multiple of 4."""
    cdef int x, y, output
    if layer.kernel == 3 and source.side == result.side == SPARSE_SIDE and (
        source.channels == result.channels == layer.outputs == SPARSE_CHANNELS
    ):
        _convolve_sparse(layer, source, result)
        return
    if result.side == 1:
        for output in range(0, layer.outputs, 16):
            _convolve_block(layer, source, result, 0, 0, output, 1, 1)
        return
    for y in range(result.side):
        for x in range(0, result.side, 4):
            if layer.outputs == LANES:
                _convolve_block(layer, source, result, x, y, 0, 4, 1)
            else:
                for output in range(0, layer.outputs, 32):
                    _convolve_block(layer, source, result, x, y, output, 4, 2)
