"""The lanes that come from brightness and colour: distribution-field layers, chroma and colour likelihood."""

from libc.stdint cimport int16_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from common.arena cimport Arena, reserve
from common.block cimport nearest_node
from common.fixed cimport PIXEL, UNIT, clamp, coord, square_root
from common.frame cimport BGR, GREY, Frame, Plane
from common.gather cimport BATCH_ROWS, Gather, gather_batch, plan_runs, prefetch_batch
from common.histogram cimport Histogram, TileLookup
from common.vector cimport *
from common.window cimport (
    Placement, Window, nearest_row, reads_single_rows, resample_averaged, reserve_averaging, reserve_window
)
from fields.geometry cimport FULL_LIKELIHOOD, LIKELIHOOD_LANE, Geometry, Point
from fields.lighting cimport Compensation, compensated_chroma, to_chroma
from fields.pace cimport AT_ONCE, paced
from fields.parameters cimport Parameters

cdef enum:
    TONES = 64
    CHROMA_LEVELS = 11
    CHROMAS = CHROMA_LEVELS * CHROMA_LEVELS
    COLOURS = 976  # 8 brightnesses of each chroma, in whole vectors
    TONES_PER_SPREAD = 12
    LEAST_SPREAD = 4

cdef enum:
    CHROMA_SCALE = 630  # Q15

cdef struct ColourHistogram:
    int16_t of[COLOURS]  # Q15

cdef struct ColourStatistics:
    # What the colour model learns.
    ColourHistogram target, surround
    int mean, spread  # of the brightness in and around the target, in Q8

cdef struct ColourModel:
    uint8_t table[COLOURS * LANES]
    const Parameters* parameters
    ColourStatistics learned
    ColourHistogram first_target
    int16_t* counts  # of each colour, with a margin of zeros either side
    bint is_grey
    int16_t* tone_rows
    int16_t* colour_rows
    uint8_t* samples  # scratch: see `_samples_of`
    int averaged  # samples along each axis of a tile, for a target whose colours are a fine texture
    Window tiles  # scratch, with a pixel for each tile


cdef inline ColourModel* reserve_colour_model(
    Arena* arena, const Parameters* parameters, Histogram* histogram, const uint8_t* tone_table,
    const uint8_t* colour_table,
) except NULL:
    cdef ColourModel* colour_model = <ColourModel*>reserve(arena, sizeof(ColourModel))
    cdef int stride = whole_vectors(histogram.integral.width), height = histogram.integral.height
    memcpy(colour_model.table, colour_table, sizeof(colour_model.table))
    colour_model.parameters = parameters
    colour_model.learned.spread = LEAST_SPREAD * 256
    colour_model.counts = <int16_t*>reserve(arena, (COLOURS + 2 * CHROMAS) * sizeof(int16_t)) + CHROMAS
    colour_model.tone_rows = <int16_t*>reserve(arena, stride * height * sizeof(int16_t))
    colour_model.colour_rows = <int16_t*>reserve(arena, stride * height * sizeof(int16_t))
    colour_model.samples = <uint8_t*>reserve(arena, 3 * (stride + LANES) * (height + BATCH_ROWS))
    reserve_window(arena, &colour_model.tiles, histogram.integral.width, height)
    reserve_averaging(arena, &colour_model.tiles)
    histogram.tone = TileLookup(tone_table, colour_model.tone_rows)
    histogram.colour = TileLookup(&colour_model.table[0], colour_model.colour_rows)
    return colour_model


cdef inline int _pixel_under(coord start, coord step, int tile, int halved, int size) noexcept nogil:
    return clamp((start + step * (2 * tile + 2)) >> (16 + halved), 0, size - 1)


cdef inline int _row_under(const Placement* place, const Window* window, int tile, int halved, int size) noexcept nogil:
    """Where rows of the frame are skipped, this is one that was read for the tile: by turns its upper and its lower."""
    if halved or not reads_single_rows(window, place):
        return _pixel_under(place.top, place.step_y, tile, halved, size)
    return nearest_row(place, 2 * tile + 1 + (tile & 1), size)


