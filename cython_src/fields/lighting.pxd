"""Undo the camera's own changes of exposure and white balance, and notice when it turns grey.

They are measured on the whole frame, from a sparse grid of pixels, against a running mean. So a sudden change is
taken out at once, and let back in slowly enough for the models to learn it.
"""

from libc.stdint cimport int64_t

from common.box cimport CentreBox
from common.fixed cimport UNIT, beyond, clamp, magnitude
from common.frame cimport BGR, GREY, Frame, Plane, prefetch_pixel
from common.vector cimport *
from fields.parameters cimport Parameters

cdef enum:
    GRID_COLUMNS = 12
    GRID_ROWS = 9
    BOX_GRID = 4
    LARGEST_GAIN = 4 * UNIT - 1
    # BT.601 in Q15, on blue and red less green.
    BLUE_IN_LUMA = 3736
    RED_IN_LUMA = 9798
    RED_IN_U = 5529
    BLUE_IN_V = 2664

cdef struct Colour:
    int y, u, v  # Q12, with chroma about zero

cdef struct Compensation:
    # Each channel is multiplied by the gain. Then U and V each gain their cast times the brightness. All in Q12.
    int gain, cast_u, cast_v
    bint is_grey  # colour is to be ignored

cdef struct Lighting:
    Colour current, reference  # this frame's mean, and the mean that the models are used to
    bint frame_is_grey, target_is_grey
    Compensation compensation


cdef inline Compensation no_compensation(bint is_grey) noexcept nogil:
    return Compensation(UNIT, 0, 0, is_grey)


cdef inline int _pixel(const Plane* plane, int x, int y) noexcept nogil:
    return plane.pixels[y * plane.row_stride + x * plane.pixel_stride]


cdef inline Colour _colour_at(const Frame* frame, int x, int y) noexcept nogil:
    cdef int first = _pixel(&frame.planes[0], x, y), blue, red
    if frame.format == GREY:
        return Colour(first * UNIT, 0, 0)
    if frame.format != BGR:
        x, y = x >> 1, y >> 1
        return Colour(
            first * UNIT, (_pixel(&frame.planes[1], x, y) - 128) * UNIT, (_pixel(&frame.planes[2], x, y) - 128) * UNIT
        )
    blue, red = _pixel(&frame.planes[1], x, y) - first, _pixel(&frame.planes[2], x, y) - first
    return Colour(
        first * UNIT + (blue * BLUE_IN_LUMA + red * RED_IN_LUMA >> 3),
        blue * 16384 - red * RED_IN_U >> 3,
        red * 16384 - blue * BLUE_IN_V >> 3,
    )


cdef inline int _chroma_of(Colour colour) noexcept nogil:
    return max(magnitude(colour.u), magnitude(colour.v)) >> 12


cdef inline int _grid_row(int y, int height) noexcept nogil:
    return (2 * y + 1) * height // (2 * GRID_ROWS)


