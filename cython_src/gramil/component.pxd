"""Gra-MIL's component classifier: the arctangent of a projection of one block's orientation histograms (Eq. 2)."""

from libc.stdint cimport int16_t, int32_t, int64_t

from common.block cimport Block, PlacedBlock, place_block, read_cells
from common.fixed cimport bit_length
from common.histogram cimport Integral
from common.tables cimport table_data
from common.vector cimport *

cdef enum:
    BINS = 9  # lanes of orientation; the next lane holds their total
    FEATURE_SIZE = 4 * LANES  # four cells
    FEATURE_BITS = 14  # a feature's bins add up to a little under 1, in Q14
    WEIGHT_BITS = 8  # weights, thresholds and projections are in Q8
    WEIGHT_LIMIT = 16383  # keeps a projection of raw cell sums within 32 bits
    ARCTANGENT_REACH = 8 << WEIGHT_BITS
    NOISE_FLOOR = 64  # added to a block's total for each tile of a cell, so that noise is not scaled up

cdef struct ComponentTables:
    # See edgetrack.tracking.methods.gramil.
    const int16_t* arctangent  # (2 / pi) atan(t) in Q12; points at t = 0
    const int16_t* arctangent_slope  # 1 / (1 + t * t) in Q15; points at t = 0
    const int32_t* reciprocal  # 2**29 / (index + 1)

cdef struct Reader:
    # A block rounded to nodes, and what it takes to normalise it.
    PlacedBlock block
    int noise_floor
    int shift  # brings any total of this block within the table of reciprocals

cdef struct Component:
    int16_t weights[FEATURE_SIZE]  # zero outside the bins
    int threshold
    Block block
    Reader reader


cdef inline ComponentTables as_component_tables(object arctangents, object reciprocals) except *:
    """The caller keeps both arrays alive."""
    cdef const int16_t* middle = <const int16_t*>table_data(arctangents) + ARCTANGENT_REACH
    return ComponentTables(middle, middle + 2 * ARCTANGENT_REACH + 1, <const int32_t*>table_data(reciprocals))


cdef inline void place_component(Component* component, const Integral* integral) noexcept nogil:
    """Call after moving the block. A cell may cover up to 130 tiles, so that its sums fit 15 bits."""
    cdef PlacedBlock block = place_block(&component.block, integral)
    cdef int tiles = (block.across // LANES) * (block.down // integral.stride)
    component.reader = Reader(block, NOISE_FLOOR * tiles, bit_length(tiles) - 1)


cdef inline int32_t normalising_gain(const ComponentTables* tables, Reader reader, const int16_t* patch) noexcept nogil:
    """2**29 over the block's total magnitude. The total may pass 16 bits, but that of each half cannot."""
    cdef const int16_t* left = patch + reader.block.origin + BINS
    cdef const int16_t* right = left + 2 * reader.block.across
    cdef int down = reader.block.down
    cdef int middle = right[down] - left[down]
    cdef int total = ((middle - right[0] + left[0]) & 0xFFFF) + ((right[2 * down] - left[2 * down] - middle) & 0xFFFF)
    return tables.reciprocal[(total + reader.noise_floor) >> reader.shift] >> reader.shift


cdef inline void read_feature(const int16_t* patch, PlacedBlock block, int32_t gain, int16_t* feature) noexcept nogil:
    """The paper's feature h: the four cell histograms, divided by their total."""
    cdef lanes cells[4]
    cdef lanes whole = lanes_all(gain >> 15), fraction = lanes_all(gain & 32767)
    cdef int cell
    read_cells(patch, block, cells)
    for cell in range(4):
        cells[cell] = lanes_add(lanes_mul(cells[cell], whole), lanes_scale(cells[cell], fraction))
        lanes_store(feature + cell * LANES, cells[cell])


cdef inline int32_t project(const int16_t* weights, const int16_t* feature) noexcept nogil:
    cdef sums total = sums_zero()
    cdef int cell
    for cell in range(4):
        total = sums_add_products(total, lanes_load(weights + cell * LANES), lanes_load(feature + cell * LANES))
    return sums_total(total) >> FEATURE_BITS


cdef inline int within_arctangent(int32_t margin) noexcept nogil:
    return min(max(margin, -ARCTANGENT_REACH), ARCTANGENT_REACH)


cdef inline void add_votes(
    const ComponentTables* tables, const Component* component, const int16_t** patches, int count, int32_t* scores
) noexcept nogil:
    """Add the component's vote, -1 to 1 in Q12, to each patch's score. No normalised feature is formed."""
    cdef Reader reader = component.reader
    cdef int index, cell, threshold = component.threshold
    cdef lanes cells[4]
    cdef lanes weights[4]
    cdef sums total
    cdef int32_t projection
    for cell in range(4):
        weights[cell] = lanes_load(component.weights + cell * LANES)
    for index in range(count):
        read_cells(patches[index], reader.block, cells)
        total = sums_zero()
        for cell in range(4):
            total = sums_add_products(total, weights[cell], cells[cell])
        projection = (<int64_t>sums_total(total) * normalising_gain(tables, reader, patches[index])) >> 29
        scores[index] += tables.arctangent[within_arctangent(projection - threshold)]
