"""The verifier's input: a small YUV picture of twice the box, with the likelihood that each pixel is the target's."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memset

from common.box cimport CentreBox
from common.fixed cimport PIXEL, coord, square_root
from common.frame cimport BGR, YUV, Frame
from common.vector cimport *
from common.window cimport Window, centred_placement, resample_averaged
from fields.colour_model cimport CHROMAS, CHROMA_LEVELS, chroma_offset
from fields.layers cimport ACTIVATION_ONE, LARGEST_ACTIVATION
from fields.lighting cimport Compensation, compensated_chroma, gained, to_chroma, to_luma

cdef enum:
    CROP_SIDE = 32
    CROP_AREA = CROP_SIDE * CROP_SIDE
    CHANNELS = 6  # brightness, standardised and as it is; U; V; likelihood by the first and by the later keyframes
    LUMA_LEVELS = 16
    BINS = LUMA_LEVELS * CHROMAS
    SPREAD_FLOOR = 6  # grey levels, added to the standard deviation so that noise is not raised to a pattern
    LIKELIHOOD_FLOOR = 32  # Q15, added to the two shares of a colour

cdef struct Crop:
    # Chroma is about zero. A brightness of zero marks a pixel outside the frame.
    int16_t y[CROP_AREA]
    int16_t u[CROP_AREA]
    int16_t v[CROP_AREA]

cdef struct ColourShares:
    # Q15
    int16_t target[BINS]
    int16_t background[BINS]


cdef inline void _read_plane(
    const Frame* frame, int plane, CentreBox box, int samples, Window* window, int16_t* values
) noexcept nogil:
    """The window has twice the crop's side. Each value is the mean of four of its pixels."""
    cdef int halved = frame.format == YUV and plane > 0, x, y
    cdef uint8_t ones[2 * LANES]
    cdef const uint8_t* pixels
    memset(ones, 1, sizeof(ones))
    place = centred_placement(
        window, box.x >> halved, box.y >> halved, box.width // CROP_SIDE >> halved, box.height // CROP_SIDE >> halved
    )
    resample_averaged(&frame.planes[plane], &place, samples, window)
    for y in range(CROP_SIDE):
        for x in range(0, CROP_SIDE, 16):
            pixels = window.pixels + 2 * (y * window.stride + x)
            lanes_store(values + y * CROP_SIDE + x, lanes_scale(
                lanes_add(lanes_mix_pairs(pixels, ones), lanes_mix_pairs(pixels + window.stride, ones)), lanes_all(8192)
            ))


cdef inline bint _is_outside(coord centre, coord side, int index, int frame_side) noexcept nogil:
    return not 0 <= centre + side * (2 * index + 1 - CROP_SIDE) // CROP_SIDE < <coord>frame_side * PIXEL


cdef inline void read_crop(
    const Frame* frame, const Compensation* compensation, CentreBox box, int samples, Window* window, Crop* crop
) noexcept nogil:
    cdef int index, row
    cdef lanes y, u, v
    cdef bint has_chroma = frame.format == BGR or (frame.format == YUV and not compensation.is_grey)
    _read_plane(frame, 0, box, samples, window, crop.y)
    if has_chroma:
        _read_plane(frame, 1, box, samples, window, crop.u)
        _read_plane(frame, 2, box, samples, window, crop.v)
    for index in range(0, CROP_AREA, 16):
        y, u, v = lanes_load(crop.y + index), lanes_load(crop.u + index), lanes_load(crop.v + index)
        if frame.format == BGR:
            y = to_luma(y, u, v)
            to_chroma(lanes_load(crop.y + index), &u, &v)
        else:
            u, v = lanes_sub(u, lanes_all(128)), lanes_sub(v, lanes_all(128))
        y = lanes_max(lanes_min(gained(compensation, y), lanes_all(255)), lanes_all(1))
        if not has_chroma:
            u = v = lanes_all(0)
        lanes_store(crop.y + index, y)
        lanes_store(crop.u + index, compensated_chroma(compensation, u, y, compensation.cast_u))
        lanes_store(crop.v + index, compensated_chroma(compensation, v, y, compensation.cast_v))
    for index in range(CROP_SIDE):
        if _is_outside(box.y, box.height, index, frame.planes[0].height):
            memset(crop.y + index * CROP_SIDE, 0, CROP_SIDE * sizeof(int16_t))
        if _is_outside(box.x, box.width, index, frame.planes[0].width):
            for row in range(CROP_SIDE):
                crop.y[row * CROP_SIDE + index] = 0


