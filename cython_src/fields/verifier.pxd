"""The verifier: a small convolutional network that compares a box with the keyframes.

An encoder turns a crop into 8x8 cells of features. Each cell is correlated with every keyframe's cells, inside the
box and around it. From those a head says whether the box holds the target, and how to correct it.
tuning/verifier/network.py is the same network in floating point.
"""

from libc.stdint cimport int16_t
from libc.string cimport memcpy, memset

from common.arena cimport Arena, reserve
from common.box cimport CentreBox, Correction
from common.fixed cimport square_root
from common.frame cimport Frame
from common.keyframes cimport MAX_KEYFRAMES
from common.vector cimport *
from common.window cimport Window, reserve_averaging, reserve_window
from fields.crop cimport (
    BINS, CHANNELS, CROP_AREA, CROP_SIDE, ColourShares, Crop, count_colours, fill_channels, find_bins, find_likelihoods,
    read_crop,
)
from fields.layers cimport ACTIVATION_ONE, FeatureMap, Layer, convolve, pixel_of, reserve_feature_map
from fields.lighting cimport Compensation
from fields.orientation cimport FLIPS_X, in_frame_axes, orient_crop

cdef enum:
    GRID = CROP_SIDE // 4
    CELLS = GRID * GRID
    TARGET_CELLS = CELLS // 4
    FEATURES = 32
    MATCHES = TARGET_CELLS + 2  # a correlation with each of the box's cells, the best of those, and the best around it
    ENCODER_LAYERS = 3
    EMBEDDER = ENCODER_LAYERS
    LAYERS = 10

cdef struct Reference:
    # A keyframe as the verifier keeps it.
    bint is_set
    Crop crop
    ColourShares colours
    int16_t cells[CELLS * LANES]  # unit vectors in Q10: those in the box, then those around it

cdef struct Verifier:
    Layer layers[LAYERS]
    Reference* references  # one for each keyframe slot
    bint is_grey  # as the references were last encoded
    int16_t by_first[BINS]
    int16_t by_later[BINS]
    int orientation  # that brings crops nearest to the keyframes, which are kept as they were seen
    int mirror  # a further orientation, of crops and keyframes alike
    int samples  # for resample_averaged
    # Of the last crop:
    Window window
    Crop crop
    int16_t bins[CROP_AREA]
    FeatureMap channels
    FeatureMap results[LAYERS]
    FeatureMap features  # the encoder's last result, with the matches
    int16_t unit_cells[LANES * CELLS]  # Q15, a row for each dimension
    FeatureMap correlations

cdef struct Verdict:
    # Log odds in Q12: that the box holds the target, that nothing hides it, and the corrected box's overlap with it.
    int target, unoccluded, overlap
    Correction correction
    int identity  # stricter than `target`: fitted for a search, in which nearly every box is something else


cdef inline Verifier* reserve_verifier(Arena* arena, const int16_t* table, bint mirrored) except NULL:
    """For each layer the table has its kernel, stride, inputs, outputs, rectification and gain; biases; weights."""
    cdef Verifier* verifier = <Verifier*>reserve(arena, sizeof(Verifier))
    cdef Layer* layer
    cdef int index, side = CROP_SIDE
    verifier.mirror = FLIPS_X if mirrored else 0
    verifier.references = <Reference*>reserve(arena, MAX_KEYFRAMES * sizeof(Reference))
    reserve_window(arena, &verifier.window, 2 * CROP_SIDE, 2 * CROP_SIDE)
    reserve_averaging(arena, &verifier.window)
    reserve_feature_map(arena, &verifier.channels, CROP_SIDE, CHANNELS)
    for index in range(LAYERS):
        layer = &verifier.layers[index]
        layer[0] = Layer(table[0], table[1], table[3], table[4], table[5], table + LANES, table + LANES + table[3])
        table = layer.weights + layer.kernel * layer.kernel * table[2] * layer.outputs
        side //= layer.stride
        reserve_feature_map(arena, &verifier.results[index], side, layer.outputs)
    reserve_feature_map(arena, &verifier.features, GRID, FEATURES + 2 * MATCHES)
    reserve_feature_map(arena, &verifier.correlations, GRID, CELLS)
    return verifier


