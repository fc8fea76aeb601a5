"""Where to expect the target. Velocity is trusted as far as it has predicted well: fully in flight, not under shake."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox
from common.fixed cimport UNIT, coord, magnitude
from common.motion cimport SECOND, Track
from fields.parameters cimport Parameters

cdef enum:
    LONGEST_PREDICTION = SECOND // 2

cdef struct Predictor:
    coord step_x, step_y  # how far the velocity carries the target in this frame
    # Running means of how far the target moved, and how far it ended from where the velocity pointed.
    coord moved, missed


cdef inline CentreBox predicted_box(
    const Parameters* parameters, Predictor* predictor, CentreBox box, const Track* track, int64_t interval
) noexcept nogil:
    interval = min(interval, LONGEST_PREDICTION)
    predictor.step_x, predictor.step_y = track.velocity_x * interval // SECOND, track.velocity_y * interval // SECOND
    cdef int64_t momentum = parameters.first_momentum, miss
    if predictor.moved:
        miss = min(predictor.missed * parameters.prediction_error_weight // predictor.moved, UNIT)
        momentum = UNIT - miss * miss // UNIT
    return CentreBox(
        box.x + predictor.step_x * momentum // UNIT, box.y + predictor.step_y * momentum // UNIT,
        box.width, box.height,
    )


cdef inline void update_predictor(
    const Parameters* parameters, Predictor* predictor, CentreBox before, CentreBox found
) noexcept nogil:
    cdef coord across = found.x - before.x, down = found.y - before.y
    cdef coord missed = magnitude(across - predictor.step_x) + magnitude(down - predictor.step_y)
    predictor.moved += (magnitude(across) + magnitude(down) - predictor.moved) // parameters.prediction_frames
    predictor.missed += (missed - predictor.missed) // parameters.prediction_frames
