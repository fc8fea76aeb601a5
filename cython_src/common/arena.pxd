"""Memory that is reserved when a track starts and freed with it."""

from libc.stdlib cimport free
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

cdef enum:
    MAX_BUFFERS = 128

cdef struct Arena:
    # Each buffer is its own allocation, so that the checked build catches an overrun of any one.
    void* buffers[MAX_BUFFERS]
    int count
    size_t size


cdef inline void* reserve(Arena* arena, size_t size) except NULL:
    """A zeroed buffer that starts on a cache line."""
    cdef void* buffer = NULL
    if arena.count == MAX_BUFFERS or posix_memalign(&buffer, 64, size):
        raise MemoryError("cannot allocate the tracker's buffers")
    arena.buffers[arena.count] = buffer
    arena.count += 1
    arena.size += size
    return memset(buffer, 0, size)


cdef inline void release(Arena* arena) noexcept:
    while arena.count:
        arena.count -= 1
        free(arena.buffers[arena.count])
