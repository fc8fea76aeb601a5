# Moves numpy arrays in and out of the core, for the probe modules that tests use.

import numpy as np

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, release
from common.histogram cimport Integral
from common.vector cimport LANES
from common.window cimport Window, reserve_window


cdef class Scratch:
    cdef Arena arena

    def __dealloc__(self):
        release(&self.arena)


cdef void* address(array, dtype) except NULL:
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise TypeError(f"expected a contiguous {dtype} array")
    return <void*><size_t>array.ctypes.data


cdef copied(const void* values, dtype, shape):
    array = np.empty(shape, dtype)
    memcpy(address(array, dtype), values, array.nbytes)
    return array


cdef Integral as_integral(nodes) except *:
    return Integral(nodes.shape[1] - 1, nodes.shape[0] - 1, nodes.shape[1] * LANES, <int16_t*>address(nodes, "i2"))


cdef int fill_window(Arena* arena, Window* window, pixels) except -1:
    cdef uint8_t* source = <uint8_t*>address(pixels, "u1")
    cdef int row
    reserve_window(arena, window, pixels.shape[1], pixels.shape[0])
    for row in range(window.height):
        memcpy(window.pixels + row * window.stride, source + row * window.width, window.width)
    return 0
