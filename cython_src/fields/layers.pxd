"""Convolution layers in 16-bit fixed point. Activations are in Q10, with a pixel's channels side by side."""

from libc.stdint cimport int16_t

from common.arena cimport Arena, reserve
from common.vector cimport *

cdef enum:
    ACTIVATION_ONE = 1024
    LARGEST_ACTIVATION = 15 * ACTIVATION_ONE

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


cdef inline void _convolve_block(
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
    cdef int16_t highest = LARGEST_ACTIVATION // layer.gain, lowest = 0 if layer.rectified else -highest
    for pixel in range(pixels):
        for vector in range(vectors):
            value = lanes_min(lanes_max(totals[pixel * vectors + vector], lanes_all(lowest)), lanes_all(highest))
            lanes_store(
                pixel_of(result, x + pixel, y) + first_output + vector * LANES, lanes_mul(value, lanes_all(layer.gain))
            )


cdef inline void convolve(const Layer* layer, const FeatureMap* source, const FeatureMap* result) noexcept nogil:
    """Fill the first `layer.outputs` channels of the result, whose side is 1 or a multiple of 4."""
    cdef int x, y, output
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
