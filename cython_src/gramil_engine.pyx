"""Online Gra-MIL (Xie, Qu, Li and Zhang, 2012). docs/papers.md lists where this departs from the paper."""

from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy

from common.arena cimport reserve
from common.block cimport NODE, Span
from common.fixed cimport clamp, random_below, square_root
from common.histogram cimport (
    Histogram, Integral, build_histogram, node_at, reserve_histogram, reserve_integral, window_side
)
from common.likelihood cimport Curves, as_curves
from common.sampling cimport Offset
from common.stopwatch cimport lap
from common.tables cimport table_data
from common.window cimport Placement, Window, centred_placement, resample, reserve_window
from gramil.bags cimport MAX_INSTANCES, POSITIVES, Bags, draw_bags, prepare_bags, read_features
from gramil.component cimport Component, as_component_tables, place_component
from gramil.component_search cimport SEARCH_REACH, Classifier, Match, Patches, best_match
from gramil.discriminant cimport fit_discriminant
from gramil.gradient_step cimport SMALLEST_CELL, Trainer, train

include "common/engine.pxi"

cdef enum:
    BOX_TILES = 18 * 18
    SHORTEST_SIDE = 12  # in tiles; a thinner box is stretched
    MARGIN = SEARCH_REACH + 2  # a node for a block's rounding, and one for its corner slopes
    NEGATIVES = 22  # in each frame; the first discriminants get all that the bags can hold
    # Mean votes, in Q12.
    LOST_BELOW = 100
    FOUND_FROM = 600
    CERTAIN = 2730

cdef enum Stage:
    WINDOW, HISTOGRAM, SEARCH, LEARNING


cdef class GraMil(Engine):
    cdef tuple tables  # owns what the pointers into them borrow
    cdef const uint8_t* gradient_table
    cdef const Curves* curves
    cdef coord step_x, step_y
    cdef Window window
    cdef Histogram histogram
    cdef Integral first_integral
    cdef Patches patches
    cdef Classifier classifier
    cdef Trainer trainer
    cdef Bags* bags

    def __init__(self, int components, uint64_t seed, gradients, arctangents, reciprocals, curves):
        self.stage_names = ("window", "histogram", "search", "learning")
        self.random_state = seed
        self.tables = (gradients, arctangents, reciprocals, curves)
        self.gradient_table = <const uint8_t*>table_data(gradients)
        self.curves = as_curves(curves)
        self.classifier = Classifier(as_component_tables(arctangents, reciprocals), NULL, components)

    cdef int prepare(self) except -1:
        cdef int columns = clamp(
            square_root(BOX_TILES * self.track.width // self.track.height), SHORTEST_SIDE, BOX_TILES // SHORTEST_SIDE
        )
        cdef int rows = BOX_TILES // columns
        cdef int width = columns + 2 * MARGIN, height = rows + 2 * MARGIN
        cdef Integral* integral = &self.histogram.integral
        self.step_x, self.step_y = self.track.width // (2 * columns), self.track.height // (2 * rows)
        reserve_window(&self.arena, &self.window, window_side(width), window_side(height))
        reserve_histogram(&self.arena, &self.histogram, width, height, self.gradient_table)
        reserve_integral(&self.arena, &self.first_integral, width, height)
        self.patches = Patches(node_at(integral, MARGIN, MARGIN), integral.stride)
        self.trainer = Trainer(integral, columns * NODE, rows * NODE, 0)
        self.classifier.components = <Component*>reserve(&self.arena, self.classifier.count * sizeof(Component))
        self.bags = <Bags*>reserve(&self.arena, sizeof(Bags))
        prepare_bags(self.bags, self.curves, self.classifier.count, node_at(&self.first_integral, MARGIN, MARGIN))
        return 0

    cdef void initialise(self) noexcept nogil:
        """The paper leaves the first blocks open. Here they have random sizes and places."""
        cdef Integral* first = &self.first_integral
        cdef Component* component
        cdef Match given = Match(Offset(0, 0), 0, 0, UNIT)
        cdef int index
        self.read_window()
        memcpy(first.nodes, self.histogram.integral.nodes, first.stride * (first.height + 1) * sizeof(int16_t))
        for index in range(self.classifier.count):
            component = &self.classifier.components[index]
            component.block.x = self.random_span(self.trainer.width)
            component.block.y = self.random_span(self.trainer.height)
            place_component(component, first)
            draw_bags(self.bags, self.patches, given, MAX_INSTANCES - POSITIVES, &self.random_state)
            read_features(self.bags, &self.classifier.tables, component.reader)
            fit_discriminant(self.bags, component)

    cdef void update(self, int64_t interval) noexcept nogil:
        """Steps 1 to 6 of the paper's procedure."""
        self.read_window()
        cdef Match match = best_match(&self.classifier, self.patches)
        lap(&self.watch, SEARCH)
        self.track.confidence = clamp(match.vote * UNIT // CERTAIN, 0, UNIT)
        self.track.lost = match.vote < (FOUND_FROM if self.track.lost else LOST_BELOW)
        if self.track.lost:
            return
        self.track.x += match.x * 2 * self.step_x // NODE
        self.track.y += match.y * 2 * self.step_y // NODE
        draw_bags(self.bags, self.patches, match, NEGATIVES, &self.random_state)
        train(&self.trainer, &self.classifier, self.bags)
        lap(&self.watch, LEARNING)

    cdef void read_window(self) noexcept nogil:
        cdef Placement place = centred_placement(&self.window, self.track.x, self.track.y, self.step_x, self.step_y)
        resample(&self.frame.planes[0], &place, &self.window)
        lap(&self.watch, WINDOW)
        build_histogram(&self.window, &self.histogram)
        lap(&self.watch, HISTOGRAM)

    cdef Span random_span(self, int length) noexcept nogil:
        cdef int cell = SMALLEST_CELL + random_below(&self.random_state, length // 2 - SMALLEST_CELL + 1)
        cdef int start = random_below(&self.random_state, length - 2 * cell + 1)
        return Span(start, start + cell)
