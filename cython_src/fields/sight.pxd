"""One look at the frame: from a place to the best hit near it, and the cues that say how good that is."""

from libc.stdint cimport int16_t, uint8_t

from common.arena cimport Arena, reserve
from fields.confidence cimport Cues, gather_cues
from fields.ensemble cimport Ensemble
from fields.features cimport Gains, map_features
from fields.layout cimport Layout, Point, centre_node, middle_position
from fields.palette cimport Palette, classify_tiles, reserve_palette
from fields.response cimport Hit, Response, best_hit, reserve_response, respond
from fields.sweep cimport Place
from fields.template cimport Template, compare_field, reserve_template, see_field
from common.frame cimport GREY, Frame
from common.histogram cimport Histogram, build_histogram, reserve_histogram, window_side
from common.likelihood cimport Curves
from common.stopwatch cimport Stopwatch, lap
from common.vector cimport LANES
from common.window cimport Placement, Window, centred_placement, resample, reserve_window

cdef enum Stage:
    WINDOW, PALETTE, HISTOGRAM, FEATURES, SEARCH, TEMPLATE, CORNERS, WEIGHTS

cdef struct Tables:
    # See edgetrack.tracking.methods.fields.
    const uint8_t* gradients
    const uint8_t* tones
    const uint8_t* colours
    const Gains* gains
    const Curves* curves

cdef struct Sight:
    const Frame* frame
    Stopwatch* watch
    const Gains* gains
    Layout layout
    Palette* palette
    Template template
    # Of the last look:
    Place place
    Window window
    Histogram histogram
    int16_t* features
    Response response
    Point position  # Q8
    Cues cues


cdef inline int reserve_sight(Arena* arena, Sight* sight, const Tables* tables) except -1:
    """The frame, watch and layout are set already."""
    cdef const Layout* layout = &sight.layout
    sight.gains = tables.gains
    reserve_window(arena, &sight.window, window_side(layout.x.tiles), window_side(layout.y.tiles))
    reserve_histogram(arena, &sight.histogram, layout.x.tiles, layout.y.tiles, tables.gradients)
    sight.palette = reserve_palette(arena, &sight.histogram, tables.tones, tables.colours, sight.frame.layout != GREY)
    sight.features = <int16_t*>reserve(arena, layout.x.cells * layout.y.cells * LANES * sizeof(int16_t))
    reserve_response(arena, &sight.response, layout)
    reserve_template(arena, &sight.template, layout, tables.gains, tables.curves)
    return 0


cdef inline void read_histogram(Sight* sight, Place place) noexcept nogil:
    """The place's box becomes the layout's target, in the middle of the window."""
    cdef Placement placement = centred_placement(
        &sight.window, place.x, place.y,
        place.width // (2 * sight.layout.x.target_tiles), place.height // (2 * sight.layout.y.target_tiles),
    )
    sight.place = place
    resample(&sight.frame.planes[0], &placement, &sight.window)
    lap(sight.watch, WINDOW)
    classify_tiles(sight.palette, sight.frame, &placement, &sight.window)
    lap(sight.watch, PALETTE)
    build_histogram(&sight.window, &sight.histogram)
    lap(sight.watch, HISTOGRAM)


cdef inline void read_features(Sight* sight, Place place) noexcept nogil:
    read_histogram(sight, place)
    map_features(&sight.histogram.integral, &sight.layout, sight.gains, sight.features)
    lap(sight.watch, FEATURES)


cdef inline void look(Sight* sight, const Ensemble* ensemble, Place place, bint expected) noexcept nogil:
    read_features(sight, place)
    respond(ensemble, sight.features, &sight.response)
    cdef Hit hit = best_hit(&sight.response, &sight.histogram.integral, &sight.layout, expected)
    sight.position = hit.position
    lap(sight.watch, SEARCH)
    see_field(&sight.template, &sight.histogram.integral, centre_node(&sight.layout, hit.position))
    sight.cues = gather_cues(hit.response, compare_field(&sight.template))
    lap(sight.watch, TEMPLATE)


cdef inline Place place_of_hit(const Sight* sight) noexcept nogil:
    cdef Point middle = middle_position(&sight.layout)
    cdef Place place = sight.place
    place.x += (sight.position.x - middle.x) * place.width // (128 * sight.layout.x.target_tiles)
    place.y += (sight.position.y - middle.y) * place.height // (128 * sight.layout.y.target_tiles)
    return place
