"""Propose places in a colour map: a search window so coarse that the target is three or six tiles wide and high.

It reaches far for the cost of one window. Its gradients alias, so only brightness and colour are compared.
"""

from libc.stdint cimport int16_t

from common.box cimport CentreBox
from common.fixed cimport PIXEL, coord, magnitude
from common.frame cimport Plane
from common.histogram cimport Integral, cell_sum, lane_sum, node_at
from common.vector cimport *
from fields.geometry cimport LIKELIHOOD_LANE, STRENGTH_LANE

cdef enum:
    REMEMBERED_PROPOSALS = 8
    SAME_TENTHS = 6  # of a side: boxes nearer than this show the same thing

cdef struct Signature:
    # The target's four overlapping quarters, each of two thirds of its sides, as sums over four tiles.
    int16_t quarters[4 * LANES]

cdef struct ColourMap:
    const Integral* integral
    int third  # of the target's side, in tiles: 1 or 2
    CentreBox box  # of the target's size, at the map's centre

cdef struct Proposals:
    CentreBox tried[REMEMBERED_PROPOSALS]
    int count


cdef inline lanes _quarter(ColourMap colours, int x, int y, int index) noexcept nogil:
    """Of the box whose first tile is (x, y)."""
    cdef int third = colours.third
    cdef const int16_t* corner = node_at(colours.integral, x + third * (index & 1), y + third * (index >> 1))
    return lanes_shift_right(cell_sum(corner, 2 * third * LANES, 2 * third * colours.integral.stride), 2 * third - 2)


cdef inline void read_signature(ColourMap colours, Signature* signature) noexcept nogil:
    """From a map of six tiles to the side, with the target at its centre."""
    cdef int index, x = colours.integral.width // 2 - 3, y = colours.integral.height // 2 - 3
    for index in range(4):
        lanes_store(signature.quarters + index * LANES, _quarter(colours, x, y, index))


cdef inline int _likelihood_score(ColourMap colours, int x, int y) noexcept nogil:
    """Most of the target's colours in the box, and least around it."""
    cdef const int16_t* box = node_at(colours.integral, x, y) + LIKELIHOOD_LANE
    cdef int across = colours.third * LANES, down = colours.third * colours.integral.stride
    return 4 * lane_sum(box, 3 * across, 3 * down) - lane_sum(box - across - down, 5 * across, 5 * down)


cdef inline int _signature_score(
    ColourMap colours, int x, int y, const Signature* signature, lanes weights
) noexcept nogil:
    cdef sums total = sums_zero()
    cdef int index
    for index in range(4):
        change = lanes_sub(_quarter(colours, x, y, index), lanes_load(signature.quarters + index * LANES))
        change = lanes_mul(change, weights)
        total = sums_add_products(total, change, change)
    return -sums_total(total)


cdef inline bint _is_within(CentreBox box, int tenths, coord x, coord y) noexcept nogil:
    """Whether the point is within so many tenths of the box's sides from its centre."""
    return 10 * magnitude(x - box.x) < tenths * box.width and 10 * magnitude(y - box.y) < tenths * box.height


cdef inline bint _already_tried(const Proposals* proposals, coord x, coord y) noexcept nogil:
    cdef int index
    for index in range(min(proposals.count, REMEMBERED_PROPOSALS)):
        if _is_within(proposals.tried[index], SAME_TENTHS, x, y):
            return True
    return False


cdef inline CentreBox next_proposal(
    Proposals* proposals, ColourMap colours, const Signature* signature, const Plane* frame, int clearance
) noexcept nogil:
    """The untried box in the frame that is most like the signature, or without one, of the likeliest colours.

    It keeps `clearance` tenths of a side from the map's centre.
    """
    cdef const Integral* integral = colours.integral
    cdef int tiles = 3 * colours.third
    cdef CentreBox box = colours.box
    cdef coord tile_x = box.width // tiles, tile_y = box.height // tiles, at_x, at_y
    # The centre of the box whose first tile is the map's first.
    cdef coord first_x = box.x + (tiles - integral.width) * tile_x // 2
    cdef coord first_y = box.y + (tiles - integral.height) * tile_y // 2
    # Beyond the frame a map repeats the edge's colours, so a box may hang over it by no more than a third.
    cdef coord margin_x = box.width // 6, margin_y = box.height // 6
    cdef int left = max((margin_x - first_x) // tile_x + 1, colours.third)
    cdef int top = max((margin_y - first_y) // tile_y + 1, colours.third)
    cdef int right = (<coord>frame.width * PIXEL - margin_x - first_x) // tile_x
    cdef int bottom = (<coord>frame.height * PIXEL - margin_y - first_y) // tile_y
    right, bottom = min(right, integral.width - 4 * colours.third), min(bottom, integral.height - 4 * colours.third)
    cdef int x, y, score, best = -(1 << 30)
    cdef int16_t weights[LANES]
    for x in range(LANES):
        weights[x] = 0 if x <= STRENGTH_LANE else 1 if x < LIKELIHOOD_LANE - 2 else 3
    for y in range(top, bottom + 1):
        for x in range(left, right + 1):
            if signature:
                score = _signature_score(colours, x, y, signature, lanes_load(weights))
            else:
                score = _likelihood_score(colours, x, y)
            if score <= best:
                continue
            at_x, at_y = first_x + x * tile_x, first_y + y * tile_y
            if not _is_within(colours.box, clearance, at_x, at_y) and not _already_tried(proposals, at_x, at_y):
                best, box.x, box.y = score, at_x, at_y
    proposals.tried[proposals.count % REMEMBERED_PROPOSALS] = box
    proposals.count += 1
    if proposals.count == 2 * REMEMBERED_PROPOSALS:  # an absence may last for months
        proposals.count = REMEMBERED_PROPOSALS
    return box
