"""The lanes that come from brightness and colour: distribution-field layers, chroma and colour likelihood."""

from libc.stdint cimport int16_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from common.arena cimport Arena, reserve
from common.block cimport nearest_node
from fields.layout cimport FULL_LIKELIHOOD, LIKELIHOOD_LANE, Layout, Point
from common.fixed cimport PIXEL, UNIT, clamp, coord, square_root
from common.frame cimport BGR, GREY, ROWS_AHEAD, Frame, Plane, prefetch_row
from common.histogram cimport Histogram, TileLookup
from common.vector cimport *
from common.window cimport Placement, Window

cdef enum:
    TONES = 64
    CHROMA_LEVELS = 11
    CHROMAS = CHROMA_LEVELS * CHROMA_LEVELS
    COLOURS = 976  # 8 brightnesses of each chroma, in whole vectors
    TONES_PER_SPREAD = 12
    LEAST_SPREAD = 4

cdef enum:
    CHROMA_SCALE = 630  # Q15
    BRIGHTNESS_BLUR = 3000  # Q15: the share of a colour that counts one brightness up, and one down
    COLOUR_RATE = 4260  # Q15
    FIRST_COLOUR_SHARE = 4900  # Q15
    BRIGHTNESS_RATE = 1229  # Q12
    CORE_AREA = 1950  # of the ellipse that surely is target, against the one that fits the box, in Q12
    SURROUND_PERCENT = 67  # of the target's side

cdef struct Shares:
    int16_t of[COLOURS]  # Q15

cdef struct Colouring:
    # What a palette learns.
    Shares target, surround
    int mean, spread  # of the brightness in and around the target, in Q8

cdef struct Palette:
    uint8_t table[COLOURS * LANES]
    Colouring learned
    Shares first_target
    int16_t* counts  # of each colour, with a margin of zeros either side
    bint coloured
    int16_t* tone_rows
    int16_t* colour_rows
    Py_ssize_t* columns  # scratch: where in a plane's row each tile lies
    uint8_t* samples  # scratch: a row of tiles from each plane


cdef inline Palette* reserve_palette(
    Arena* arena, Histogram* histogram, const uint8_t* tone_table, const uint8_t* colour_table, bint coloured
) except NULL:
    cdef Palette* palette = <Palette*>reserve(arena, sizeof(Palette))
    cdef int stride = whole_vectors(histogram.integral.width), height = histogram.integral.height
    memcpy(palette.table, colour_table, sizeof(palette.table))
    palette.coloured, palette.learned.spread = coloured, LEAST_SPREAD * 256
    palette.counts = <int16_t*>reserve(arena, (COLOURS + 2 * CHROMAS) * sizeof(int16_t)) + CHROMAS
    palette.tone_rows = <int16_t*>reserve(arena, stride * height * sizeof(int16_t))
    palette.colour_rows = <int16_t*>reserve(arena, stride * height * sizeof(int16_t))
    palette.columns = <Py_ssize_t*>reserve(arena, stride * sizeof(Py_ssize_t))
    palette.samples = <uint8_t*>reserve(arena, 3 * stride * height)
    histogram.tone = TileLookup(tone_table, palette.tone_rows)
    histogram.colour = TileLookup(&palette.table[0], palette.colour_rows)
    return palette


cdef inline int _pixel_under(coord start, coord step, int tile, int halved, int size) noexcept nogil:
    return clamp((start + step * (2 * tile + 2)) >> (16 + halved), 0, size - 1)


cdef inline void _sample_plane(
    const Plane* plane, const Placement* place, int halved, bint uncached, int width, int height,
    Py_ssize_t* columns, uint8_t* samples,
) noexcept nogil:
    """The nearest pixel will do, since colour changes slowly."""
    cdef int y, ahead
    cdef Py_ssize_t x
    cdef const uint8_t* source
    for x in range(width):
        columns[x] = _pixel_under(place.left, place.step_x, x, halved, plane.width) * plane.pixel_stride
    for y in range(height):
        if uncached:
            ahead = _pixel_under(place.top, place.step_y, y + ROWS_AHEAD, halved, plane.height)
            prefetch_row(plane, ahead, columns[0], columns[width - 1])
        source = plane.pixels + plane.row_stride * _pixel_under(place.top, place.step_y, y, halved, plane.height)
        for x in range(0, width, 2):
            samples[x], samples[x + 1] = source[columns[x]], source[columns[x + 1]]
        samples += 3 * whole_vectors(width)


