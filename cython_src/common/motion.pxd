"""Where the target is, and how it moves."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox
from common.fixed cimport PIXEL, clamp, coord, magnitude

cdef enum:
    SECOND = 1000000  # intervals are in microseconds
    VELOCITY_MEMORY = 33000
    TOP_SPEED = 1000000  # pixels per second; only keeps products in range

cdef struct Track:
    coord x, y  # the centre
    coord width, height
    coord velocity_x, velocity_y  # per second
    int confidence  # 0 to UNIT
    bint lost

cdef enum:
    # What a detection says of the track.
    NO_DETECTION = 0
    AGREES = 1
    DISPUTES = 2  # It is elsewhere, and may be wrong.
    OVERRULES = 3  # So was the one before it, and the two go together.

cdef struct Detection:
    CentreBox box  # where it puts the target now
    int verdict


cdef inline coord _updated_velocity(coord velocity, coord moved, int64_t interval) noexcept nogil:
    """A running mean in which each move counts for the time that it took."""
    return clamp(
        (velocity * VELOCITY_MEMORY + moved * SECOND) // (VELOCITY_MEMORY + interval),
        -<coord>TOP_SPEED * PIXEL,
        <coord>TOP_SPEED * PIXEL,
    )


cdef inline void update_velocity(Track* track, const Track* before, int64_t interval) noexcept nogil:
    if track.lost or before.lost:
        track.velocity_x = track.velocity_y = 0
    else:
        track.velocity_x = _updated_velocity(before.velocity_x, track.x - before.x, interval)
        track.velocity_y = _updated_velocity(before.velocity_y, track.y - before.y, interval)


cdef inline coord smoothed(coord reported, coord centre, coord side) noexcept nogil:
    """The centre to report next. Moves under a 128th of the box are mostly sensor noise, and are followed slowly."""
    cdef coord move = centre - reported
    return reported + move * clamp(magnitude(move) * 128 * 256 // side, 48, 256) // 256


cdef inline void keep_in_frame(Track* track, int frame_width, int frame_height) noexcept nogil:
    """The box may hang over the frame's edge, but not leave."""
    track.x = clamp(track.x, -track.width // 2, <coord>frame_width * PIXEL + track.width // 2)
    track.y = clamp(track.y, -track.height // 2, <coord>frame_height * PIXEL + track.height // 2)
