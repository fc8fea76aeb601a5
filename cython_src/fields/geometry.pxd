"""The sizes of the default method's grids, and what its histogram's lanes hold.

A tile is 2x2 window pixels. A cell of the feature map is 2x2 tiles. The filter has one tap per cell, and
a position is a box for the filter on the map.
"""

from common.block cimport NODE
from common.fixed cimport clamp, coord, square_root
from fields.parameters cimport Parameters

cdef enum:
    # Before these come eight lanes of gradient direction; edgetrack.tracking.methods.fields fills the tables.
    STRENGTH_LANE = 8
    LIKELIHOOD_LANE = 15
    FULL_LIKELIHOOD = 31  # low enough for the sum over the largest target to fit 16 bits

cdef struct Axis:
    int taps, positions, cells, tiles
    int target_tiles

cdef struct Geometry:
    Axis x, y
    int side  # of a square with the target's area, in tiles

cdef struct Point:
    int x, y


cdef inline Axis _axis(int blocks, int reach) noexcept nogil:
    # The filter overhangs the target by a tile, to see its outline. The map needs a tile around it.
    cdef int taps = 2 * blocks, cells = taps + 2 * reach
    return Axis(taps, 2 * reach + 1, cells, 2 * cells + 2, 2 * taps - 2)


cdef inline Geometry plan_geometry(
    const Parameters* parameters, int components, int radius, coord width, coord height
) noexcept nogil:
    """As many blocks as there are components, or nearly, tile the target. `radius` is in percent of a side."""
    cdef int aspect = min(256 * max(width, height) // min(width, height), 256 * parameters.longest_aspect)
    cdef int fewer = clamp((square_root(1024 * components // aspect) + 1) // 2, 2, square_root(components))
    cdef int more = components // fewer
    cdef int reach = (square_root(4 * components * radius * radius) + 50) // 100
    cdef Axis x = _axis(more if width > height else fewer, reach), y = _axis(fewer if width > height else more, reach)
    return Geometry(x, y, square_root(x.target_tiles * y.target_tiles))


cdef inline Point middle_position(const Geometry* geometry) noexcept nogil:
    """In Q8 positions."""
    return Point(geometry.x.positions // 2 * 256, geometry.y.positions // 2 * 256)


cdef inline Point centre_node(const Geometry* geometry, Point position) noexcept nogil:
    """The target's centre in the integral, in Q8 nodes, when the filter is at this Q8 position."""
    return Point(2 * position.x + (geometry.x.taps + 1) * NODE, 2 * position.y + (geometry.y.taps + 1) * NODE)
