"""Resample part of a frame to a fixed size, so that later stages cost the same for any frame and box."""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memset

from common.arena cimport Arena, reserve
from common.fixed cimport PIXEL, clamp, coord
from common.frame cimport ROWS_AHEAD, Plane, prefetch_row
from common.vector cimport *

cdef enum:
    WHOLE_SHARE = 128
    ROWS_KEPT = 8  # a power of two, for the rows ahead, this one and the last

cdef struct Placement:
    # Where a window lies in the frame.
    coord left, top  # of the window in the frame
    coord step_x, step_y  # the size of one window pixel in the frame

cdef struct Taps:
    # Two neighbouring source pixels, and the second's part of WHOLE_SHARE.
    int first, second, share

cdef struct Run:
    # Consecutive taps that one 16-byte read of a source row reaches.
    uint8_t positions[16]
    Py_ssize_t source
    int first_tap

cdef struct Window:
    int width, height
    int stride  # in bytes. Rows are padded, and a vector may be read from any pixel
    uint8_t* pixels
    coord single_rows_from  # a step from which the nearest frame row will do, as that halves the reading; or zero
    # Scratch, with two taps for each column:
    Py_ssize_t* tap_offsets
    uint8_t* tap_shares
    uint8_t* gathered
    Run* runs
    int16_t* totals  # scratch for averaging, with a value for each pixel


cdef inline int reserve_window(Arena* arena, Window* window, int width, int height) except -1:
    cdef int stride = whole_vectors(width)
    window.width, window.height, window.stride, window.single_rows_from = width, height, stride, 0
    window.pixels = <uint8_t*>reserve(arena, stride * height + 3 * LANES)
    window.tap_offsets = <Py_ssize_t*>reserve(arena, 2 * width * sizeof(Py_ssize_t))
    window.tap_shares = <uint8_t*>reserve(arena, 2 * stride)
    window.gathered = <uint8_t*>reserve(arena, 4 * (2 * stride + LANES))
    window.runs = <Run*>reserve(arena, width * sizeof(Run))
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


cdef inline Taps _row_taps(const Plane* plane, const Placement* place, int y, bint single) noexcept nogil:
    cdef int row = nearest_row(place, y, plane.height)
    return Taps(row, row, 0) if single else _taps(place.top, place.step_y, y, plane.height)


cdef inline int plan_runs(
    const Plane* plane, const Py_ssize_t* offsets, int taps, int group, Run* runs
) noexcept nogil:
    """Return the number of runs, or zero if this plane's rows cannot be read 16 bytes at a time.

    Taps come in groups of 1 or 2, whose first offsets rise.
    """
    cdef Py_ssize_t last_source = (plane.width - 1) * plane.pixel_stride - 15
    if not VECTORISED or not 0 < plane.pixel_stride < 16 or last_source < 0:
        return 0
    cdef Run* run = runs
    cdef int tap = 0, first, member
    cdef Py_ssize_t source
    while tap < taps:
        first, source = tap, min(offsets[tap], last_source)
        run.source, run.first_tap = source, first
        while tap < min(taps, first + 16) and offsets[tap + group - 1] - source < 16:
            for member in range(tap, tap + group):
                run.positions[member - first] = offsets[member] - source
            tap += group
        run += 1
    return run - runs


cdef inline void _gather_taps(
    const Plane* plane, Taps rows, const Window* window, int run_count, bint single, uint8_t* upper_taps
) noexcept nogil:
    cdef const uint8_t* upper = plane.pixels + rows.first * plane.row_stride
    cdef const uint8_t* lower = plane.pixels + rows.second * plane.row_stride
    cdef uint8_t* lower_taps = upper_taps + 2 * window.stride + LANES
    cdef const Run* runs = window.runs
    cdef const Py_ssize_t* offsets = window.tap_offsets
    cdef octets positions
    cdef Py_ssize_t index, source, tap
    for index in range(run_count):
        positions, source, tap = octets_load(runs[index].positions), runs[index].source, runs[index].first_tap
        octets_store(upper_taps + tap, octets_pick(octets_load(upper + source), positions))
        if not single:
            octets_store(lower_taps + tap, octets_pick(octets_load(lower + source), positions))
    if run_count == 0:
        for tap in range(2 * window.width):
            source = offsets[tap]
            upper_taps[tap], lower_taps[tap] = upper[source], lower[source]


cdef inline void _blend_taps(
    const Window* window, const uint8_t* upper_taps, int share, bint single, uint8_t* row
) noexcept nogil:
    cdef const uint8_t* lower_taps = upper_taps + 2 * window.stride + LANES
    cdef const uint8_t* shares = window.tap_shares
    cdef lanes down = lanes_all(share * (32768 // WHOLE_SHARE)), to_pixel = lanes_all(32768 // WHOLE_SHARE)
    cdef lanes upper
    cdef Py_ssize_t x
    for x in range(0, window.width, 16):
        upper = lanes_mix_pairs(upper_taps + 2 * x, shares + 2 * x)
        if not single:
            upper = lanes_blend(upper, lanes_mix_pairs(lower_taps + 2 * x, shares + 2 * x), down)
        octets_store(row + x, lanes_narrow(lanes_scale(upper, to_pixel)))


cdef inline void resample(const Plane* plane, const Placement* place, Window* window) noexcept nogil:
    """Bilinear interpolation at the centre of each window pixel."""
    cdef int x, y, run_count, buffer_size = 2 * (2 * window.stride + LANES)
    cdef Taps taps
    cdef Taps ahead[ROWS_KEPT]
    for x in range(window.width):
        taps = _taps(place.left, place.step_x, x, plane.width)
        window.tap_offsets[2 * x] = taps.first * plane.pixel_stride
        window.tap_offsets[2 * x + 1] = taps.second * plane.pixel_stride
        window.tap_shares[2 * x] = WHOLE_SHARE - taps.share
        window.tap_shares[2 * x + 1] = taps.share
    cdef Py_ssize_t first = window.tap_offsets[0], last = window.tap_offsets[2 * window.width - 1]
    cdef int fetched = -1
    cdef bint single = reads_single_rows(window, place)
    run_count = plan_runs(plane, window.tap_offsets, 2 * window.width, 2, window.runs)
    # Blending runs a row behind, because reading bytes straight after overlapping writes stalls a CPU.
    for y in range(-ROWS_AHEAD, window.height + 1):
        if y + ROWS_AHEAD < window.height:
            taps = ahead[(y + ROWS_AHEAD) & (ROWS_KEPT - 1)] = _row_taps(plane, place, y + ROWS_AHEAD, single)
            for x in range(max(taps.first, fetched + 1), taps.second + 1):
                prefetch_row(plane, x, first, last)
            fetched = taps.second
        if 0 <= y < window.height:
            _gather_taps(
                plane, ahead[y & (ROWS_KEPT - 1)], window, run_count, single, window.gathered + (y & 1) * buffer_size
            )
        if y > 0:
            _blend_taps(
                window, window.gathered + (~y & 1) * buffer_size, ahead[(y - 1) & (ROWS_KEPT - 1)].share, single,
                window.pixels + (y - 1) * window.stride,
            )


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
