"""Where to expect the target. Velocity is trusted as far as it has predicted well: fully in flight, not under shake."""

from libc.stdint cimport int64_t

from fields.sweep cimport Place
from common.fixed cimport UNIT, coord, magnitude
from common.motion cimport SECOND, Track

cdef enum:
    LONGEST_PREDICTION = SECOND // 2

cdef enum:
    FIRST_MOMENTUM = 1500  # the share of its velocity that the target is expected to keep, in Q12
    MISS_WEIGHT = 3600  # Q12
    MEMORY_FRAMES = 6

cdef struct Predictor:
    coord coast_x, coast_y  # how far the velocity carries the target in this frame
    # Running means of how far the target moved, and how far it ended from where the velocity pointed.
    coord moved, missed


cdef inline Place expected_place(Predictor* predictor, const Track* track, int64_t interval) noexcept nogil:
    interval = min(interval, LONGEST_PREDICTION)
    predictor.coast_x, predictor.coast_y = track.velocity_x * interval // SECOND, track.velocity_y * interval // SECOND
    cdef int64_t momentum = FIRST_MOMENTUM, miss
    if predictor.moved:
        miss = min(predictor.missed * MISS_WEIGHT // predictor.moved, UNIT)
        momentum = UNIT - miss * miss // UNIT
    return Place(
        track.x + predictor.coast_x * momentum // UNIT, track.y + predictor.coast_y * momentum // UNIT,
        track.width, track.height,
    )


cdef inline void note_arrival(Predictor* predictor, const Track* track, Place found) noexcept nogil:
    cdef coord across = found.x - track.x, down = found.y - track.y
    cdef coord missed = magnitude(across - predictor.coast_x) + magnitude(down - predictor.coast_y)
    predictor.moved += (magnitude(across) + magnitude(down) - predictor.moved) // MEMORY_FRAMES
    predictor.missed += (missed - predictor.missed) // MEMORY_FRAMES
