"""Haar-like features: weighted sums of the mean brightness of rectangles, at sixteen positions at once."""

from libc.stdint cimport int16_t, uint64_t
from libc.string cimport memset

from common.arena cimport Arena, reserve
from common.fixed cimport random_below
from common.vector cimport *
from common.window cimport Window

cdef enum:
    RECTANGLES = 2  # the sources have 2 to 6
    SHORTEST_SIDE = 3
    LONGEST_SIDE = 16  # so that a rectangle's sum fits 16 bits
    GREY_LEVEL = 8  # in a feature's value, which therefore stays within 2048 of zero
    WIDEST_WINDOW = 128
    COARSE_STEP = 3  # the distance between the positions that a coarse image serves together

cdef struct Rectangle:
    int x, y, width, height
    int16_t weight  # of its sum, in Q15

cdef struct Haar:
    Rectangle rectangles[RECTANGLES]

cdef struct PlacedRectangle:
    int top_left, top_right, bottom_left, bottom_right
    int16_t weight

cdef struct PlacedHaar:
    PlacedRectangle rectangles[RECTANGLES]

cdef struct SummedImage:
    # An integral image that wraps at 16 bits. A row holds every `spacing`th column, then those right of them,
    # and so on, so one load serves sixteen patches that lie `spacing` apart.
    int spacing, run, stride
    int16_t* nodes
    PlacedHaar* features  # the pool, as distances within this image


cdef inline Haar random_haar(uint64_t* random_state, int patch_width, int patch_height) noexcept nogil:
    """Half are the difference of two means, which ignores added brightness; half have random weights."""
    cdef Haar feature
    cdef Rectangle* part
    cdef int index, weight
    cdef bint contrast = random_below(random_state, 2) == 0
    for index in range(RECTANGLES):
        part = &feature.rectangles[index]
        part.width = SHORTEST_SIDE + random_below(random_state, min(patch_width, LONGEST_SIDE) - SHORTEST_SIDE + 1)
        part.height = SHORTEST_SIDE + random_below(random_state, min(patch_height, LONGEST_SIDE) - SHORTEST_SIDE + 1)
        part.x = random_below(random_state, patch_width - part.width + 1)
        part.y = random_below(random_state, patch_height - part.height + 1)
        weight = (1 - 2 * index) * 32767 if contrast else random_below(random_state, 65535) - 32767
        part.weight = weight * GREY_LEVEL // (part.width * part.height)
    return feature


cdef inline int node_offset(const SummedImage* image, int x, int y) noexcept nogil:
    return y * image.stride + x % image.spacing * image.run + x // image.spacing


cdef inline int reserve_summed_image(
    Arena* arena, SummedImage* image, const Window* window, int spacing, int features
) except -1:
    image.spacing, image.run = spacing, window.width // spacing + COARSE_STEP
    image.stride = spacing * image.run
    image.nodes = <int16_t*>reserve(arena, (image.stride * (window.height + 1) + LANES) * sizeof(int16_t))
    image.features = <PlacedHaar*>reserve(arena, features * sizeof(PlacedHaar))
    return 0


cdef inline void place_haar(SummedImage* image, int index, const Haar* feature) noexcept nogil:
    cdef Rectangle part
    cdef int number
    for number in range(RECTANGLES):
        part = feature.rectangles[number]
        image.features[index].rectangles[number] = PlacedRectangle(
            node_offset(image, part.x, part.y),
            node_offset(image, part.x + part.width, part.y),
            node_offset(image, part.x, part.y + part.height),
            node_offset(image, part.x + part.width, part.y + part.height),
            part.weight,
        )


cdef inline void sum_window(const Window* window, SummedImage* dense, SummedImage* coarse) noexcept nogil:
    """Fill an image of spacing 1 and one of spacing COARSE_STEP. Mid-grey counts as zero."""
    cdef int16_t columns[WIDEST_WINDOW + LANES]
    cdef int x, y, phase, width = window.width, run = coarse.run
    cdef int16_t* dense_row
    cdef int16_t* coarse_row
    cdef int16_t total
    memset(columns, 0, sizeof(columns))
    for y in range(window.height):
        for x in range(0, width, 16):
            lanes_store(columns + x, lanes_add(
                lanes_load(columns + x),
                lanes_sub(lanes_from_bytes(window.pixels + y * window.stride + x), lanes_all(128)),
            ))
        dense_row, coarse_row = dense.nodes + (y + 1) * dense.stride, coarse.nodes + (y + 1) * coarse.stride
        total = 0
        for x in range(width // COARSE_STEP + 1):
            for phase in range(COARSE_STEP):
                dense_row[COARSE_STEP * x + phase] = coarse_row[phase * run + x] = total
                total += columns[COARSE_STEP * x + phase]


cdef inline lanes haar_values(const PlacedHaar* feature, const int16_t* patch) noexcept nogil:
    """The feature in sixteen patches of one row. `patch` is the first one's top left node, at a multiple of spacing."""
    cdef lanes values = lanes_all(0)
    cdef const PlacedRectangle* part
    cdef int index
    for index in range(RECTANGLES):
        part = &feature.rectangles[index]
        values = lanes_add(values, lanes_scale(lanes_all(part.weight), lanes_sub(
            lanes_sub(lanes_load(patch + part.bottom_right), lanes_load(patch + part.bottom_left)),
            lanes_sub(lanes_load(patch + part.top_right), lanes_load(patch + part.top_left)),
        )))
    return values
