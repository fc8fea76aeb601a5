"""The gradient step on the components' corners: each climbs its own score on the target.

The slopes split three ways. What all share is the box's motion, which the search has found already. What grows
with the distance from the middle stretches the box. The rest lets a component follow its own part of the target.
"""

from libc.stdint cimport int16_t, int64_t

from common.block cimport NODE, Span, SpanSlope, confine, corner_slopes, nearest_node, place_block
from common.fixed cimport UNIT, clamp, rounded_shift
from common.histogram cimport Integral, lane_sum, node_at
from common.vector cimport *
from fields.ensemble cimport LARGEST_CELL, SMALLEST_CELL, TAP, Component, Ensemble, cover_taps
from fields.features cimport Gains, gains_at
from fields.geometry cimport STRENGTH_LANE, Point
from fields.parameters cimport Parameters

cdef struct Trend:
    # Sums over the components along one axis.
    int count, length
    int64_t shift, growth, moment, second_moment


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


cdef inline int _offset(const Trend* trend, Span home) noexcept nogil:
    """From the filter's middle, in half nodes."""
    return (2 * home.middle - trend.length) // NODE


cdef inline void _add_slope(Trend* trend, Span home, SpanSlope slope) noexcept nogil:
    """Moving both corners shifts a block, and moving the first alone resizes it about its middle."""
    cdef int offset = _offset(trend, home)
    trend.shift += slope.start + slope.middle
    trend.growth -= slope.start
    trend.moment += offset * (slope.start + slope.middle)
    trend.second_moment += offset * offset


cdef inline int _step(const Parameters* parameters, int64_t slope, int gain, int from_home) noexcept nogil:
    return clamp(
        rounded_shift(slope * gain, 23), -parameters.longest_corner_step, parameters.longest_corner_step
    ) - from_home * parameters.corner_spring // UNIT


cdef inline void _step_span(
    const Parameters* parameters, Span* span, Span home, SpanSlope slope, const Trend* trend, int64_t stretch
) noexcept nogil:
    cdef int64_t shift = trend.count * (slope.start + slope.middle) - trend.shift - stretch * _offset(trend, home)
    cdef int cell = span.middle - span.start
    cell += _step(parameters, -trend.count * slope.start - trend.growth, parameters.corner_size_gain, cell - TAP)
    span.middle += _step(parameters, shift, parameters.corner_shift_gain, span.middle - home.middle)
    span.start = span.middle - min(cell, LARGEST_CELL)
    confine(span, SMALLEST_CELL, trend.length)


cdef inline Point step_corners(
    const Parameters* parameters, Ensemble* ensemble, const Integral* integral, const Gains* gains, Point position
) noexcept nogil:
    """`position` is the target's, in Q8. Return the stretch, in Q16 along x and y, that the components share."""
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
    cdef int64_t stretch_x = x.moment * x.count // x.second_moment, stretch_y = y.moment * y.count // y.second_moment
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        _step_span(parameters, &component.block.x, component.home.x, component.slope.x, &x, stretch_x)
        _step_span(parameters, &component.block.y, component.home.y, component.slope.y, &y, stretch_y)
        cover_taps(component)
    return Point(
        clamp(stretch_x >> 4, -parameters.largest_corner_stretch, parameters.largest_corner_stretch),
        clamp(stretch_y >> 4, -parameters.largest_corner_stretch, parameters.largest_corner_stretch),
    )
