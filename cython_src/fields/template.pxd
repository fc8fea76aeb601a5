"""The template: coarse cell features of the target and its surround. It verifies a match, and measures size and aspect.

The filter is trained to tell places apart; the template only remembers how the target looks.
"""

from libc.stdint cimport int16_t, int64_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from common.block cimport NODE, nearest_node
from common.fixed cimport UNIT, clamp, square_root
from common.histogram cimport Integral, cell_sum, lane_sum, node_at
from common.likelihood cimport Curves
from common.vector cimport *
from fields.features cimport Gains, gains_at, lane_means
from fields.geometry cimport STRENGTH_LANE, Geometry, Point
from fields.pace cimport paced
from fields.parameters cimport Parameters
from fields.response cimport gaussian

cdef enum:
    LENGTH = 16384  # of a patch, as a vector
    SHORTEST_RAW = 2048  # a patch with less contrast than this stays short, so that noise matches nothing

cdef struct Patch:
    # Three grids of cells: the values, and their change from one node before to one after along x and y.
    int16_t* values
    int16_t* slopes[2]

cdef struct Template:
    const Parameters* parameters
    const Gains* gains
    int cell  # in tiles
    int counts[2]  # of cells along x and y
    int core_start, core_width, core_height  # in values, cells and cells
    int size  # of a grid, in values
    int16_t* taper
    Patch current, average, first
    int16_t* latest
    int16_t* scratch
    int16_t current_means[LANES]
    int16_t average_means[LANES]
    # Of the current patch:
    Point corner  # its top left node
    int offsets[2]  # from its centre to the target's, in Q8 nodes
    int16_t contrast_gain

cdef struct Similarity:
    # In Q12. All but the last are correlations.
    int to_latest, to_average, to_first, means_distance

cdef struct AlignmentError:
    int shift  # from the match to the target, in Q8 nodes
    int stretch  # Q16


cdef inline int _reserve_patch(Arena* arena, Patch* patch, int size) except -1:
    patch.values = <int16_t*>reserve(arena, 3 * size * sizeof(int16_t))
    patch.slopes[0], patch.slopes[1] = patch.values + size, patch.values + 2 * size
    return 0


