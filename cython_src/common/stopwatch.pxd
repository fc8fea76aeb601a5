"""Time spent in each stage of a frame. It reads no clock until it is switched on."""

from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef enum:
    MAX_STAGES = 12

cdef struct Stopwatch:
    bint running
    int64_t last
    int64_t nanoseconds[MAX_STAGES]


cdef inline int64_t _now() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return <int64_t>now.tv_sec * 1000000000 + now.tv_nsec


cdef inline void begin_frame(Stopwatch* watch) noexcept nogil:
    if watch.running:
        watch.last = _now()


cdef inline void lap(Stopwatch* watch, int stage) noexcept nogil:
    """Charge the time since the last lap to this stage."""
    cdef int64_t before = watch.last
    if watch.running:
        watch.last = _now()
        watch.nanoseconds[stage] += watch.last - before