cdef inline uint8_t* _samples_of(const ColourModel* colour_model, int y, int plane) noexcept nogil:
    """A plane's value at each tile of a row. A gather may write past the row's end."""
    return colour_model.samples + (3 * y + plane) * (colour_model.tiles.stride + LANES)


cdef inline void _sample_planes(
    ColourModel* colour_model, const Frame* frame, const Placement* place, const Window* window, int first, int count
) noexcept nogil:
    """The nearest pixel will do, since colour changes slowly. These planes have the same size and strides."""
    cdef const Plane* planes = &frame.planes[first]
    cdef Gather* gather = &colour_model.tiles.gather
    cdef int halved = frame.format != BGR, index, column, plane
    # A BGR frame's planes share their rows, and resampling has read them unless it skipped some.
    cdef bint uncached = halved or (place.step_y > 2 * PIXEL and not reads_single_rows(window, place))
    gather.column_count, gather.row_count = colour_model.tiles.width, colour_model.tiles.height
    for index in range(gather.column_count):
        column = _pixel_under(place.left, place.step_x, index, halved, planes.width)
        gather.columns[index] = column * planes.pixel_stride
    for index in range(gather.row_count):
        gather.rows[index] = _row_under(place, window, index, halved, planes.height)
    plan_runs(gather, planes, 1)
    for index in range(0, gather.row_count, 4):
        if uncached:
            prefetch_batch(gather, planes, index)
        for plane in range(first, first + count):
            gather_batch(
                gather, &frame.planes[plane], index, _samples_of(colour_model, index, plane),
                3 * (colour_model.tiles.stride + LANES),
            )


cdef inline void _average_planes(ColourModel* colour_model, const Frame* frame, const Placement* place) noexcept nogil:
    cdef Window* tiles = &colour_model.tiles
    cdef int halved = frame.format != BGR, plane, y
    cdef Placement over_tiles = Placement(
        place.left + place.step_x >> halved, place.top + place.step_y >> halved,
        2 * place.step_x >> halved, 2 * place.step_y >> halved,
    )
    for plane in range(halved, 3):
        resample_averaged(&frame.planes[plane], &over_tiles, colour_model.averaged, tiles)
        for y in range(tiles.height):
            memcpy(_samples_of(colour_model, y, plane), tiles.pixels + y * tiles.stride, tiles.stride)