cdef inline void measure_lighting(
    const Parameters* parameters, Lighting* lighting, const Frame* frame, CentreBox box
) noexcept nogil:
    """The box is sampled too, since the target may be the only colourful thing in view."""
    cdef int width = frame.planes[0].width, height = frame.planes[0].height, x, y, chroma = 0
    cdef Colour total = Colour(0, 0, 0), colour
    cdef int columns[GRID_COLUMNS]
    for x in range(GRID_COLUMNS):
        columns[x] = (2 * x + 1) * width // (2 * GRID_COLUMNS)
    for y in range(GRID_ROWS):
        for x in range(GRID_COLUMNS):
            prefetch_pixel(&frame.planes[0], columns[x], _grid_row(y, height))
    for y in range(GRID_ROWS):
        for x in range(GRID_COLUMNS):
            colour = _colour_at(frame, columns[x], _grid_row(y, height))
            total = Colour(total.y + colour.y, total.u + colour.u, total.v + colour.v)
            chroma = max(chroma, _chroma_of(colour))
    cdef int limit = parameters.grey_chroma * (3 if lighting.frame_is_grey else 2) // 2
    for y in range(BOX_GRID if chroma <= limit else 0):
        for x in range(BOX_GRID):
            chroma = max(chroma, _chroma_of(_colour_at(
                frame,
                clamp((box.x + box.width * (2 * x + 1 - BOX_GRID) // (2 * BOX_GRID)) >> 16, 0, width - 1),
                clamp((box.y + box.height * (2 * y + 1 - BOX_GRID) // (2 * BOX_GRID)) >> 16, 0, height - 1),
            )))
    lighting.frame_is_grey = chroma <= limit
    x = GRID_COLUMNS * GRID_ROWS
    lighting.current = Colour(max(total.y // x, UNIT), total.u // x, total.v // x)


cdef inline void compensate(const Parameters* parameters, Lighting* lighting, bint wanted) noexcept nogil:
    """Set the compensation that takes this frame's mean to the reference."""
    cdef Colour now = lighting.current, then = lighting.reference
    cdef Compensation* compensation = &lighting.compensation
    compensation[0] = no_compensation(lighting.frame_is_grey or lighting.target_is_grey)
    if not wanted or not then.y:
        return
    compensation.gain += beyond(
        clamp(<int64_t>then.y * UNIT // now.y, UNIT // 4, LARGEST_GAIN) - UNIT, parameters.gain_dead_zone
    )
    if not compensation.is_grey:
        compensation.cast_u = _cast(then.u, then.y, now.u, now.y, parameters.cast_dead_zone)
        compensation.cast_v = _cast(then.v, then.y, now.v, now.y, parameters.cast_dead_zone)


cdef inline int _cast(
    int64_t chroma_then, int luma_then, int64_t chroma_now, int luma_now, int dead_zone
) noexcept nogil:
    return beyond(
        clamp(chroma_then * UNIT // luma_then - chroma_now * UNIT // luma_now, -UNIT // 2, UNIT // 2), dead_zone
    )


cdef inline void adapt_lighting(Lighting* lighting, int rate) noexcept nogil:
    """Move the reference toward this frame by `rate`, in Q16. A grey frame says nothing of the white balance."""
    cdef Colour* reference = &lighting.reference
    cdef int before = reference.y
    if not before:
        reference[0] = lighting.current
        return
    reference.y += <int64_t>(lighting.current.y - reference.y) * rate >> 16
    if lighting.frame_is_grey:
        reference.u = <int64_t>reference.u * reference.y // before
        reference.v = <int64_t>reference.v * reference.y // before
    else:
        reference.u += <int64_t>(lighting.current.u - reference.u) * rate >> 16
        reference.v += <int64_t>(lighting.current.v - reference.v) * rate >> 16


cdef inline lanes gained(const Compensation* compensation, lanes values) noexcept nogil:
    """For values within 255 of zero."""
    return lanes_scale(lanes_mul(values, lanes_all(8)), lanes_all(compensation.gain))


cdef inline void to_chroma(lanes green, lanes* u, lanes* v) noexcept nogil:
    """`u` and `v` come in as blue and red."""
    cdef lanes blue = lanes_sub(u[0], green), red = lanes_sub(v[0], green)
    u[0] = lanes_sub(lanes_scale(blue, lanes_all(16384)), lanes_scale(red, lanes_all(RED_IN_U)))
    v[0] = lanes_sub(lanes_scale(red, lanes_all(16384)), lanes_scale(blue, lanes_all(BLUE_IN_V)))


cdef inline lanes to_luma(lanes green, lanes blue, lanes red) noexcept nogil:
    return lanes_add(green, lanes_add(
        lanes_scale(lanes_sub(blue, green), lanes_all(BLUE_IN_LUMA)),
        lanes_scale(lanes_sub(red, green), lanes_all(RED_IN_LUMA)),
    ))


cdef inline lanes compensated_chroma(
    const Compensation* compensation, lanes chroma, lanes luma, int cast
) noexcept nogil:
    """`luma` has had its gain already."""
    return lanes_clamp(lanes_add(gained(compensation, chroma), lanes_scale(luma, lanes_all(8 * cast))), 127)
