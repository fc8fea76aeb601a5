"""Learning goes by time, not by frames. Rates are given for a thirtieth of a second, and a pace scales them."""

from libc.stdint cimport int64_t

from common.motion cimport SECOND

cdef enum:
    NORMAL_PACE = 256
    AT_ONCE = 1 << 20  # a pace at which what is learned replaces what was known
    FASTEST_PACE = 3 * NORMAL_PACE  # one frame is never worth more, however long the wait for it
    SHORTEST_INTERVAL = SECOND // 40


cdef inline int take_pace(int64_t* unlearned, int64_t interval) noexcept nogil:
    """The pace at which to learn this frame, or zero to let time add up, as it must at high frame rates."""
    unlearned[0] += interval
    if unlearned[0] < SHORTEST_INTERVAL:
        return 0
    cdef int pace = min((unlearned[0] * 30 * NORMAL_PACE + SECOND // 2) // SECOND, FASTEST_PACE)
    unlearned[0] = 0
    return pace


cdef inline int paced(int rate, int pace) noexcept nogil:
    """A Q15 rate at this pace."""
    return min(<int64_t>rate * pace // NORMAL_PACE, 32767)
