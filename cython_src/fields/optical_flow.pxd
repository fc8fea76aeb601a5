"""Measure a small move of the target to a fraction of a pixel, by Lucas and Kanade's method.

The filter's position is only good to about a hundredth of the box. People measure vibration and slow drift with
the reported box and velocity, so those take their fine detail from here.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from common.box cimport CentreBox
from common.fixed cimport PIXEL, UNIT, coord, magnitude
from common.frame cimport Plane
from common.vector cimport *
from common.window cimport Placement, Window, centred_placement, resample, reserve_window

cdef enum:
    FLOW_SIDE = 32  # pixels that are compared along each axis; the window has one more on each side
    LONGEST_STEP = 2 * PIXEL  # a large target is measured on its middle, where bilinear sampling does not alias
    LEAST_GRADIENT = 8  # a damping term: the mean square of a central difference, in grey levels
    NO_MATCH = 1000 * UNIT

cdef struct Shift:
    coord x, y

cdef struct Flow:
    Window window
    uint8_t* previous
    Placement place  # of `previous`
    Shift travel  # of that place, since the patch was kept
    bint has_previous
    bint is_due  # for `keep_patch`, in this frame
    # Of the last measurement: what the shift left unexplained, as the square of a shift that would change the patch
    # as much along its weakest direction. Q12 window pixels.
    int mismatch
    int noise  # a running mean of the mismatch with a fresh patch


cdef inline int reserve_flow(Arena* arena, Flow* flow) except -1:
    reserve_window(arena, &flow.window, FLOW_SIDE + 2, FLOW_SIDE + 2)
    flow.previous = <uint8_t*>reserve(arena, flow.window.stride * flow.window.height)
    return 0


cdef inline lanes _difference(const uint8_t* after, const uint8_t* before) noexcept nogil:
    return lanes_sub(lanes_from_bytes(after), lanes_from_bytes(before))


cdef inline Shift _newton_step(Flow* flow) noexcept nogil:
    """From where the window was sampled to where the previous patch now lies, in Q16 window pixels."""
    cdef const uint8_t* now = flow.window.pixels
    cdef const uint8_t* then = flow.previous
    cdef int x, y, at, down = flow.window.stride
    cdef lanes across_slope, down_slope, change
    cdef sums totals[6]
    for x in range(6):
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
            totals[5] = sums_add_products(totals[5], change, change)
    cdef int64_t damping = LEAST_GRADIENT * FLOW_SIDE * FLOW_SIDE
    cdef int64_t xx = sums_total(totals[0]) + damping, yy = sums_total(totals[1]) + damping, xy = sums_total(totals[2])
    cdef int64_t xt = sums_total(totals[3]), yt = sums_total(totals[4])
    # Each slope is four times the gradient, hence 2**18 and not 2**16.
    cdef int64_t determinant = ((xx * yy - xy * xy) >> 18) + 1
    cdef Shift step = Shift((yy * xt - xy * yt) // determinant, (xx * yt - xy * xt) // determinant)
    # A grey level is added to each pixel, so that a flat patch is no match.
    cdef int64_t residual = max(sums_total(totals[5]) - (step.x * xt + step.y * yt >> 18), 0) + FLOW_SIDE * FLOW_SIDE
    flow.mismatch = min(residual * (xx + yy) // (4 * determinant), NO_MATCH)
    return step


cdef inline bint is_slow(Shift shift, CentreBox box) noexcept nogil:
    return magnitude(shift.x) < box.width // 16 and magnitude(shift.y) < box.height // 16


cdef inline Shift measured_shift(Flow* flow, const Plane* plane, Shift guess) noexcept nogil:
    """How far the previous patch has moved, or the guess if it is not found near there."""
    cdef Placement place = flow.place
    cdef Shift shift = guess, step
    cdef int turn
    for turn in range(3):
        place.left, place.top = flow.place.left + shift.x, flow.place.top + shift.y
        resample(plane, &place, &flow.window)
        step = _newton_step(flow)
        if max(magnitude(step.x), magnitude(step.y)) > 2 * PIXEL:
            flow.mismatch = NO_MATCH
            return guess
        shift = Shift(shift.x + (step.x * place.step_x >> 16), shift.y + (step.y * place.step_y >> 16))
        if max(magnitude(step.x), magnitude(step.y)) < PIXEL // 8:
            break
    return shift


cdef inline void note_disagreement(Flow* flow, Shift difference, CentreBox box) noexcept nogil:
    """A flow that differs from the filter's answer by much may be following the background."""
    if not is_slow(Shift(2 * difference.x, 2 * difference.y), box):
        flow.mismatch = NO_MATCH


cdef inline void keep_patch(Flow* flow, const Plane* plane, CentreBox box) noexcept nogil:
    flow.has_previous, flow.travel = True, Shift(0, 0)
    flow.place = centred_placement(
        &flow.window, box.x, box.y, min(box.width // (FLOW_SIDE + 4), <coord>LONGEST_STEP),
        min(box.height // (FLOW_SIDE + 4), <coord>LONGEST_STEP),
    )
    resample(plane, &flow.place, &flow.window)
    memcpy(flow.previous, flow.window.pixels, flow.window.stride * flow.window.height)


cdef inline Shift refined_shift(Flow* flow, const Plane* plane, CentreBox box, Shift guess) noexcept nogil:
    """How far the target moved since the last frame. `box` is where it now is, and `guess` the filter's answer."""
    cdef Shift shift = guess
    flow.mismatch = NO_MATCH
    if not is_slow(guess, box):
        flow.has_previous = False
        return guess
    if flow.has_previous:
        shift = measured_shift(flow, plane, guess)
        note_disagreement(flow, Shift(shift.x - guess.x, shift.y - guess.y), box)
    flow.has_previous, flow.is_due = False, True
    return shift