cdef inline int _core_margin(const Template* template, int count, int target_tiles, int cell) noexcept nogil:
    return clamp(
        (100 * (count + 1) - target_tiles * template.parameters.template_core // cell) // 200, 0, (count - 5) // 2
    )


cdef inline int reserve_template(
    Arena* arena, Template* template, const Parameters* parameters, const Geometry* geometry, const Gains* gains,
    const Curves* curves,
) except -1:
    template.parameters = parameters
    cdef int cell = clamp(
        (geometry.side * template.parameters.template_extent // template.parameters.template_cells + 50) // 100, 2, 8
    ), x, y
    cdef int width = max((geometry.x.target_tiles * template.parameters.template_extent // cell + 50) // 100, 5)
    cdef int height = max((geometry.y.target_tiles * template.parameters.template_extent // cell + 50) // 100, 5)
    # An even number of tiles puts the patch's centre on a node, where the target usually is.
    width, height = width + (width & cell & 1), height + (height & cell & 1)
    template.gains, template.cell, template.size = gains, cell, width * height * LANES
    template.counts[0], template.counts[1] = width, height
    x = _core_margin(template, width, geometry.x.target_tiles, cell)
    y = _core_margin(template, height, geometry.y.target_tiles, cell)
    template.core_start = (y * width + x) * LANES
    template.core_width, template.core_height = width - 2 * x, height - 2 * y
    _reserve_patch(arena, &template.current, template.size)
    _reserve_patch(arena, &template.average, template.size)
    _reserve_patch(arena, &template.first, template.size)
    template.latest = <int16_t*>reserve(arena, template.size * sizeof(int16_t))
    template.scratch = <int16_t*>reserve(arena, template.size * sizeof(int16_t))
    template.taper = <int16_t*>reserve(arena, width * height * sizeof(int16_t))
    for y in range(height):
        for x in range(width):
            template.taper[y * width + x] = min(32767, (
                gaussian(curves, (2 * x + 1 - width) * 50, width * template.parameters.template_taper)
                * gaussian(curves, (2 * y + 1 - height) * 50, height * template.parameters.template_taper)
            ) >> 9)
    return 0


cdef inline void _read_grid(
    const Template* template, const Integral* integral, int left, int top, int16_t* grid
) noexcept nogil:
    """Cells that would leave the window stop at its edge."""
    cdef int cell = template.cell, across = cell * LANES, down = cell * integral.stride, x, y
    cdef int to_map_cell = 128 // (cell * cell), width = template.counts[0], last_x = integral.width - cell
    cdef const Gains* gains = template.gains
    cdef const int16_t* row
    cdef const int16_t* node
    for y in range(template.counts[1]):
        row = node_at(integral, 0, max(min(top + y * cell, integral.height - cell), 0))
        for x in range(width):
            node = row + max(min(left + x * cell, last_x), 0) * LANES
            lanes_store(grid, lanes_scale(
                lanes_mul(cell_sum(node, across, down), lanes_all(to_map_cell)),
                gains_at(gains, lane_sum(node + STRENGTH_LANE, across, down) * to_map_cell >> 3),
            ))
            grid += LANES


cdef inline int64_t _dot(const int16_t* a, const int16_t* b, int size) noexcept nogil:
    cdef sums total = sums_zero()
    cdef int index
    for index in range(0, size, 16):
        total = sums_add_products(total, lanes_load(a + index), lanes_load(b + index))
    return sums_total(total)


cdef inline lanes _tapered(const Template* template, lanes difference, int index) noexcept nogil:
    return lanes_scale(lanes_clamp(difference, 4095), lanes_all(template.taper[index >> 4]))


cdef inline lanes _lengthened(const Template* template, lanes tapered) noexcept nogil:
    return lanes_scale(lanes_mul(tapered, lanes_all(LENGTH // SHORTEST_RAW)), lanes_all(template.contrast_gain))


cdef inline void read_patch(Template* template, const Integral* integral, Point centre) noexcept nogil:
    """Read the patch around `centre`, in Q8 nodes, with zero mean and unit length."""
    cdef int left = centre.x - template.counts[0] * template.cell * NODE // 2
    cdef int top = centre.y - template.counts[1] * template.cell * NODE // 2
    cdef int16_t* values = template.current.values
    cdef int index
    cdef int64_t energy = 0
    template.corner = Point(nearest_node(left), nearest_node(top))
    template.offsets[0], template.offsets[1] = left - template.corner.x * NODE, top - template.corner.y * NODE
    _read_grid(template, integral, template.corner.x, template.corner.y, values)
    cdef lanes means = lane_means(
        values + template.core_start, template.core_width, template.core_height, template.counts[0]
    )
    lanes_store(template.current_means, means)
    for index in range(0, template.size, 16):
        lanes_store(values + index, _tapered(template, lanes_sub(lanes_load(values + index), means), index))
    cdef int row_length = template.counts[0] * LANES
    for index in range(template.counts[1]):
        energy += _dot(values + index * row_length, values + index * row_length, row_length)
    template.contrast_gain = 32767 * SHORTEST_RAW // max(square_root(max(energy, 0)), SHORTEST_RAW)
    for index in range(0, template.size, 16):
        lanes_store(values + index, _lengthened(template, lanes_load(values + index)))


cdef inline int64_t _core_dot(const Template* template, const int16_t* a, const int16_t* b) noexcept nogil:
    cdef int64_t total = 0
    cdef int row, start
    for row in range(template.core_height):
        start = template.core_start + row * template.counts[0] * LANES
        total += _dot(a + start, b + start, template.core_width * LANES)
    return total


cdef inline int64_t _core_length(const Template* template, const int16_t* values) noexcept nogil:
    return max(square_root(max(_core_dot(template, values, values), 0)), LENGTH // 2)


cdef inline int _correlation(const Template* template, const int16_t* values, int64_t current_length) noexcept nogil:
    return _core_dot(template, template.current.values, values) * UNIT // (
        current_length * _core_length(template, values)
    )


cdef inline Similarity compare_patch(const Template* template) noexcept nogil:
    cdef lanes change = lanes_sub(lanes_load(template.current_means), lanes_load(template.average_means))
    cdef int64_t length = _core_length(template, template.current.values)
    return Similarity(
        _correlation(template, template.latest, length),
        _correlation(template, template.average.values, length),
        _correlation(template, template.first.values, length),
        2 * square_root(lanes_dot(change, change)),
    )


cdef inline void read_slopes(Template* template, const Integral* integral) noexcept nogil:
    cdef int axis, index
    cdef int16_t* slopes
    for axis in range(2):
        slopes = template.current.slopes[axis]
        _read_grid(template, integral, template.corner.x + 1 - axis, template.corner.y + axis, slopes)
        _read_grid(template, integral, template.corner.x - 1 + axis, template.corner.y - axis, template.scratch)
        for index in range(0, template.size, 16):
            lanes_store(slopes + index, _lengthened(template, _tapered(
                template, lanes_sub(lanes_load(slopes + index), lanes_load(template.scratch + index)), index
            )))


cdef inline int _line_offset(const Template* template, int axis, int line) noexcept nogil:
    """From the patch's centre to a column or row of cells, in half nodes."""
    return (2 * line + 1 - template.counts[axis]) * template.cell


cdef inline AlignmentError measure_alignment(const Template* template, int axis) noexcept nogil:
    """One Newton step toward the shift and stretch, along one axis, that align the current patch with the template.

    Using both patches' slopes makes the answer zero for equal patches, however lopsided they are.
    """
    cdef int along = LANES if axis == 0 else template.counts[0] * LANES
    cdef int beside = template.counts[0] * LANES if axis == 0 else LANES
    cdef int64_t gradient = 0, gradient_moment = 0, hessian = 0, hessian_moment = 0, hessian_second_moment = 0
    cdef int64_t line_gradient, line_hessian
    cdef int line, cell, index, offset
    cdef lanes share = lanes_all(template.parameters.first_template_share), values, slopes, current_slopes
    cdef sums forward, backward, curvature
    for line in range(template.counts[axis]):
        forward = backward = curvature = sums_zero()
        for cell in range(template.counts[1 - axis]):
            index = line * along + cell * beside
            values = lanes_blend(
                lanes_load(template.average.values + index), lanes_load(template.first.values + index), share
            )
            slopes = lanes_blend(
                lanes_load(template.average.slopes[axis] + index), lanes_load(template.first.slopes[axis] + index),
                share,
            )
            current_slopes = lanes_load(template.current.slopes[axis] + index)
            forward = sums_add_products(forward, values, current_slopes)
            backward = sums_add_products(backward, lanes_load(template.current.values + index), slopes)
            curvature = sums_add_products(curvature, slopes, current_slopes)
        line_gradient, line_hessian = <int64_t>sums_total(forward) - sums_total(backward), sums_total(curvature)
        offset = _line_offset(template, axis, line)
        gradient, gradient_moment = gradient + line_gradient, gradient_moment + line_gradient * offset
        hessian, hessian_moment = hessian + line_hessian, hessian_moment + line_hessian * offset
        hessian_second_moment += line_hessian * offset * offset
    cdef int64_t least_hessian = LENGTH * LENGTH // 2048
    cdef int shift = clamp(NODE * gradient // max(hessian, least_hessian), -NODE, NODE)
    return AlignmentError(
        shift - template.offsets[axis],
        clamp(
            (NODE * gradient_moment - hessian_moment * shift) * 512 // max(hessian_second_moment, 64 * least_hessian),
            -65536, 65536,
        ),
    )


cdef inline void learn_patch(
    Template* template, AlignmentError across, AlignmentError downward, int pace
) noexcept nogil:
    """Learn the current patch as it would be in the box after these corrections."""
    cdef int x, y, index = 0
    cdef int16_t* values = template.current.values
    cdef lanes down
    for y in range(template.counts[1]):
        down = _slope_share(template, downward, 1, y)
        for x in range(template.counts[0]):
            lanes_store(values + index, lanes_add(lanes_load(values + index), lanes_add(
                lanes_scale(lanes_load(template.current.slopes[0] + index), _slope_share(template, across, 0, x)),
                lanes_scale(lanes_load(template.current.slopes[1] + index), down),
            )))
            index += LANES
    _move_toward(template.average.values, values, 3 * template.size, paced(template.parameters.template_rate, pace))
    _move_toward(template.latest, values, template.size, paced(template.parameters.latest_rate, pace))
    _move_toward(template.average_means, template.current_means, LANES, paced(template.parameters.means_rate, pace))


cdef inline lanes _slope_share(const Template* template, AlignmentError correction, int axis, int line) noexcept nogil:
    cdef int moved = template.offsets[axis] + correction.shift
    moved += _line_offset(template, axis, line) * correction.stretch >> 9
    return lanes_all(max(min(moved * 64, 32767), -32767))


cdef inline void _move_toward(int16_t* values, const int16_t* goal, int size, int16_t rate) noexcept nogil:
    cdef int index
    for index in range(0, size, 16):
        lanes_store(values + index, lanes_blend(lanes_load(values + index), lanes_load(goal + index), lanes_all(rate)))


cdef inline void keep_as_first(Template* template) noexcept nogil:
    memcpy(template.first.values, template.current.values, 3 * template.size * sizeof(int16_t))