cdef inline lanes _chroma_level(lanes chroma) noexcept nogil:
    """-5 to 5, in steps that are finer near grey."""
    cdef lanes steep = lanes_add(lanes_mul(lanes_clamp(chroma, 31), lanes_all(3)), lanes_add(chroma, chroma))
    return lanes_clamp(lanes_scale(steep, lanes_all(CHROMA_SCALE)), CHROMA_LEVELS // 2)


cdef inline lanes _chroma_offset(const uint8_t* samples, int stride, bint from_bgr) noexcept nogil:
    """From the row of a grey in the colour table to the row of this colour."""
    cdef lanes neutral = lanes_from_bytes(samples) if from_bgr else lanes_all(128)
    cdef lanes u = lanes_sub(lanes_from_bytes(samples + stride), neutral)
    cdef lanes v = lanes_sub(lanes_from_bytes(samples + 2 * stride), neutral)
    if from_bgr:  # BT.601, from blue and red less green
        u, v = (
            lanes_sub(lanes_scale(u, lanes_all(16384)), lanes_scale(v, lanes_all(5529))),
            lanes_sub(lanes_scale(v, lanes_all(16384)), lanes_scale(u, lanes_all(2664))),
        )
    return lanes_add(lanes_mul(_chroma_level(u), lanes_all(CHROMA_LEVELS)), _chroma_level(v))


cdef inline void classify_tiles(
    Palette* palette, const Frame* frame, const Placement* place, const Window* window
) noexcept nogil:
    """Find each tile's rows in the tone and colour tables."""
    cdef int width = window.width // 2 - 1, height = window.height // 2 - 1, stride = whole_vectors(width)
    cdef bint coloured = palette.coloured and frame.layout != GREY, from_bgr = frame.layout == BGR
    cdef lanes mean = lanes_all(palette.learned.mean >> 6)
    cdef lanes contrast = lanes_all(TONES_PER_SPREAD * 256 * 8192 // palette.learned.spread)
    cdef lanes brightness, tone, colour
    cdef uint8_t ones[2 * LANES]
    cdef const uint8_t* pixels
    cdef uint8_t* samples
    cdef int x, y, plane
    cdef bint uncached
    memset(ones, 1, sizeof(ones))
    if coloured:
        for plane in range(0 if from_bgr else 1, 3):
            samples = palette.samples + plane * stride
            # A BGR frame's planes share their rows, and resampling has read them all unless it skipped some.
            uncached = not from_bgr or (plane == 0 and place.step_y > 2 * PIXEL)
            _sample_plane(&frame.planes[plane], place, not from_bgr, uncached, width, height, palette.columns, samples)
    for y in range(height):
        pixels = window.pixels + (2 * y + 1) * window.stride + 1
        for x in range(0, width, 16):
            brightness = lanes_add(
                lanes_mix_pairs(pixels + 2 * x, ones), lanes_mix_pairs(pixels + window.stride + 2 * x, ones)
            )
            tone = lanes_clamp(lanes_scale(lanes_sub(brightness, mean), contrast), TONES // 2 - 1)
            lanes_store(palette.tone_rows + y * stride + x, _table_row(tone, TONES // 2))
            colour = lanes_mul(lanes_shift_right(brightness, 7), lanes_all(CHROMAS))
            if coloured:
                colour = lanes_add(colour, _chroma_offset(palette.samples + 3 * y * stride + x, stride, from_bgr))
            lanes_store(palette.colour_rows + y * stride + x, _table_row(colour, CHROMAS // 2))


cdef inline lanes _table_row(lanes offset, int middle) noexcept nogil:
    return lanes_mul(lanes_add(offset, lanes_all(middle)), lanes_all(LANES))


cdef inline void _absorb_counts(Palette* palette, int total, int16_t rate, Shares* shares) noexcept nogil:
    """Move the shares toward the counts, and clear those."""
    cdef lanes to_share = lanes_all(32767 // max(total, 1)), old, new, shaded
    cdef int16_t* counts = palette.counts
    cdef int colour
    for colour in range(0, COLOURS, 16):
        new = lanes_mul(lanes_load(counts + colour), to_share)
        shaded = lanes_add(lanes_load(counts + colour - CHROMAS), lanes_load(counts + colour + CHROMAS))
        new = lanes_add(
            lanes_scale(new, lanes_all(32767 - 2 * BRIGHTNESS_BLUR)),
            lanes_scale(lanes_mul(shaded, to_share), lanes_all(BRIGHTNESS_BLUR)),
        )
        # Less one, or rounding would keep a colour that has gone at a small share for ever.
        old = lanes_max(lanes_sub(lanes_load(shares.of + colour), lanes_all(1)), lanes_all(0))
        lanes_store(shares.of + colour, lanes_blend(old, new, lanes_all(rate)))
    memset(counts, 0, sizeof(Shares))


cdef inline int _count_core(Palette* palette, const Layout* layout, Point middle) noexcept nogil:
    """Tiles count for more toward the middle of the box, where they are surely target."""
    cdef int half_width = layout.x.target_tiles // 2, half_height = layout.y.target_tiles // 2
    cdef int per_x = 4 * UNIT * UNIT // (CORE_AREA * half_width * half_width)
    cdef int per_y = 4 * UNIT * UNIT // (CORE_AREA * half_height * half_height)
    cdef int x, y, weight, total = 0
    cdef const int16_t* rows
    for y in range(-half_height, half_height):
        rows = palette.colour_rows + (middle.y + y) * whole_vectors(layout.x.tiles) + middle.x
        for x in range(-half_width, half_width):
            weight = (16 * UNIT - (2 * x + 1) * (2 * x + 1) * per_x - (2 * y + 1) * (2 * y + 1) * per_y) >> 13
            if weight > 0:
                palette.counts[rows[x] >> 4] += weight
                total += weight
    return total


cdef inline void learn_palette(
    Palette* palette, const Layout* layout, const Window* window, Point centre, bint first
) noexcept nogil:
    """`centre` is the target's, in Q8 nodes of the window that was classified last."""
    cdef Point middle = Point(nearest_node(centre.x), nearest_node(centre.y))
    cdef int16_t rate = 32767 if first else COLOUR_RATE
    _absorb_counts(palette, _count_core(palette, layout, middle), rate, &palette.learned.target)
    if first:
        palette.first_target = palette.learned.target

    cdef int half_width = layout.x.target_tiles // 2, half_height = layout.y.target_tiles // 2
    cdef int margin = layout.side * SURROUND_PERCENT // 100, x, y, pixel, outside = 0, count = 0, total = 0, squares = 0
    for y in range(max(middle.y - half_height - margin, 0), min(middle.y + half_height + margin, layout.y.tiles), 2):
        for x in range(max(middle.x - half_width - margin, 0), min(middle.x + half_width + margin, layout.x.tiles), 2):
            pixel = window.pixels[(2 * y + 1) * window.stride + 2 * x + 1]
            count, total, squares = count + 1, total + pixel, squares + pixel * pixel
            if not (-half_width <= x - middle.x < half_width and -half_height <= y - middle.y < half_height):
                palette.counts[palette.colour_rows[y * whole_vectors(layout.x.tiles) + x] >> 4] += 1
                outside += 1
    _absorb_counts(palette, outside, rate, &palette.learned.surround)
    update_likelihoods(palette)

    cdef int pace = UNIT if first else BRIGHTNESS_RATE
    cdef int spread = 256 * square_root(<int64_t>squares * count - <int64_t>total * total) // count + 256 * LEAST_SPREAD
    palette.learned.mean += (256 * total // count - palette.learned.mean) * pace // UNIT
    palette.learned.spread += (spread - palette.learned.spread) * pace // UNIT


cdef inline void update_likelihoods(Palette* palette) noexcept nogil:
    cdef int colour, target
    for colour in range(COLOURS):
        target = palette.learned.target.of[colour]
        target += (palette.first_target.of[colour] - target) * FIRST_COLOUR_SHARE >> 15
        palette.table[colour * LANES + LIKELIHOOD_LANE] = (
            (FULL_LIKELIHOOD + 1) * target // (target + palette.learned.surround.of[colour] + 2) if target else 0
        )
