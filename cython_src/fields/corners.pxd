"""The gradient step on the components' corners: each climbs its own score on the target.

The slopes split three ways. What all share is the box's motion, which the search has found already. What grows
with the distance from the middle stretches the box. The rest lets a component follow its own part of the target.
"""

from libc.stdint cimport int16_t, int64_t

from common.block cimport NODE, Span, SpanSlope, confine, corner_slopes, nearest_node, place_block
from fields.ensemble cimport LARGEST_CELL, SMALLEST_CELL, TAP, Component, Ensemble, cover_taps
from fields.features cimport Gains, gains_at
from fields.layout cimport STRENGTH_LANE, Point
from common.fixed cimport UNIT, clamp, rounded_shift
from common.histogram cimport Integral, lane_sum, node_at
from common.vector cimport *

cdef enum:
    # Q8 nodes moved for a slope that, were it every component's, would add 1 to the score in one node.
    SHIFT_GAIN = 30
    SIZE_GAIN = 3
    LONGEST_STEP = 24  # Q8 nodes
    SPRING = 120  # the share of the way home that a corner moves each frame, in Q12
    STRONGEST_STRETCH = 4000

cdef struct Trend:
    # Sums over the components along one axis.
    int count, length
    int64_t shift, growth, moment, inertia


cdef inline void _measure_slope(
    Component* component, const Integral* integral, const int16_t* patch, const Gains* gains
) noexcept nogil:
    """With the contrast held fixed, dividing the weights by it is the same as dividing the cells."""
    cdef int16_t weights[4 * LANES]
    cdef int cell, down = integral.stride
    cdef int left = nearest_node(component.block.x.middle) - 2, top = nearest_node(component.block.y.middle) - 2
    cdef const int16_t* around = patch + top * down + left * LANES
    cdef lanes gain = gains_at(gains, lane_sum(around + STRENGTH_LANE, 4 * LANES, 4 * down))
    for cell in range(4):
        lanes_store(weights + cell * LANES, lanes_scale(lanes_load(component.weights + cell * LANES), gain))
    component.slope = corner_slopes(patch, down, place_block(&component.block, integral), weights)


cdef inline int _lever(const Trend* trend, Span home) noexcept nogil:
    """From the filter's middle, in half nodes."""
    return (2 * home.middle - trend.length) // NODE


cdef inline void _add_slope(Trend* trend, Span home, SpanSlope slope) noexcept nogil:
    """Moving both corners shifts a block, and moving the first alone resizes it about its middle."""
    cdef int lever = _lever(trend, home)
    trend.shift += slope.start + slope.middle
    trend.growth -= slope.start
    trend.moment += lever * (slope.start + slope.middle)
    trend.inertia += lever * lever


cdef inline int _step(int64_t slope, int gain, int from_home) noexcept nogil:
    return clamp(rounded_shift(slope * gain, 23), -LONGEST_STEP, LONGEST_STEP) - from_home * SPRING // UNIT


cdef inline void _climb(Span* span, Span home, SpanSlope slope, const Trend* trend, int64_t stretch) noexcept nogil:
    cdef int64_t shift = trend.count * (slope.start + slope.middle) - trend.shift - stretch * _lever(trend, home)
    cdef int cell = span.middle - span.start
    cell += _step(-trend.count * slope.start - trend.growth, SIZE_GAIN, cell - TAP)
    span.middle += _step(shift, SHIFT_GAIN, span.middle - home.middle)
    span.start = span.middle - min(cell, LARGEST_CELL)
    confine(span, SMALLEST_CELL, trend.length)


cdef inline Point step_corners(
    Ensemble* ensemble, const Integral* integral, const Gains* gains, Point position
) noexcept nogil:
    """`position` is the target's, in Q8. Return how hard the components pull the box wider and taller."""
    cdef const int16_t* patch = node_at(
        integral,
        min(nearest_node(2 * position.x) + 1, integral.width - 2 * ensemble.width - 2),
        min(nearest_node(2 * position.y) + 1, integral.height - 2 * ensemble.height - 2),
    )
    cdef Trend x = Trend(ensemble.count, ensemble.width * TAP, 0, 0, 0, 0)
    cdef Trend y = Trend(ensemble.count, ensemble.height * TAP, 0, 0, 0, 0)
    cdef Component* component
    cdef int index
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        _measure_slope(component, integral, patch, gains)
        _add_slope(&x, component.home.x, component.slope.x)
        _add_slope(&y, component.home.y, component.slope.y)
    cdef int64_t stretch_x = x.moment * x.count // x.inertia, stretch_y = y.moment * y.count // y.inertia
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        _climb(&component.block.x, component.home.x, component.slope.x, &x, stretch_x)
        _climb(&component.block.y, component.home.y, component.slope.y, &y, stretch_y)
        cover_taps(component)
    return Point(
        clamp(stretch_x >> 4, -STRONGEST_STRETCH, STRONGEST_STRETCH),
        clamp(stretch_y >> 4, -STRONGEST_STRETCH, STRONGEST_STRETCH),
    )
