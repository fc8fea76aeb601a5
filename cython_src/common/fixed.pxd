"""Fixed-point conventions and integer helpers. `Qn` means an integer that counts units of 2**-n."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

ctypedef int64_t coord  # a position or length in the frame, in Q16 pixels

cdef enum:
    PIXEL = 65536  # one pixel as a coord
    UNIT = 4096  # 1.0 in Q12, the scale of confidences and shares


cdef inline int64_t clamp(int64_t value, int64_t lowest, int64_t highest) noexcept nogil:
    return lowest if value < lowest else highest if value > highest else value


cdef inline int64_t magnitude(int64_t value) noexcept nogil:
    return -value if value < 0 else value


cdef inline int64_t rounded_shift(int64_t value, int bits) noexcept nogil:
    return (value + ((<int64_t>1 << bits) >> 1)) >> bits


cdef extern from * nogil:
    int __builtin_clzll(unsigned long long value)


cdef inline int bit_length(uint64_t value) noexcept nogil:
    return 64 - __builtin_clzll(value) if value else 0


cdef inline int64_t square_root(uint64_t value) noexcept nogil:
    """Rounded down. Newton's method, falling from a power of two above the root."""
    if value == 0:
        return 0
    cdef uint64_t root = <uint64_t>1 << ((bit_length(value) + 1) >> 1)
    cdef uint64_t lower = (root + value // root) >> 1
    while lower < root:
        root = lower
        lower = (root + value // root) >> 1
    return root


cdef inline int random_below(uint64_t* state, int limit) noexcept nogil:
    """Uniform in 0 to limit - 1, from SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return <int>((<uint64_t><uint32_t>((mixed ^ (mixed >> 31)) >> 32) * <uint64_t>limit) >> 32)


cdef inline int beyond(int64_t value, int dead_zone) noexcept nogil:
    """Nothing within the dead zone, and all of the value from twice that."""
    return clamp(value, -2 * max(magnitude(value) - dead_zone, 0), 2 * max(magnitude(value) - dead_zone, 0))
