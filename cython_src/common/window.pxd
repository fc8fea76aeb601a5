"""Resample part of a frame to a fixed size, so that later stages cost the same for any frame and box."""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from common.arena cimport Arena, reserve
from common.fixed cimport PIXEL, clamp, coord
from common.frame cimport Plane
from common.gather cimport BATCH_ROWS, Gather, gather_batch, plan_runs, prefetch_batch, reserve_gather
from common.vector cimport *

cdef enum:
    WHOLE_SHARE = 128
    ROWS_KEPT = 2 * BATCH_ROWS  # a power of two

cdef struct Placement:
    # Where a window lies in the frame.
    coord left, top  # of the window in the frame
    coord step_x, step_y  # the size of one window pixel in the frame

cdef struct Taps:
    # Two neighbouring source pixels, and the second's part of WHOLE_SHARE.
    int first, second, share

cdef struct Window:
    int width, height
    int stride  # in bytes. Rows are padded, and a vector may be read from any pixel
    uint8_t* pixels
    coord single_rows_from  # a step from which the nearest frame row will do, as that halves the reading; or zero
    # Scratch:
    Gather gather  # two taps for each column, and each frame row that is needed
    uint8_t* tap_shares
    Taps* row_taps  # as indices into those rows
    uint8_t* gathered
    int16_t* mixed  # the last ROWS_KEPT of those rows, interpolated across
    int16_t* totals  # for averaging, with a value for each pixel


cdef inline void resize_window(Window* window, int width, int height) noexcept nogil:
    """To no more than was reserved."""
    window.width, window.height, window.stride = width, height, whole_vectors(width)


cdef inline int reserve_window(Arena* arena, Window* window, int width, int height) except -1:
    resize_window(window, width, height)
    window.single_rows_from = 0
    cdef int stride = window.stride
    window.pixels = <uint8_t*>reserve(arena, stride * height + 3 * LANES)
    reserve_gather(arena, &window.gather, 2 * width, 2 * height)
    window.tap_shares = <uint8_t*>reserve(arena, 2 * stride)
    window.row_taps = <Taps*>reserve(arena, height * sizeof(Taps))
    window.gathered = <uint8_t*>reserve(arena, BATCH_ROWS * (2 * stride + LANES))
    window.mixed = <int16_t*>reserve(arena, ROWS_KEPT * stride * sizeof(int16_t))
    return 0


