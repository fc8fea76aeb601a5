"""Python entry points to the shared stages, so that tests can compare each with its numpy twin."""

from libc.stdint cimport int16_t, int32_t, uint64_t, uint8_t

cimport common.fixed as fixed
from common.block cimport Block, Span, confine, corner_slopes, place_block, read_cells
from common.frame cimport Frame, borrow_frame, return_frame
from common.histogram cimport Histogram, Integral, TileLookup, build_histogram, reserve_histogram
from common.motion cimport VELOCITY_MEMORY, Track, update_velocity
from common.peak cimport ScoreMap, highest_peak
from common.vector cimport *
from common.window cimport Placement, Window, resample, reserve_window

include "arrays.pxi"

CONSTANTS = dict(VELOCITY_MEMORY=VELOCITY_MEMORY)


def square_root(uint64_t value):
    return fixed.square_root(value)


def random_numbers(uint64_t state, int limit, int count):
    return [fixed.random_below(&state, limit) for _ in range(count)]


def resampled(source, int plane, Placement place, int width, int height):
    cdef Scratch scratch = Scratch()
    cdef Frame frame
    cdef Window window
    reserve_window(&scratch.arena, &window, width, height)
    borrow_frame(source, &frame)
    resample(&frame.planes[plane], &place, &window)
    return_frame(&frame)
    return copied(window.pixels, "u1", (height, window.stride))[:, :width]


cdef TileLookup _lookup(table, rows) except *:
    return TileLookup(<uint8_t*>address(table, "u1"), <int16_t*>address(rows, "i2"))


def integral_histogram(pixels, table, tone=None, colour=None):
    """`tone` and `colour` are each a table and the tiles' rows in it."""
    cdef Scratch scratch = Scratch()
    cdef Window window
    cdef Histogram histogram
    height, width = pixels.shape
    fill_window(&scratch.arena, &window, pixels)
    reserve_histogram(&scratch.arena, &histogram, width // 2 - 1, height // 2 - 1, <uint8_t*>address(table, "u1"))
    if tone:
        histogram.tone, histogram.colour = _lookup(tone[0], tone[1]), _lookup(colour[0], colour[1])
    build_histogram(&window, &histogram)
    return copied(histogram.integral.nodes, "i2", (height // 2, width // 2, LANES))


def block_cells(nodes, Block block):
    cdef Integral integral = as_integral(nodes)
    cdef lanes cells[4]
    cdef int16_t values[4 * LANES]
    cdef int cell
    read_cells(integral.nodes, place_block(&block, &integral), cells)
    for cell in range(4):
        lanes_store(values + cell * LANES, cells[cell])
    return copied(values, "i2", (2, 2, LANES))


def block_slopes(nodes, Block block, weights):
    cdef Integral integral = as_integral(nodes)
    return corner_slopes(
        integral.nodes, integral.stride, place_block(&block, &integral), <int16_t*>address(weights, "i2")
    )


def confined(Span span, int smallest_cell, int length):
    confine(&span, smallest_cell, length)
    return span


def peak(scores):
    cdef ScoreMap grid = ScoreMap(scores.shape[1], scores.shape[0], scores.shape[1], <int32_t*>address(scores, "i4"))
    return highest_peak(&grid)


def moved(Track track, Track before, int interval):
    update_velocity(&track, &before, interval)
    return track
