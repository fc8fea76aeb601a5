"""Resample part of a frame to a fixed size, so that later stages cost the same for any frame and box."""

from libc.stdint cimport int16_t, uint8_t

from arena cimport Arena, reserve
from fixed cimport PIXEL, clamp, coord
from frame cimport Plane
from vector cimport *

cdef struct Placement:
    coord left, top  # of the window in the frame
    coord step_x, step_y  # the size of one window pixel in the frame

cdef struct Taps:
    # Two neighbouring source pixels, and the second's share in Q15.
    int first, second
    int16_t share

cdef struct Window:
    int width, height
    int stride  # in bytes. Rows are padded, and a vector may be read from any pixel
    uint8_t* pixels
    Py_ssize_t* column_offsets
    int16_t* column_shares
    uint8_t* gathered


cdef inline int reserve_window(Arena* arena, Window* window, int width, int height) except -1:
    cdef int stride = whole_vectors(width)
    window.width, window.height, window.stride = width, height, stride
    window.pixels = <uint8_t*>reserve(arena, stride * height + 2 * LANES)
    window.column_offsets = <Py_ssize_t*>reserve(arena, 2 * width * sizeof(Py_ssize_t))
    window.column_shares = <int16_t*>reserve(arena, stride * sizeof(int16_t))
    window.gathered = <uint8_t*>reserve(arena, 4 * stride)
    return 0


cdef inline Placement centred_placement(
    const Window* window, coord centre_x, coord centre_y, coord step_x, coord step_y
) noexcept nogil:
    return Placement(centre_x - step_x * window.width // 2, centre_y - step_y * window.height // 2, step_x, step_y)


cdef inline Taps _taps(coord start, coord step, int index, int size) noexcept nogil:
    """Beyond the frame, its edge repeats."""
    cdef coord position = clamp(start + step * index + (step - PIXEL) // 2, 0, <coord>(size - 1) * PIXEL)
    cdef int first = position >> 16
    return Taps(first, min(first + 1, size - 1), (position & (PIXEL - 1)) >> 1)


cdef inline void resample(const Plane* plane, const Placement* place, Window* window) noexcept nogil:
    """Bilinear interpolation at the centre of each window pixel."""
    cdef int x, y, width = window.width, stride = window.stride
    cdef Taps taps
    cdef Py_ssize_t* offsets = window.column_offsets
    cdef uint8_t* gathered = window.gathered
    cdef const uint8_t* upper
    cdef const uint8_t* lower
    cdef lanes across, down
    for x in range(width):
        taps = _taps(place.left, place.step_x, x, plane.width)
        offsets[2 * x] = taps.first * plane.pixel_stride
        offsets[2 * x + 1] = taps.second * plane.pixel_stride
        window.column_shares[x] = taps.share
    for y in range(window.height):
        taps = _taps(place.top, place.step_y, y, plane.height)
        upper = plane.pixels + taps.first * plane.row_stride
        lower = plane.pixels + taps.second * plane.row_stride
        for x in range(width):
            gathered[x] = upper[offsets[2 * x]]
            gathered[x + stride] = upper[offsets[2 * x + 1]]
            gathered[x + 2 * stride] = lower[offsets[2 * x]]
            gathered[x + 3 * stride] = lower[offsets[2 * x + 1]]
        down = lanes_all(taps.share)
        for x in range(0, width, 16):
            across = lanes_load(window.column_shares + x)
            octets_store(window.pixels + y * stride + x, lanes_narrow(lanes_blend(
                lanes_blend(lanes_from_bytes(gathered + x), lanes_from_bytes(gathered + x + stride), across),
                lanes_blend(
                    lanes_from_bytes(gathered + x + 2 * stride), lanes_from_bytes(gathered + x + 3 * stride), across
                ),
                down,
            )))