cdef inline void _encode(
    Verifier* verifier, const Crop* crop, const int16_t* by_first, const int16_t* by_later
) noexcept nogil:
    """Leave the crop's features and its cells' unit vectors. Its bins have been found."""
    cdef const FeatureMap* source = &verifier.channels
    cdef const int16_t* cell
    cdef int index, dimension, to_unit
    fill_channels(crop, verifier.bins, verifier.is_grey, by_first, by_later, source.values, source.row_stride)
    for index in range(EMBEDDER + 1):
        convolve(&verifier.layers[index], source, &verifier.results[index])
        source = &verifier.results[index]
    for index in range(CELLS):
        cell = pixel_of(source, index % GRID, index // GRID)
        quarter = lanes_scale(lanes_load(cell), lanes_all(8192))
        to_unit = (1 << 28) // (1 + square_root(lanes_dot(quarter, quarter) + ACTIVATION_ONE * ACTIVATION_ONE // 256))
        for dimension in range(LANES):
            verifier.unit_cells[dimension * CELLS + index] = max(min(cell[dimension] * to_unit >> 15, 32767), -32767)


cdef inline void _encode_reference(Verifier* verifier, Reference* reference) noexcept nogil:
    cdef const ColourShares* colours = &reference.colours
    cdef int16_t likelihoods[BINS]
    cdef int index, dimension, place, inside = 0, around = TARGET_CELLS
    find_bins(&reference.crop, verifier.is_grey, verifier.bins)
    count_colours(&reference.crop, verifier.bins, &reference.colours)
    find_likelihoods(&colours, 1, likelihoods)
    _encode(verifier, &reference.crop, likelihoods, likelihoods)
    for index in range(CELLS):
        if GRID // 4 <= index % GRID < 3 * GRID // 4 and GRID // 4 <= index // GRID < 3 * GRID // 4:
            place, inside = inside, inside + 1
        else:
            place, around = around, around + 1
        for dimension in range(LANES):
            reference.cells[place * LANES + dimension] = (verifier.unit_cells[dimension * CELLS + index] + 16) >> 5


cdef inline void _pool_colours(Verifier* verifier) noexcept nogil:
    cdef const ColourShares* pooled[MAX_KEYFRAMES]
    cdef int slot, count = 0
    for slot in range(MAX_KEYFRAMES):
        pooled[count] = &verifier.references[slot].colours
        count += verifier.references[slot].is_set
    find_likelihoods(pooled, 1, verifier.by_first)
    find_likelihoods(pooled + (count > 1), max(count - 1, 1), verifier.by_later)


cdef inline void set_greyness(Verifier* verifier, bint is_grey) noexcept nogil:
    """Grey frames are compared with grey keyframes. The crops keep their colour for when it returns."""
    cdef int slot
    if is_grey == verifier.is_grey:
        return
    verifier.is_grey = is_grey
    for slot in range(MAX_KEYFRAMES):
        if verifier.references[slot].is_set:
            _encode_reference(verifier, &verifier.references[slot])
    _pool_colours(verifier)


cdef inline void add_reference(
    Verifier* verifier, const Frame* frame, const Compensation* compensation, CentreBox box, int slot
) noexcept nogil:
    cdef Reference* reference = &verifier.references[slot]
    reference.is_set, verifier.orientation = True, 0
    read_crop(frame, compensation, box, verifier.samples, &verifier.window, &reference.crop)
    orient_crop(&reference.crop, verifier.mirror)
    _encode_reference(verifier, reference)
    _pool_colours(verifier)


cdef inline void _correlate(Verifier* verifier, const Reference* reference, int16_t* best) noexcept nogil:
    """Raise `best`, MATCHES rows of CELLS, to the crop's correlations with this reference."""
    cdef int16_t zeros[CELLS]
    memset(zeros, 0, sizeof(zeros))
    # The reference's cells are the pixels, and the crop's are the weights, so that a maximum runs down the lanes.
    cdef Layer layer = Layer(1, 1, CELLS, False, 1, &zeros[0], &verifier.unit_cells[0])
    cdef FeatureMap keys = FeatureMap(GRID, LANES, GRID * LANES, <int16_t*>&reference.cells[0])
    cdef const int16_t* found
    cdef int key
    convolve(&layer, &keys, &verifier.correlations)
    for key in range(CELLS):
        found = pixel_of(&verifier.correlations, key % GRID, key // GRID)
        _raise_to(best + (TARGET_CELLS + (key >= TARGET_CELLS)) * CELLS, found)
        if key < TARGET_CELLS:
            _raise_to(best + key * CELLS, found)


cdef inline void _raise_to(int16_t* best, const int16_t* found) noexcept nogil:
    cdef int cell
    for cell in range(0, CELLS, 16):
        lanes_store(best + cell, lanes_max(lanes_load(best + cell), lanes_load(found + cell)))


cdef inline Verdict judge_crop(Verifier* verifier, int first_later_slot) noexcept nogil:
    """The verdict on the crop last encoded, by the first keyframe and the later ones from this slot on."""
    cdef int16_t best[2 * MATCHES * CELLS]
    cdef int index, cell, later = 0
    cdef int16_t* features
    for index in range(2 * MATCHES * CELLS):
        best[index] = -32768
    _correlate(verifier, verifier.references, best)
    for index in range(first_later_slot, MAX_KEYFRAMES):
        if verifier.references[index].is_set:
            _correlate(verifier, &verifier.references[index], best + MATCHES * CELLS)
            later = MATCHES * CELLS
    for cell in range(CELLS):
        features = pixel_of(&verifier.features, cell % GRID, cell // GRID)
        memcpy(
            features, pixel_of(&verifier.results[EMBEDDER - 1], cell % GRID, cell // GRID), FEATURES * sizeof(int16_t)
        )
        for index in range(MATCHES):
            features[FEATURES + index] = best[index * CELLS + cell]
            features[FEATURES + MATCHES + index] = best[later + index * CELLS + cell]
    cdef const FeatureMap* source = &verifier.features
    for index in range(EMBEDDER + 1, LAYERS):
        convolve(&verifier.layers[index], source, &verifier.results[index])
        source = &verifier.results[index]
    cdef const int16_t* out = source.values
    # The network answers four times the correction, which in Q10 is the correction in Q12.
    cdef Correction correction = in_frame_axes(
        Correction(out[3], out[4], out[5], out[6]), verifier.orientation ^ verifier.mirror
    )
    return Verdict(4 * out[0], 4 * out[1], 4 * out[2], correction, 4 * out[7])


cdef inline Verdict verify(
    Verifier* verifier, const Frame* frame, const Compensation* compensation, CentreBox box
) noexcept nogil:
    read_crop(frame, compensation, box, verifier.samples, &verifier.window, &verifier.crop)
    orient_crop(&verifier.crop, verifier.orientation ^ verifier.mirror)
    find_bins(&verifier.crop, verifier.is_grey, verifier.bins)
    _encode(verifier, &verifier.crop, verifier.by_first, verifier.by_later)
    return judge_crop(verifier, 1)
