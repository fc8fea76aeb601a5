"""Read a look-up table that Python built. Typed memoryviews would do it too, but triple the C to compile."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


cdef inline const void* table_data(object array) except NULL:
    """The first element of a contiguous numpy array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef const void* data = view.buf
    PyBuffer_Release(&view)
    return data