cdef inline void find_bins(const Crop* crop, bint is_grey, int16_t* bins) noexcept nogil:
    cdef int index
    cdef lanes bin
    for index in range(0, CROP_AREA, 16):
        bin = lanes_mul(lanes_shift_right(lanes_load(crop.y + index), 4), lanes_all(CHROMAS))
        if not is_grey:
            bin = lanes_add(bin, chroma_offset(lanes_load(crop.u + index), lanes_load(crop.v + index)))
        lanes_store(bins + index, lanes_add(bin, lanes_all(CHROMAS // 2)))


cdef inline void _blur_counts(const int32_t* counts, int total, int16_t* shares) noexcept nogil:
    """Spread each bin over its neighbours: by 1, 2, 1 in brightness, and by 1, 6, 1 along each axis of chroma."""
    cdef int32_t blurred[BINS]
    cdef int bin, luma, u, v, near_luma, near_u, near_v, count
    cdef int64_t to_share = (<int64_t>32767 << 24) // max(total, 1)
    memset(blurred, 0, sizeof(blurred))
    for bin in range(BINS):
        if not counts[bin]:
            continue
        luma, u, v = bin // CHROMAS, bin // CHROMA_LEVELS % CHROMA_LEVELS, bin % CHROMA_LEVELS
        for near_luma in range(max(luma - 1, 0), min(luma + 2, LUMA_LEVELS)):
            for near_u in range(max(u - 1, 0), min(u + 2, CHROMA_LEVELS)):
                count = counts[bin] * (2 if near_luma == luma else 1) * (6 if near_u == u else 1)
                for near_v in range(max(v - 1, 0), min(v + 2, CHROMA_LEVELS)):
                    blurred[near_luma * CHROMAS + near_u * CHROMA_LEVELS + near_v] += count * (6 if near_v == v else 1)
    for bin in range(BINS):
        shares[bin] = (blurred[bin] * to_share + (<int64_t>1 << 31)) >> 32


cdef inline void count_colours(const Crop* crop, const int16_t* bins, ColourShares* shares) noexcept nogil:
    """The target's pixels count for more toward the middle of the box."""
    cdef int32_t counts[2][BINS]
    cdef int totals[2]
    cdef int index, x, y, weight, is_background
    memset(counts, 0, sizeof(counts))
    totals[0] = totals[1] = 0
    for index in range(CROP_AREA):
        x, y = 2 * (index % CROP_SIDE) + 1 - CROP_SIDE, 2 * (index // CROP_SIDE) + 1 - CROP_SIDE
        is_background = max(x * x, y * y) > CROP_AREA // 4
        weight = 1 if is_background else max(CROP_AREA * 5 // 16 - x * x - y * y, 0) // 32
        if crop.y[index]:
            counts[is_background][bins[index]] += weight
            totals[is_background] += weight
    _blur_counts(counts[0], totals[0], shares.target)
    _blur_counts(counts[1], totals[1], shares.background)


cdef inline void find_likelihoods(const ColourShares** pooled, int count, int16_t* likelihoods) noexcept nogil:
    """Of each bin, as an activation: from -1 for the background's colours to 1 for the target's."""
    cdef int first, bin, index, target, background
    memset(likelihoods, 0, BINS * sizeof(int16_t))
    for first in range(0, BINS, 16):
        largest = lanes_all(0)
        for index in range(count):
            largest = lanes_max(largest, lanes_load(pooled[index].target + first))
            largest = lanes_max(largest, lanes_load(pooled[index].background + first))
        if lanes_are_zero(largest):  # Most colours are in no keyframe.
            continue
        for bin in range(first, first + LANES):
            target = background = 0
            for index in range(count):
                target, background = target + pooled[index].target[bin], background + pooled[index].background[bin]
            likelihoods[bin] = (target - background) * ACTIVATION_ONE // (
                target + background + count * LIKELIHOOD_FLOOR
            )


cdef inline void fill_channels(
    const Crop* crop, const int16_t* bins, bint is_grey, const int16_t* by_first, const int16_t* by_later,
    int16_t* channels, int row_stride,
) noexcept nogil:
    """Write each pixel's CHANNELS activations, from two tables of likelihoods. A pixel outside the frame has zeros."""
    cdef int index, y, to_chroma_channel = 0 if is_grey else ACTIVATION_ONE // 16
    cdef sums counts = sums_zero(), totals = sums_zero(), products = sums_zero()
    for index in range(0, CROP_AREA, 16):
        luma = lanes_load(crop.y + index)
        inside = lanes_min(luma, lanes_all(1))
        counts, totals = sums_add_products(counts, inside, inside), sums_add_products(totals, luma, inside)
        products = sums_add_products(products, luma, luma)
    cdef int count = max(sums_total(counts), 1), total = sums_total(totals), squares = sums_total(products)
    cdef int mean = 16 * total // count  # Q4, as is the spread
    cdef int spread = square_root(256 * (<int64_t>squares * count - <int64_t>total * total)) // count
    cdef int gain = (ACTIVATION_ONE << 12) // (spread + 16 * SPREAD_FLOOR)
    cdef int16_t* pixel
    cdef int level, bin
    for y in range(CROP_SIDE):
        pixel = channels + y * row_stride
        for index in range(y * CROP_SIDE, (y + 1) * CROP_SIDE):
            level, bin = crop.y[index], bins[index]
            if level:
                pixel[0] = max(min((16 * level - mean) * gain >> 12, LARGEST_ACTIVATION), -LARGEST_ACTIVATION)
                pixel[1] = level * (ACTIVATION_ONE // 128)
                pixel[2], pixel[3] = crop.u[index] * to_chroma_channel, crop.v[index] * to_chroma_channel
                pixel[4], pixel[5] = by_first[bin], by_later[bin]
            else:
                memset(pixel, 0, CHANNELS * sizeof(int16_t))
            pixel += CHANNELS