cdef inline Placement centred_placement(
    const Window* window, coord centre_x, coord centre_y, coord step_x, coord step_y
) noexcept nogil:
    return Placement(centre_x - step_x * window.width // 2, centre_y - step_y * window.height // 2, step_x, step_y)


cdef inline Taps _taps(coord start, coord step, int index, int size) noexcept nogil:
    """Beyond the frame, its edge repeats."""
    cdef coord position = clamp(start + step * index + (step - PIXEL) // 2, 0, <coord>(size - 1) * PIXEL)
    cdef int first = position >> 16
    # A share stops one short of the whole, since x86 reads it as a signed byte.
    return Taps(first, min(first + 1, size - 1), clamp(((position & (PIXEL - 1)) + 256) >> 9, 1, WHOLE_SHARE - 1))


cdef inline bint reads_single_rows(const Window* window, const Placement* place) noexcept nogil:
    return 0 < window.single_rows_from <= place.step_y


cdef inline int nearest_row(const Placement* place, int y, int height) noexcept nogil:
    return clamp((place.top + place.step_y * y + place.step_y // 2) >> 16, 0, height - 1)


cdef inline void _plan_columns(const Plane* plane, Placement place, Window* window) noexcept nogil:
    cdef Py_ssize_t* offsets = window.gather.columns
    cdef uint8_t* shares = window.tap_shares
    cdef Py_ssize_t x, pixel_stride = plane.pixel_stride
    cdef int width = plane.width
    cdef Taps taps
    for x in range(window.width):
        taps = _taps(place.left, place.step_x, x, width)
        offsets[2 * x], offsets[2 * x + 1] = taps.first * pixel_stride, taps.second * pixel_stride
        shares[2 * x], shares[2 * x + 1] = WHOLE_SHARE - taps.share, taps.share
    window.gather.column_count = 2 * window.width
    plan_runs(&window.gather, plane, 2)


cdef inline void _plan_rows(int height, Placement place, Window* window) noexcept nogil:
    """List each frame row once, though an enlarged picture uses it for several of its own."""
    cdef bint single = reads_single_rows(window, &place)
    cdef int* rows = window.gather.rows
    cdef Taps* row_taps = window.row_taps
    cdef int y, index = -1, last = -1
    cdef Taps taps
    for y in range(window.height):
        if single:
            taps = Taps(nearest_row(&place, y, height), nearest_row(&place, y, height), 0)
        else:
            taps = _taps(place.top, place.step_y, y, height)
        if taps.first > last:
            index += 1
            last = rows[index] = taps.first
        if taps.second > last:
            index += 1
            last = rows[index] = taps.second
        row_taps[y] = Taps(index + taps.first - last, index, taps.share)
    window.gather.row_count = index + 1


cdef inline void _mix_across(const Window* window, int first_row) noexcept nogil:
    cdef Py_ssize_t x, row, stride = window.stride
    cdef const uint8_t* taps = window.gathered
    cdef const uint8_t* shares = window.tap_shares
    cdef int16_t* mixed = window.mixed + (first_row & (ROWS_KEPT - 1)) * stride
    cdef lanes rows[BATCH_ROWS]
    for x in range(0, stride, 16):
        for row in range(BATCH_ROWS):
            rows[row] = lanes_mix_pairs(taps + row * (2 * stride + LANES) + 2 * x, shares + 2 * x)
        for row in range(BATCH_ROWS):
            lanes_store(mixed + row * stride + x, rows[row])


cdef inline void _blend_down(const Window* window, int y) noexcept nogil:
    cdef Taps taps = window.row_taps[y]
    cdef Py_ssize_t x, stride = window.stride
    cdef const int16_t* upper = window.mixed + (taps.first & (ROWS_KEPT - 1)) * stride
    cdef const int16_t* lower = window.mixed + (taps.second & (ROWS_KEPT - 1)) * stride
    cdef uint8_t* pixels = window.pixels + y * stride
    cdef lanes down = lanes_all(taps.share * (32768 // WHOLE_SHARE)), to_pixel = lanes_all(32768 // WHOLE_SHARE)
    for x in range(0, stride, 16):
        blended = lanes_blend(lanes_load(upper + x), lanes_load(lower + x), down)
        octets_store(pixels + x, lanes_narrow(lanes_scale(blended, to_pixel)))


cdef inline void resample(const Plane* plane, const Placement* place, Window* window) noexcept nogil:
    """Bilinear interpolation at the centre of each window pixel."""
    cdef int first_row = 0, y = 0
    _plan_columns(plane, place[0], window)
    _plan_rows(plane.height, place[0], window)
    while first_row < window.gather.row_count:
        prefetch_batch(&window.gather, plane, first_row)
        gather_batch(&window.gather, plane, first_row, window.gathered, 2 * window.stride + LANES)
        # The last batch is blended in between, because reading bytes straight after overlapping writes stalls a CPU.
        while window.row_taps[y].second < first_row:
            _blend_down(window, y)
            y += 1
        _mix_across(window, first_row)
        first_row += BATCH_ROWS
    for y in range(y, window.height):
        _blend_down(window, y)


cdef inline int reserve_averaging(Arena* arena, Window* window) except -1:
    window.totals = <int16_t*>reserve(arena, window.stride * window.height * sizeof(int16_t))
    return 0


cdef inline void resample_averaged(const Plane* plane, const Placement* place, int most, Window* window) noexcept nogil:
    """Make each window pixel the mean of up to `most` samples along each axis, two frame pixels apart or more."""
    cdef int across = clamp((place.step_x + PIXEL) >> 17, 1, most), down = clamp((place.step_y + PIXEL) >> 17, 1, most)
    cdef int sample, index, size = window.stride * window.height
    cdef Placement shifted = place[0]
    if across * down == 1:
        resample(plane, place, window)
        return
    memset(window.totals, 0, size * sizeof(int16_t))
    for sample in range(across * down):
        shifted.left = place.left + place.step_x * (2 * (sample % across) + 1 - across) // (2 * across)
        shifted.top = place.top + place.step_y * (2 * (sample // across) + 1 - down) // (2 * down)
        resample(plane, &shifted, window)
        for index in range(0, size, 16):
            total = lanes_add(lanes_load(window.totals + index), lanes_from_bytes(window.pixels + index))
            lanes_store(window.totals + index, total)
    for index in range(0, size, 16):
        octets_store(
            window.pixels + index,
            lanes_narrow(lanes_scale(lanes_load(window.totals + index), lanes_all(32768 // (across * down)))),
        )
