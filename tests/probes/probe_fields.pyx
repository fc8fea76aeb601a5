"""Python entry points to the default method's stages, so that tests can compare each with its numpy twin."""

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport uint64_t

# Cython would not see a change to a stage that came by `from fields cimport`.
cimport fields.corners as corners
cimport fields.descent as descent
cimport fields.ensemble as ensemble
cimport fields.features as features
cimport fields.history as history
cimport fields.layout as layout
cimport fields.palette as palette
cimport fields.response as response
cimport fields.sweep as sweep
cimport fields.template as template
from common.block cimport Block
from fields.layout cimport Layout, Point
from common.frame cimport Frame, Plane, borrow_frame, return_frame
from common.histogram cimport Histogram, reserve_histogram, window_side
from common.likelihood cimport Curves
from common.vector cimport whole_vectors
from common.window cimport Placement

include "arrays.pxi"

CONSTANTS = dict(
    NEGATIVE_MARGIN=descent.NEGATIVE_MARGIN, KEPT_WEIGHT=descent.KEPT_WEIGHT,
    SHIFT_GAIN=corners.SHIFT_GAIN, SIZE_GAIN=corners.SIZE_GAIN, LONGEST_STEP=corners.LONGEST_STEP,
    SPRING=corners.SPRING, STRONGEST_STRETCH=corners.STRONGEST_STRETCH,
    TAP=ensemble.TAP, SMALLEST_CELL=ensemble.SMALLEST_CELL, LARGEST_CELL=ensemble.LARGEST_CELL,
    FRAMES_PER_PAGE=history.FRAMES_PER_PAGE, PAGES_PER_OLD_PAGE=history.PAGES_PER_OLD_PAGE, OLD_PAGE=history.OLD_PAGE,
    PAGES=history.PAGES,
    STRENGTH_LANE=layout.STRENGTH_LANE, LIKELIHOOD_LANE=layout.LIKELIHOOD_LANE, FULL_LIKELIHOOD=layout.FULL_LIKELIHOOD,
    TONES=palette.TONES, TONES_PER_SPREAD=palette.TONES_PER_SPREAD, LEAST_SPREAD=palette.LEAST_SPREAD,
    CHROMA_LEVELS=palette.CHROMA_LEVELS, CHROMA_SCALE=palette.CHROMA_SCALE, COLOURS=palette.COLOURS,
    BRIGHTNESS_BLUR=palette.BRIGHTNESS_BLUR, CORE_AREA=palette.CORE_AREA, SURROUND_PERCENT=palette.SURROUND_PERCENT,
    COLOUR_RATE=palette.COLOUR_RATE, FIRST_COLOUR_SHARE=palette.FIRST_COLOUR_SHARE,
    NOTABLE_SCORE=response.NOTABLE_SCORE, NOTABLE_SHARE=response.NOTABLE_SHARE, COLOUR_SHARE=response.COLOUR_SHARE,
    SURVEY_TILES=sweep.SURVEY_TILES, LENGTH=template.LENGTH, TAPER_PERCENT=template.TAPER_PERCENT,
)


cdef borrowed(void* values, dtype, shape):
    size = np.empty(shape, dtype).nbytes
    return np.ndarray(shape, dtype, PyMemoryView_FromMemory(<char*>values, size, PyBUF_WRITE))