cdef inline lanes _chroma_level(lanes chroma) noexcept nogil:
    """-5 to 5, in steps that are finer near grey."""
    cdef lanes steep = lanes_add(lanes_mul(lanes_clamp(chroma, 31), lanes_all(3)), lanes_add(chroma, chroma))
    return lanes_clamp(lanes_scale(steep, lanes_all(CHROMA_SCALE)), CHROMA_LEVELS // 2)


cdef inline lanes chroma_offset(lanes u, lanes v) noexcept nogil:
    """From the bin of a grey to the bin of this chroma, at the same brightness."""
    return lanes_add(lanes_mul(_chroma_level(u), lanes_all(CHROMA_LEVELS)), _chroma_level(v))


cdef inline lanes _sampled_offset(
    const Compensation* compensation, const uint8_t* samples, int stride, bint from_bgr, lanes luma
) noexcept nogil:
    cdef lanes u = lanes_from_bytes(samples + stride), v = lanes_from_bytes(samples + 2 * stride)
    if from_bgr:
        to_chroma(lanes_from_bytes(samples), &u, &v)
    else:
        u, v = lanes_sub(u, lanes_all(128)), lanes_sub(v, lanes_all(128))
    return chroma_offset(
        compensated_chroma(compensation, u, luma, compensation.cast_u),
        compensated_chroma(compensation, v, luma, compensation.cast_v),
    )


cdef inline void classify_tiles(
    ColourModel* colour_model, const Frame* frame, const Compensation* compensation, const Placement* place,
    const Window* window,
) noexcept nogil:
    """Find each tile's rows in the tone and colour tables."""
    cdef int width = window.width // 2 - 1, height = window.height // 2 - 1, stride = whole_vectors(width)
    cdef bint coloured = not compensation.is_grey and frame.format != GREY, from_bgr = frame.format == BGR
    cdef lanes mean = lanes_all(colour_model.learned.mean >> 6)
    cdef lanes contrast = lanes_all(TONES_PER_SPREAD * 256 * 8192 // colour_model.learned.spread)
    cdef lanes brightness, tone, colour
    cdef uint8_t ones[2 * LANES]
    cdef const uint8_t* pixels
    cdef int x, y
    memset(ones, 1, sizeof(ones))
    if coloured and colour_model.averaged > 1:
        _average_planes(colour_model, frame, place)
    elif coloured and from_bgr:
        _sample_planes(colour_model, frame, place, window, 0, 3)
    elif coloured:
        _sample_planes(colour_model, frame, place, window, 1, 1)
        _sample_planes(colour_model, frame, place, window, 2, 1)
    for y in range(height):
        pixels = window.pixels + (2 * y + 1) * window.stride + 1
        for x in range(0, width, 16):
            brightness = lanes_add(
                lanes_mix_pairs(pixels + 2 * x, ones), lanes_mix_pairs(pixels + window.stride + 2 * x, ones)
            )
            tone = lanes_clamp(lanes_scale(lanes_sub(brightness, mean), contrast), TONES // 2 - 1)
            lanes_store(colour_model.tone_rows + y * stride + x, _table_row(tone, TONES // 2))
            colour = lanes_mul(lanes_shift_right(brightness, 7), lanes_all(CHROMAS))
            if coloured:
                colour = lanes_add(colour, _sampled_offset(
                    compensation, _samples_of(colour_model, y, 0) + x, stride + LANES, from_bgr,
                    lanes_shift_right(brightness, 2),
                ))
            lanes_store(colour_model.colour_rows + y * stride + x, _table_row(colour, CHROMAS // 2))


cdef inline lanes _table_row(lanes offset, int middle) noexcept nogil:
    return lanes_mul(lanes_add(offset, lanes_all(middle)), lanes_all(LANES))


cdef inline void _absorb_counts(
    ColourModel* colour_model, int total, int16_t rate, ColourHistogram* shares
) noexcept nogil:
    """Move the shares toward the counts, and clear those."""
    cdef lanes to_share = lanes_all(32767 // max(total, 1)), old, new, shaded
    cdef int16_t* counts = colour_model.counts
    cdef int colour
    for colour in range(0, COLOURS, 16):
        new = lanes_mul(lanes_load(counts + colour), to_share)
        shaded = lanes_add(lanes_load(counts + colour - CHROMAS), lanes_load(counts + colour + CHROMAS))
        new = lanes_add(
            lanes_scale(new, lanes_all(32767 - 2 * colour_model.parameters.brightness_blur)),
            lanes_scale(lanes_mul(shaded, to_share), lanes_all(colour_model.parameters.brightness_blur)),
        )
        # Less one, or rounding would keep a colour that has gone at a small share for ever.
        old = lanes_max(lanes_sub(lanes_load(shares.of + colour), lanes_all(1)), lanes_all(0))
        lanes_store(shares.of + colour, lanes_blend(old, new, lanes_all(rate)))
    memset(counts, 0, sizeof(ColourHistogram))


cdef inline int _count_core(ColourModel* colour_model, const Geometry* geometry, Point middle) noexcept nogil:
    """Tiles count for more toward the middle of the box, where they are surely target."""
    cdef int half_width = geometry.x.target_tiles // 2, half_height = geometry.y.target_tiles // 2
    cdef int per_x = 4 * UNIT * UNIT // (colour_model.parameters.colour_core_area * half_width * half_width)
    cdef int per_y = 4 * UNIT * UNIT // (colour_model.parameters.colour_core_area * half_height * half_height)
    cdef int x, y, weight, total = 0
    cdef const int16_t* rows
    for y in range(-half_height, half_height):
        rows = colour_model.colour_rows + (middle.y + y) * whole_vectors(geometry.x.tiles) + middle.x
        for x in range(-half_width, half_width):
            weight = (16 * UNIT - (2 * x + 1) * (2 * x + 1) * per_x - (2 * y + 1) * (2 * y + 1) * per_y) >> 13
            if weight > 0:
                colour_model.counts[rows[x] >> 4] += weight
                total += weight
    return total


cdef inline void learn_colours(
    ColourModel* colour_model, const Geometry* geometry, const Window* window, Point centre, int pace
) noexcept nogil:
    """`centre` is the target's, in Q8 nodes of the window that was classified last. See `paced` for `pace`."""
    cdef bint first = pace == AT_ONCE
    cdef Point middle = Point(nearest_node(centre.x), nearest_node(centre.y))
    cdef int16_t rate = paced(colour_model.parameters.colour_rate, pace)
    _absorb_counts(colour_model, _count_core(colour_model, geometry, middle), rate, &colour_model.learned.target)
    if first:
        colour_model.first_target = colour_model.learned.target

    cdef int half_width = geometry.x.target_tiles // 2, half_height = geometry.y.target_tiles // 2
    cdef int margin = geometry.side * colour_model.parameters.surround_width // 100
    cdef int x, y, pixel, outside = 0, count = 0, total = 0, squares = 0
    for y in range(max(middle.y - half_height - margin, 0), min(middle.y + half_height + margin, geometry.y.tiles), 2):
        for x in range(
            max(middle.x - half_width - margin, 0), min(middle.x + half_width + margin, geometry.x.tiles), 2
        ):
            pixel = window.pixels[(2 * y + 1) * window.stride + 2 * x + 1]
            count, total, squares = count + 1, total + pixel, squares + pixel * pixel
            if not (-half_width <= x - middle.x < half_width and -half_height <= y - middle.y < half_height):
                colour_model.counts[colour_model.colour_rows[y * whole_vectors(geometry.x.tiles) + x] >> 4] += 1
                outside += 1
    _absorb_counts(colour_model, outside, rate, &colour_model.learned.surround)
    update_likelihoods(colour_model)

    rate = paced(colour_model.parameters.brightness_rate, pace)
    cdef int spread = 256 * square_root(<int64_t>squares * count - <int64_t>total * total) // count + 256 * LEAST_SPREAD
    colour_model.learned.mean += (256 * total // count - colour_model.learned.mean) * rate // 32767
    colour_model.learned.spread += (spread - colour_model.learned.spread) * rate // 32767


cdef inline int _target_share(const ColourModel* colour_model, int colour) noexcept nogil:
    cdef int share = colour_model.learned.target.of[colour]
    return share + ((colour_model.first_target.of[colour] - share) * colour_model.parameters.first_colour_share >> 15)


cdef inline void _set_likelihood(ColourModel* colour_model, int colour, int target, int surround) noexcept nogil:
    colour_model.table[colour * LANES + LIKELIHOOD_LANE] = (
        (FULL_LIKELIHOOD + 1) * target // (target + surround + 2) if target else 0
    )


cdef inline void update_likelihoods(ColourModel* colour_model) noexcept nogil:
    """In grey frames, each grey stands for all the colours of its brightness."""
    cdef int colour, first, target, surround
    if not colour_model.is_grey:
        for first in range(0, COLOURS, 16):
            shares = lanes_max(
                lanes_load(colour_model.learned.target.of + first), lanes_load(colour_model.first_target.of + first)
            )
            if lanes_are_zero(shares):  # The target has few of all the colours.
                for colour in range(LANES):
                    _set_likelihood(colour_model, first + colour, 0, 0)
                continue
            for colour in range(first, first + LANES):
                _set_likelihood(
                    colour_model, colour, _target_share(colour_model, colour), colour_model.learned.surround.of[colour]
                )
        return
    for first in range(0, 8 * CHROMAS, 121):
        target = surround = 0
        for colour in range(first, first + CHROMAS):
            target += _target_share(colour_model, colour)
            surround += colour_model.learned.surround.of[colour]
        _set_likelihood(colour_model, first + CHROMAS // 2, target, surround)
