"""Sixteen lanes at a time. See vector.h. Vectors live in local variables; memory holds plain integers."""

from libc.stdint cimport int16_t, int32_t, uint8_t

cdef enum:
    LANES = 16

cdef extern from "common/vector.h" nogil:
    const char* VECTOR_PATH
    const bint VECTORISED

    # The return type of a function that is only quick once its constant arguments are folded into it.
    ctypedef void always_inlined "ALWAYS_INLINED void"

    ctypedef struct lanes:  # 16 x int16
        pass
    ctypedef struct octets:  # 16 x uint8
        pass
    ctypedef struct sums:  # a running int32 sum, spread over a register
        pass

    lanes lanes_load(const int16_t* source)
    void lanes_store(int16_t* destination, lanes a)
    lanes lanes_all(int16_t value)
    lanes lanes_add(lanes a, lanes b)
    lanes lanes_sub(lanes a, lanes b)
    lanes lanes_add_saturating(lanes a, lanes b)
    lanes lanes_min(lanes a, lanes b)
    lanes lanes_max(lanes a, lanes b)
    lanes lanes_mul(lanes a, lanes b)  # the low 16 bits
    lanes lanes_scale(lanes a, lanes b)  # a * b / 32768, rounded; CPUs disagree if both are -32768
    lanes lanes_shift_right(lanes a, int bits)
    lanes lanes_widen(octets a)
    # Sixteen sums of two neighbouring bytes, each times its weight. Two weights may total 128.
    lanes lanes_mix_pairs(const uint8_t* pairs, const uint8_t* weights)
    octets lanes_narrow(lanes a)  # saturating

    octets octets_load(const uint8_t* source)
    void octets_store(uint8_t* destination, octets a)
    octets octets_add(octets a, octets b)
    octets octets_pick(octets a, octets positions)  # positions are 0 to 15

    sums sums_zero()
    sums sums_add_products(sums total, lanes a, lanes b)
    int32_t sums_total(sums total)


cdef inline int32_t lanes_dot(lanes a, lanes b) noexcept nogil:
    return sums_total(sums_add_products(sums_zero(), a, b))


cdef inline bint lanes_are_zero(lanes a) noexcept nogil:
    """For values that are not negative."""
    return not lanes_dot(a, lanes_all(1))


cdef inline lanes lanes_clamp(lanes a, int16_t limit) noexcept nogil:
    return lanes_min(lanes_max(a, lanes_all(-limit)), lanes_all(limit))


cdef inline lanes lanes_blend(lanes a, lanes b, lanes share_of_b) noexcept nogil:
    return lanes_add(a, lanes_scale(lanes_sub(b, a), share_of_b))


cdef inline lanes lanes_from_bytes(const uint8_t* source) noexcept nogil:
    return lanes_widen(octets_load(source))


cdef inline int whole_vectors(int count) noexcept nogil:
    """Round a count of values up to a multiple of LANES."""
    return (count + LANES - 1) & -LANES
