"""Search one window: from a box to the best match near it, with the scores that say how good the match is."""

from libc.stdint cimport int16_t, uint8_t

from common.arena cimport Arena, reserve
from common.box cimport CentreBox
from common.fixed cimport UNIT, magnitude
from common.frame cimport Frame
from common.histogram cimport Histogram, build_histogram, reserve_histogram, window_side
from common.likelihood cimport Curves
from common.stopwatch cimport Stopwatch, lap
from common.vector cimport *
from common.window cimport (
    Placement, Window, centred_placement, resample_averaged, reserve_averaging, reserve_window, resize_window
)
from fields.colour_model cimport ColourModel, classify_tiles, reserve_colour_model
from fields.quality cimport MatchScores, match_scores
from fields.ensemble cimport Ensemble
from fields.features cimport Gains, map_features
from fields.geometry cimport Geometry, Point, centre_node, middle_position
from fields.lighting cimport Compensation, gained
from fields.parameters cimport Parameters
from fields.response cimport Match, Response, best_match, reserve_response, resize_response, respond
from fields.template cimport Template, compare_patch, read_patch, reserve_template

cdef enum Stage:
    WINDOW, COLOUR, HISTOGRAM, FEATURES, SEARCH, TEMPLATE, CORNERS, WEIGHTS, VERIFIER

cdef enum:
    WIDE, NARROW, EXTENTS  # A search window reaches about one side each way, or about half of one.

cdef struct Tables:
    # See edgetrack.tracking.methods.fields.
    const uint8_t* gradients
    const uint8_t* tones
    const uint8_t* colours
    const Gains* gains
    const Curves* curves
    const int16_t* weights

cdef struct Search:
    const Parameters* parameters
    const Frame* frame
    Stopwatch* watch
    const Compensation* compensation
    const Gains* gains
    Geometry geometries[EXTENTS]
    ColourModel* colour_model
    Template template
    int samples  # for resample_averaged
    # Of the last window:
    Geometry geometry
    CentreBox box
    Window window
    Histogram histogram
    int16_t* features
    Response response
    Point position  # Q8
    MatchScores scores


cdef inline int reserve_search(Arena* arena, Search* search, const Tables* tables) except -1:
    """The parameters, frame, watch, compensation and geometries are set already."""
    cdef const Geometry* geometry = &search.geometries[WIDE]
    search.gains = tables.gains
    reserve_window(arena, &search.window, window_side(geometry.x.tiles), window_side(geometry.y.tiles))
    reserve_averaging(arena, &search.window)
    reserve_histogram(arena, &search.histogram, geometry.x.tiles, geometry.y.tiles, tables.gradients)
    search.colour_model = reserve_colour_model(
        arena, search.parameters, &search.histogram, tables.tones, tables.colours
    )
    search.features = <int16_t*>reserve(arena, geometry.x.cells * geometry.y.cells * LANES * sizeof(int16_t))
    reserve_response(arena, &search.response, search.parameters, geometry)
    reserve_template(arena, &search.template, search.parameters, geometry, tables.gains, tables.curves)
    return 0


cdef inline void _apply_gain(const Compensation* compensation, Window* window) noexcept nogil:
    cdef int index
    for index in range(0, window.height * window.stride, 16):
        octets_store(window.pixels + index, lanes_narrow(gained(compensation, lanes_from_bytes(window.pixels + index))))


cdef inline void _set_extent(Search* search, int extent) noexcept nogil:
    """A narrow window uses the start of each buffer. The integral keeps its stride, and so its border of zeros."""
    search.geometry = search.geometries[extent]
    cdef int width = search.geometry.x.tiles, height = search.geometry.y.tiles
    search.histogram.integral.width, search.histogram.integral.height = width, height
    resize_window(&search.window, window_side(width), window_side(height))
    resize_window(&search.colour_model.tiles, width, height)
    resize_response(&search.response, &search.geometry)


cdef inline void read_histogram(Search* search, CentreBox box, int extent) noexcept nogil:
    """Resample the frame so that the box has the geometry's target size, in the middle of the window."""
    _set_extent(search, extent)
    cdef Placement placement = centred_placement(
        &search.window, box.x, box.y,
        box.width // (2 * search.geometry.x.target_tiles), box.height // (2 * search.geometry.y.target_tiles),
    )
    search.box = box
    resample_averaged(&search.frame.planes[0], &placement, search.samples, &search.window)
    if search.compensation.gain != UNIT:
        _apply_gain(search.compensation, &search.window)
    lap(search.watch, WINDOW)
    search.colour_model.averaged = search.samples
    classify_tiles(search.colour_model, search.frame, search.compensation, &placement, &search.window)
    lap(search.watch, COLOUR)
    build_histogram(&search.window, &search.histogram)
    lap(search.watch, HISTOGRAM)


cdef inline void read_features(Search* search, CentreBox box, int extent) noexcept nogil:
    read_histogram(search, box, extent)
    map_features(&search.histogram.integral, &search.geometry, search.gains, search.features)
    lap(search.watch, FEATURES)


cdef inline void search_at(
    Search* search, const Ensemble* ensemble, CentreBox box, int extent, bint expected
) noexcept nogil:
    read_features(search, box, extent)
    respond(ensemble, search.features, &search.response)
    cdef Match match = best_match(&search.response, &search.histogram.integral, &search.geometry, expected)
    search.position = match.position
    lap(search.watch, SEARCH)
    read_patch(&search.template, &search.histogram.integral, centre_node(&search.geometry, match.position))
    search.scores = match_scores(search.parameters, match.response, compare_patch(&search.template))
    lap(search.watch, TEMPLATE)


cdef inline CentreBox match_box(const Search* search) noexcept nogil:
    cdef Point middle = middle_position(&search.geometry)
    cdef CentreBox box = search.box
    box.x += (search.position.x - middle.x) * box.width // (128 * search.geometry.x.target_tiles)
    box.y += (search.position.y - middle.y) * box.height // (128 * search.geometry.y.target_tiles)
    return box


cdef inline bint is_central(const Search* search) noexcept nogil:
    """Whether the last match is in the inner part of a narrow window, where all of its surround was seen."""
    cdef Point middle = middle_position(&search.geometry)
    cdef int reach = middle_position(&search.geometries[NARROW]).x * search.parameters.narrow_core // 100
    return max(magnitude(search.position.x - middle.x), magnitude(search.position.y - middle.y)) <= reach
