"""Choose patches on a grid of positions: all those in a disc, or random ones in a ring."""

from libc.stdint cimport uint64_t

from common.fixed cimport random_below

cdef struct Offset:
    # From the middle of the search window, in grid positions.
    int x, y


cdef inline int squared_distance(Offset a, Offset b) noexcept nogil:
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)


cdef inline int fill_disc(Offset centre, int radius, int spacing, Offset* offsets) noexcept nogil:
    """Every `spacing`th position nearer than `radius`, the centre first and then row by row. Returns the count."""
    cdef int x, y, count = 1, steps = radius // spacing
    cdef Offset offset
    offsets[0] = centre
    for y in range(-steps, steps + 1):
        for x in range(-steps, steps + 1):
            offset = Offset(centre.x + x * spacing, centre.y + y * spacing)
            if 0 < squared_distance(offset, centre) < radius * radius:
                offsets[count] = offset
                count += 1
    return count


cdef inline void draw_ring(
    uint64_t* random_state, Offset centre, int inner, int outer, int reach, int count, Offset* offsets
) noexcept nogil:
    """Uniform draws with inner <= distance < outer, at most `reach` from the window's middle along each axis.

    The centre must be within reach, and inner below outer and no more than reach, or there may be nothing to draw.
    """
    cdef int drawn = 0
    cdef Offset offset
    while drawn < count:
        offset.x = _draw_near(random_state, centre.x, outer, reach)
        offset.y = _draw_near(random_state, centre.y, outer, reach)
        if inner * inner <= squared_distance(offset, centre) < outer * outer:
            offsets[drawn] = offset
            drawn += 1


cdef inline int _draw_near(uint64_t* random_state, int centre, int radius, int reach) noexcept nogil:
    cdef int lowest = max(centre - radius + 1, -reach), highest = min(centre + radius - 1, reach)
    return lowest + random_below(random_state, highest - lowest + 1)
