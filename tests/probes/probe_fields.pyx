"""Python entry points to the default method's stages, so that tests can compare each with its numpy twin."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int16_t, uint64_t, uint8_t

# Cython would not see a change to a stage that came by `from fields cimport`.
cimport fields.corners as corners
cimport fields.training as training
cimport fields.ensemble as ensemble
cimport fields.features as features
cimport fields.snapshots as snapshots
cimport fields.geometry as geometry
cimport fields.colour_model as colour_model
cimport fields.response as response
cimport fields.colour_map as colour_map
cimport fields.spiral as spiral
cimport fields.template as template
from common.block cimport Block
from common.box cimport CentreBox
from common.frame cimport Frame, Plane, borrow_frame, return_frame
from common.histogram cimport Histogram, reserve_histogram, window_side
from common.likelihood cimport Curves
from common.vector cimport whole_vectors
from common.window cimport Placement
from fields.geometry cimport Geometry, Point
from fields.lighting cimport Compensation, no_compensation
from fields.pace cimport AT_ONCE, NORMAL_PACE
from fields.parameters cimport Parameters, as_parameters

include "arrays.pxi"

CONSTANTS = dict(
    TAP=ensemble.TAP, SMALLEST_CELL=ensemble.SMALLEST_CELL, LARGEST_CELL=ensemble.LARGEST_CELL,
    SLOTS=snapshots.SLOTS,
    STRENGTH_LANE=geometry.STRENGTH_LANE, LIKELIHOOD_LANE=geometry.LIKELIHOOD_LANE,
    FULL_LIKELIHOOD=geometry.FULL_LIKELIHOOD,
    TONES=colour_model.TONES, TONES_PER_SPREAD=colour_model.TONES_PER_SPREAD, LEAST_SPREAD=colour_model.LEAST_SPREAD,
    CHROMA_LEVELS=colour_model.CHROMA_LEVELS, CHROMA_SCALE=colour_model.CHROMA_SCALE, COLOURS=colour_model.COLOURS,
    LENGTH=template.LENGTH,
)


cdef borrowed(void* values, dtype, shape):
    size = np.empty(shape, dtype).nbytes
    return np.ndarray(shape, dtype, PyMemoryView_FromMemory(<char*>values, size, PyBUF_WRITE))


cdef class Stages(Scratch):
    """The stages of one tracker. Its arrays are the stages' own memory, and last only as long as it does."""

    cdef readonly Geometry plan
    cdef readonly object nodes, tone_rows, colour_rows, colours, feature_map, filter, scores, patch
    cdef readonly int patch_cell, bag_width
    cdef object tables
    cdef Parameters parameters
    cdef features.Gains* gains
    cdef Curves* curves
    cdef int16_t* cells
    cdef Window window
    cdef Histogram histogram
    cdef colour_model.ColourModel* _colour_model
    cdef ensemble.Ensemble _ensemble
    cdef response.Response _response
    cdef training.Trainer trainer
    cdef template.Template _template

    def __init__(self, int components, int width, int height, parameters, colours, gains, curves):
        cdef Arena* arena = &self.arena
        cdef uint64_t seed = 0
        self.parameters, self.tables = as_parameters(parameters), (gains, curves)
        self.gains, self.curves = <features.Gains*>address(gains, "i2"), <Curves*>address(curves, "i4")
        self.plan = geometry.plan_geometry(&self.parameters, components, self.parameters.search_radius, width, height)
        cdef geometry.Axis x = self.plan.x, y = self.plan.y
        reserve_window(arena, &self.window, window_side(x.tiles), window_side(y.tiles))
        reserve_histogram(arena, &self.histogram, x.tiles, y.tiles, NULL)
        self._colour_model = colour_model.reserve_colour_model(
            arena, &self.parameters, &self.histogram, NULL, <uint8_t*>address(colours, "u1")
        )
        ensemble.reserve_ensemble(arena, &self._ensemble, &self.plan, components, &seed)
        response.reserve_response(arena, &self._response, &self.parameters, &self.plan)
        training.reserve_trainer(arena, &self.trainer, &self.parameters, &self.plan, self.curves)
        template.reserve_template(arena, &self._template, &self.parameters, &self.plan, self.gains, self.curves)
        self.patch_cell, self.bag_width = self._template.cell, self.trainer.bag_width
        self.nodes = borrowed(self.histogram.integral.nodes, "i2", (y.tiles + 1, x.tiles + 1, LANES))
        self.tone_rows = borrowed(self._colour_model.tone_rows, "i2", (y.tiles, whole_vectors(x.tiles)))
        self.colour_rows = borrowed(self._colour_model.colour_rows, "i2", self.tone_rows.shape)
        self.colours = borrowed(self._colour_model.table, "u1", colours.shape)
        self.feature_map = np.zeros((y.cells, x.cells, LANES), "i2")
        self.cells = <int16_t*>address(self.feature_map, "i2")
        self.filter = borrowed(self._ensemble.filter, "i2", (y.taps, x.taps, LANES))
        self.scores = borrowed(self._response.filter.scores, "i4", (y.positions, x.cells))[:, :x.positions]
        columns, rows = self._template.counts[0], self._template.counts[1]
        self.patch = borrowed(self._template.current.values, "i2", (rows, columns, LANES))

    def pixels(self):
        return borrowed(self.window.pixels, "u1", (self.window.height, self.window.stride))[:, :self.window.width]

    def classify_tiles(self, source, Placement place):
        cdef Frame frame
        cdef Compensation unchanged = no_compensation(False)
        borrow_frame(source, &frame)
        colour_model.classify_tiles(self._colour_model, &frame, &unchanged, &place, &self.window)
        return_frame(&frame)

    def learn_colours(self, Point position, bint first):
        """Return the brightness's mean and spread."""
        colour_model.learn_colours(
            self._colour_model, &self.plan, &self.window, geometry.centre_node(&self.plan, position),
            AT_ONCE if first else NORMAL_PACE,
        )
        return self._colour_model.learned.mean / 256.0, self._colour_model.learned.spread / 256.0

    def map_features(self):
        features.map_features(&self.histogram.integral, &self.plan, self.gains, self.cells)

    def component(self, int index):
        """Its block, its weights and their direction."""
        cdef ensemble.Component* part = &self._ensemble.components[index]
        return part.block, borrowed(part.weights, "i2", (2, 2, LANES)), borrowed(part.direction, "i2", (2, 2, LANES))

    def move_block(self, int index, Block block):
        self._ensemble.components[index].block = block
        ensemble.cover_taps(&self._ensemble.components[index])

    def fold(self):
        ensemble.fold(&self._ensemble)

    def unfold(self, direction):
        return ensemble.unfold(&self._ensemble, <int16_t*>address(direction, "i2"))

    def respond(self):
        response.respond(&self._ensemble, self.cells, &self._response)

    def best_match(self, int position_spread, bint expected):
        response.expect_within(&self._response, self.curves, position_spread)
        return response.best_match(&self._response, &self.histogram.integral, &self.plan, expected)

    def step_weights(self, Point position, int step):
        training.step_weights(&self.trainer, &self._ensemble, self.cells, &self._response.filter, position, step)

    def step_corners(self, Point position):
        return corners.step_corners(&self.parameters, &self._ensemble, &self.histogram.integral, self.gains, position)

    def read_patch(self, Point centre, bint adopt):
        """Return its similarity to the template, and its error along each axis."""
        template.read_patch(&self._template, &self.histogram.integral, centre)
        template.read_slopes(&self._template, &self.histogram.integral)
        if adopt:
            template.learn_patch(&self._template, template.AlignmentError(0, 0), template.AlignmentError(0, 0), AT_ONCE)
            template.keep_as_first(&self._template)
        errors = [template.measure_alignment(&self._template, axis) for axis in range(2)]
        return template.compare_patch(&self._template), errors


