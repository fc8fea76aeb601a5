"""Online Gra-MIL (Xie, Qu, Li and Zhang, 2012). docs/gramil.md lists where this departs from the paper."""

from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy

from arena cimport reserve
from bags cimport Bags, draw_bags, read_features
from block cimport NODE, Span
from component cimport Component, as_component_tables, place_component
from component_search cimport SEARCH_RADIUS, Classifier, Match, Patches, best_match
from discriminant cimport fit_discriminant
from fixed cimport clamp, random_below, square_root
from gradient_step cimport SMALLEST_CELL, Trainer, train
from histogram cimport Histogram, Integral, build_histogram, node_at, reserve_histogram, reserve_integral, window_side
from likelihood cimport as_curves
from sampling cimport Offset
from stopwatch cimport lap
from window cimport Placement, Window, centred_placement, resample, reserve_window

include "engine.pxi"

cdef enum:
    BOX_TILES = 400  # TUNE
    SHORTEST_SIDE = 12  # TUNE
    MARGIN = 14  # TUNE
    NEGATIVES = 22  # TUNE
    FIRST_NEGATIVES = 96  # TUNE
    FIRST_ROUNDS = 0  # TUNE
    LARGEST_CELL = 100  # TUNE
    LOST_BELOW = -1600  # TUNE
    LEARN_ABOVE = -1600  # TUNE
    FOUND_ABOVE = -1600  # TUNE

cdef enum Stage:
    WINDOW, HISTOGRAM, SEARCH, LEARNING


cdef class GraMil(Engine):
    cdef object tables
    cdef const uint8_t* gradient_table
    cdef Window window
    cdef Histogram histogram
    cdef Integral first
    cdef Patches patches, first_patches
    cdef coord step_x, step_y
    cdef Classifier classifier
    cdef Trainer trainer
    cdef Bags* bags

    def __init__(self, int components, uint64_t seed, const uint8_t[:, ::1] gradients, arctangents, reciprocals, curves):
        self.stage_names = ("window", "histogram", "search", "learning")
        self.random_state = seed
        self.tables = (gradients, arctangents, reciprocals, curves)
        self.gradient_table = &gradients[0, 0]
        self.classifier = Classifier(as_component_tables(arctangents, reciprocals), NULL, components)
        self.trainer.curves = as_curves(curves)

    cdef int prepare(self) except -1:
        cdef int columns = clamp(
            square_root(BOX_TILES * self.track.width // self.track.height), SHORTEST_SIDE, BOX_TILES // SHORTEST_SIDE
        )
        cdef int rows = BOX_TILES // columns
        cdef int width = columns + 2 * MARGIN, height = rows + 2 * MARGIN
        self.step_x, self.step_y = self.track.width // (2 * columns), self.track.height // (2 * rows)
        reserve_window(&self.arena, &self.window, window_side(width), window_side(height))
        reserve_histogram(&self.arena, &self.histogram, width, height, self.gradient_table)
        reserve_integral(&self.arena, &self.first, width, height)
        self.patches = Patches(node_at(&self.histogram.integral, MARGIN, MARGIN), self.first.stride)
        self.first_patches = Patches(node_at(&self.first, MARGIN, MARGIN), self.first.stride)
        self.classifier.components = <Component*>reserve(&self.arena, self.classifier.count * sizeof(Component))
        self.bags = <Bags*>reserve(&self.arena, sizeof(Bags))
        self.trainer.integral = &self.histogram.integral
        self.trainer.width, self.trainer.height = columns * NODE, rows * NODE
        return 0

    cdef void begin(self) noexcept nogil:
        cdef Component* component
        cdef int index
        cdef Match match = Match(Offset(0, 0), 0, 0, 0)
        self.look()
        memcpy(self.first.nodes, self.histogram.integral.nodes, self.first.stride * (self.first.height + 1) * sizeof(int16_t))
        for index in range(self.classifier.count):
            component = &self.classifier.components[index]
            component.block.x = self.random_span(self.trainer.width)
            component.block.y = self.random_span(self.trainer.height)
            place_component(component, &self.first)
            self.sample(match, FIRST_NEGATIVES)
            read_features(self.bags, &self.classifier.tables, component.reader)
            fit_discriminant(self.bags, component)
        for index in range(FIRST_ROUNDS):
            self.sample(match, NEGATIVES)
            train(&self.trainer, &self.classifier, self.bags)

    cdef void follow(self, int64_t interval) noexcept nogil:
        self.look()
        cdef Match match = best_match(&self.classifier, self.patches)
        lap(&self.watch, SEARCH)
        self.track.confidence = (match.vote + UNIT) // 2
        self.track.lost = match.vote < (FOUND_ABOVE if self.track.lost else LOST_BELOW)
        if self.track.lost:
            return
        self.track.x += match.x * self.step_x // 128
        self.track.y += match.y * self.step_y // 128
        if match.vote > LEARN_ABOVE:
            self.sample(match, NEGATIVES)
            train(&self.trainer, &self.classifier, self.bags)
        lap(&self.watch, LEARNING)

    cdef void look(self) noexcept nogil:
        cdef Placement place = centred_placement(&self.window, self.track.x, self.track.y, self.step_x, self.step_y)
        resample(&self.frame.planes[0], &place, &self.window)
        lap(&self.watch, WINDOW)
        build_histogram(&self.window, &self.histogram)
        lap(&self.watch, HISTOGRAM)

    cdef void sample(self, Match match, int negatives) noexcept nogil:
        draw_bags(self.bags, self.trainer.curves, self.patches, self.first_patches, match, negatives, &self.random_state)

    cdef Span random_span(self, int length) noexcept nogil:
        cdef int cell = SMALLEST_CELL + random_below(&self.random_state, max(length * LARGEST_CELL // 200 - SMALLEST_CELL, 0) + 1)
        cdef int start = random_below(&self.random_state, length - 2 * cell + 1)
        return Span(start, start + cell)
