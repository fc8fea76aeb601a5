"""Measure a small move of the target to a fraction of a pixel, by Lucas and Kanade's method.

The filter's position is only good to about a hundredth of the box. People measure vibration and slow drift with
the reported box and velocity, so those take their fine detail from here.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from common.box cimport CentreBox
from common.fixed cimport PIXEL, coord, magnitude
from common.frame cimport Plane
from common.vector cimport *
from common.window cimport Placement, Window, centred_placement, resample, reserve_window

cdef enum:
    FLOW_SIDE = 32  # pixels that are compared along each axis; the window has one more on each side
    LONGEST_STEP = 2 * PIXEL  # a large target is measured on its middle, where bilinear sampling does not alias
    LEAST_GRADIENT = 8  # a damping term: the mean square of a central difference, in grey levels

cdef struct Shift:
    coord x, y

cdef struct Flow:
    Window window
    uint8_t* previous
    Placement place  # of `previous`
    bint has_previous


cdef inline int reserve_flow(Arena* arena, Flow* flow) except -1:
    reserve_window(arena, &flow.window, FLOW_SIDE + 2, FLOW_SIDE + 2)
    flow.previous = <uint8_t*>reserve(arena, flow.window.stride * flow.window.height)
    return 0


cdef inline lanes _difference(const uint8_t* after, const uint8_t* before) noexcept nogil:
    return lanes_sub(lanes_from_bytes(after), lanes_from_bytes(before))


cdef inline Shift _newton_step(const Flow* flow) noexcept nogil:
    """From where the window was sampled to where the previous patch now lies, in Q16 window pixels."""
    cdef const uint8_t* now = flow.window.pixels
    cdef const uint8_t* then = flow.previous
    cdef int x, y, at, down = flow.window.stride
    cdef lanes across_slope, down_slope, change
    cdef sums totals[5]
    for x in range(5):
        totals[x] = sums_zero()
    for y in range(1, FLOW_SIDE + 1):
        for x in range(1, FLOW_SIDE + 1, 16):
            at = y * down + x
            across_slope = lanes_add(_difference(now + at + 1, now + at - 1), _difference(then + at + 1, then + at - 1))
            down_slope = lanes_add(
                _difference(now + at + down, now + at - down), _difference(then + at + down, then + at - down)
            )
            change = _difference(then + at, now + at)
            totals[0] = sums_add_products(totals[0], across_slope, across_slope)
            totals[1] = sums_add_products(totals[1], down_slope, down_slope)
            totals[2] = sums_add_products(totals[2], across_slope, down_slope)
            totals[3] = sums_add_products(totals[3], across_slope, change)
            totals[4] = sums_add_products(totals[4], down_slope, change)
    cdef int64_t damping = LEAST_GRADIENT * FLOW_SIDE * FLOW_SIDE
    cdef int64_t xx = sums_total(totals[0]) + damping, yy = sums_total(totals[1]) + damping, xy = sums_total(totals[2])
    cdef int64_t xt = sums_total(totals[3]), yt = sums_total(totals[4])
    # Each slope is four times the gradient, hence 2**18 and not 2**16.
    cdef int64_t determinant = ((xx * yy - xy * xy) >> 18) + 1
    return Shift((yy * xt - xy * yt) // determinant, (xx * yt - xy * xt) // determinant)


cdef inline Shift refined_shift(Flow* flow, const Plane* plane, CentreBox box, Shift guess) noexcept nogil:
    """How far the target moved since the last call. `box` is where it now is, and `guess` the filter's answer."""
    cdef Placement place = flow.place
    cdef Shift shift = guess, step
    cdef int turn
    cdef bint is_slow = magnitude(guess.x) < box.width // 16 and magnitude(guess.y) < box.height // 16
    for turn in range(3 if flow.has_previous and is_slow else 0):
        place.left, place.top = flow.place.left + shift.x, flow.place.top + shift.y
        resample(plane, &place, &flow.window)
        step = _newton_step(flow)
        if max(magnitude(step.x), magnitude(step.y)) > 2 * PIXEL:  # the patches do not match
            shift = guess
            break
        shift = Shift(shift.x + (step.x * place.step_x >> 16), shift.y + (step.y * place.step_y >> 16))
        if max(magnitude(step.x), magnitude(step.y)) < PIXEL // 8:
            break
    flow.has_previous = is_slow
    if is_slow:
        flow.place = centred_placement(
            &flow.window, box.x, box.y, min(box.width // (FLOW_SIDE + 4), <coord>LONGEST_STEP),
            min(box.height // (FLOW_SIDE + 4), <coord>LONGEST_STEP),
        )
        resample(plane, &flow.place, &flow.window)
        memcpy(flow.previous, flow.window.pixels, flow.window.stride * flow.window.height)
    return shift