cdef class Snapshots(Scratch):
    cdef snapshots.Snapshots kept
    cdef object regions

    def __init__(self, regions):
        self.regions = regions
        for region in regions:
            snapshots.add_region(&self.kept, address(region, region.dtype), region.nbytes)
        snapshots.reserve_snapshots(&self.arena, &self.kept)

    def write(self, int slot):
        snapshots.write_snapshot(&self.kept, slot)

    def read(self, int slot):
        snapshots.read_snapshot(&self.kept, slot)


def spiral_round(CentreBox home, Point spacing, int width, int height):
    cdef Plane frame = Plane(NULL, 0, 0, width, height)
    cdef spiral.Spiral turn = spiral.Spiral(Point(0, 0), 0)
    places = []
    while not turn.rounds:
        places.append(spiral.next_spiral_box(&turn, home, spacing, &frame))
    return places


def colour_proposals(nodes, int third, int width, int height, int count, bint by_signature):
    """From a colour map of the frame's middle. The signature is that of the map's own middle. A tile is 10 pixels."""
    cdef Plane frame = Plane(NULL, 0, 0, width, height)
    cdef Integral integral = as_integral(nodes)
    cdef colour_map.ColourMap colours = colour_map.ColourMap(
        &integral, third, CentreBox(width << 15, height << 15, 30 * third << 16, 30 * third << 16)
    )
    cdef colour_map.Signature signature
    cdef colour_map.Proposals proposals
    proposals.count = 0
    if by_signature:
        colour_map.read_signature(colours, &signature)
    return [
        colour_map.next_proposal(&proposals, colours, &signature if by_signature else NULL, &frame, 6)
        for _ in range(count)
    ]