cdef class Stages(Scratch):
    """The stages of one tracker. Its arrays are the stages' own memory, and last only as long as it does."""

    cdef readonly Layout plan
    cdef readonly object nodes, tone_rows, colour_rows, colours, feature_map, filter, scores, field
    cdef readonly int field_cell, bag_width
    cdef object tables
    cdef features.Gains* gains
    cdef Curves* curves
    cdef int16_t* cells
    cdef Window window
    cdef Histogram histogram
    cdef palette.Palette* _palette
    cdef ensemble.Ensemble _ensemble
    cdef response.Response _response
    cdef descent.Teacher teacher
    cdef template.Template _template

    def __init__(self, int components, int width, int height, colours, gains, curves):
        cdef Arena* arena = &self.arena
        cdef uint64_t seed = 0
        self.tables = gains, curves
        self.gains, self.curves = <features.Gains*>address(gains, "i2"), <Curves*>address(curves, "i4")
        self.plan = layout.plan_layout(components, width, height)
        cdef layout.Axis x = self.plan.x, y = self.plan.y
        reserve_window(arena, &self.window, window_side(x.tiles), window_side(y.tiles))
        reserve_histogram(arena, &self.histogram, x.tiles, y.tiles, NULL)
        self._palette = palette.reserve_palette(arena, &self.histogram, NULL, <uint8_t*>address(colours, "u1"), True)
        ensemble.reserve_ensemble(arena, &self._ensemble, &self.plan, components, &seed)
        response.reserve_response(arena, &self._response, &self.plan)
        descent.reserve_teacher(arena, &self.teacher, &self.plan, self.curves)
        template.reserve_template(arena, &self._template, &self.plan, self.gains, self.curves)
        self.field_cell, self.bag_width = self._template.cell, self.teacher.bag_width
        self.nodes = borrowed(self.histogram.integral.nodes, "i2", (y.tiles + 1, x.tiles + 1, LANES))
        self.tone_rows = borrowed(self._palette.tone_rows, "i2", (y.tiles, whole_vectors(x.tiles)))
        self.colour_rows = borrowed(self._palette.colour_rows, "i2", self.tone_rows.shape)
        self.colours = borrowed(self._palette.table, "u1", colours.shape)
        self.feature_map = np.zeros((y.cells, x.cells, LANES), "i2")
        self.cells = <int16_t*>address(self.feature_map, "i2")
        self.filter = borrowed(self._ensemble.filter, "i2", (y.taps, x.taps, LANES))
        self.scores = borrowed(self._response.filter.scores, "i4", (y.positions, x.cells))[:, :x.positions]
        columns, rows = self._template.counts[0], self._template.counts[1]
        self.field = borrowed(self._template.seen.values, "i2", (rows, columns, LANES))

    def pixels(self):
        return borrowed(self.window.pixels, "u1", (self.window.height, self.window.stride))[:, :self.window.width]

    def classify_tiles(self, source, Placement place):
        cdef Frame frame
        borrow_frame(source, &frame)
        palette.classify_tiles(self._palette, &frame, &place, &self.window)
        return_frame(&frame)

    def learn_palette(self, Point position, bint first):
        """Return the brightness's mean and spread."""
        palette.learn_palette(self._palette, &self.plan, &self.window, layout.centre_node(&self.plan, position), first)
        return self._palette.learned.mean / 256.0, self._palette.learned.spread / 256.0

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

    def best_hit(self, int leeway, bint expected):
        response.expect_within(&self._response, self.curves, leeway)
        return response.best_hit(&self._response, &self.histogram.integral, &self.plan, expected)

    def step_weights(self, Point position, int step):
        descent.step_weights(&self.teacher, &self._ensemble, self.cells, &self._response.filter, position, step)

    def step_corners(self, Point position):
        return corners.step_corners(&self._ensemble, &self.histogram.integral, self.gains, position)

    def see_field(self, Point centre, bint adopt):
        """Return its likeness to the template, and its misfit along each axis."""
        template.see_field(&self._template, &self.histogram.integral, centre)
        template.see_slopes(&self._template, &self.histogram.integral)
        if adopt:
            template.learn_field(&self._template, template.Misfit(0, 0), template.Misfit(0, 0))
            template.adopt_field(&self._template, True)
        misfits = [template.measure_misfit(&self._template, axis) for axis in range(2)]
        return template.compare_field(&self._template), misfits


cdef class History(Scratch):
    cdef history.History kept
    cdef object regions

    def __init__(self, regions):
        self.regions = regions
        for region in regions:
            history.add_region(&self.kept, address(region, region.dtype), region.nbytes)
        history.reserve_history(&self.arena, &self.kept)

    def write(self, int page):
        history.write_page(&self.kept, page)

    def read(self, int page):
        history.read_page(&self.kept, page)

    def note_good_frame(self):
        """Return the earlier recent page."""
        history.note_good_frame(&self.kept)
        return history.earlier_recent_page(&self.kept)


def spiral_round(sweep.Place home, Point spacing, int width, int height):
    cdef Plane frame = Plane(NULL, 0, 0, width, height)
    cdef sweep.Spiral spiral = sweep.Spiral(Point(0, 0), 0)
    places = []
    while not spiral.rounds:
        places.append(sweep.next_place(&spiral, home, spacing, &frame))
    return places


def likeliest_places(nodes, sweep.Place home, int width, int height, int count):
    """From a survey of the frame's middle."""
    cdef Plane frame = Plane(NULL, 0, 0, width, height)
    cdef Integral survey = as_integral(nodes)
    cdef sweep.Guesses guesses
    guesses.count = 0
    return [sweep.likeliest_place(&guesses, home, &survey, width << 15, height << 15, &frame) for _ in range(count)]
