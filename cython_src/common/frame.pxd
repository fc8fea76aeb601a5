"""A borrowed view of the caller's frame."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t

cdef enum:
    CACHE_LINE = 64

cdef struct Plane:
    const uint8_t* pixels
    Py_ssize_t row_stride, pixel_stride  # in bytes, and of any sign
    int width, height

cdef enum PixelFormat:
    GREY, BGR, YUV

cdef struct Frame:
    PixelFormat format
    # Brightness, then two planes of colour: Y, U, V or G, B, R. Green stands in for brightness
    # because it is most of it, at a third of the reads.
    Plane planes[3]
    Py_buffer views[3]
    int borrowed


cdef extern from * nogil:
    void __builtin_prefetch(const void* address)


cdef inline void prefetch_pixel(const Plane* plane, int x, int y) noexcept nogil:
    __builtin_prefetch(plane.pixels + y * plane.row_stride + x * plane.pixel_stride)


cdef inline void prefetch_row(const Plane* plane, int row, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Start loading these bytes of a row. A new frame is not in the cache, and a CPU will not guess at short rows."""
    cdef const uint8_t* pixels = plane.pixels + row * plane.row_stride
    cdef Py_ssize_t step = max(CACHE_LINE, (last - first) >> 6)
    while first < last:
        __builtin_prefetch(pixels + first)
        first += step
    __builtin_prefetch(pixels + last)


cdef inline int borrow_frame(object source, Frame* frame) except -1:
    """`source` is a grey or BGR array or a tuple of Y, U and V planes. Pair with return_frame."""
    cdef int channel
    frame.borrowed = 0
    if isinstance(source, tuple):
        frame.format = YUV
        for plane in source:
            _borrow_plane(plane, frame)
        return 0
    _borrow_plane(source, frame)
    frame.format = BGR if frame.views[0].ndim == 3 and frame.views[0].shape[2] >= 3 else GREY
    if frame.format == BGR:
        frame.planes[1] = frame.planes[2] = frame.planes[0]
        frame.planes[0].pixels += frame.views[0].strides[2]
        frame.planes[2].pixels += 2 * frame.views[0].strides[2]
    return 0


cdef inline int _borrow_plane(object array, Frame* frame) except -1:
    cdef Py_buffer* view = &frame.views[frame.borrowed]
    PyObject_GetBuffer(array, view, PyBUF_STRIDES)
    frame.planes[frame.borrowed] = Plane(
        <const uint8_t*>view.buf, view.strides[0], view.strides[1], view.shape[1], view.shape[0]
    )
    frame.borrowed += 1
    return 0


cdef inline void return_frame(Frame* frame) noexcept:
    while frame.borrowed:
        frame.borrowed -= 1
        PyBuffer_Release(&frame.views[frame.borrowed])
