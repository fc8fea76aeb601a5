"""The appearance model: how it is initialised, scored against, updated and rolled back."""

from libc.stdint cimport int16_t, int64_t, uint64_t

from common.arena cimport Arena
from common.box cimport CentreBox
from common.fixed cimport random_below
from common.frame cimport Frame
from common.stopwatch cimport Stopwatch, lap
from fields.alignment cimport align, aspect_of
from fields.colour_map cimport Signature
from fields.colour_model cimport ColourStatistics, learn_colours, update_likelihoods
from fields.quality cimport Baseline, first_baseline, match_quality, update_baseline
from fields.corners cimport step_corners
from fields.ensemble cimport Component, Ensemble, fold, reserve_ensemble
from fields.geometry cimport Point, centre_node, middle_position, plan_geometry
from fields.lighting cimport Compensation
from fields.pace cimport AT_ONCE, NORMAL_PACE
from fields.parameters cimport Parameters
from fields.response cimport respond
from fields.search cimport (
    COLOUR, CORNERS, NARROW, TEMPLATE, WEIGHTS, WIDE, Search, Tables, match_box, read_features, read_histogram,
    reserve_search, search_at,
)
from fields.snapshots cimport Snapshots, add_region, read_snapshot, reserve_snapshots
from fields.template cimport AlignmentError, Template, keep_as_first, learn_patch, read_patch, read_slopes
from fields.training cimport Trainer, reserve_trainer, step_weights

cdef struct Model:
    Search search
    Ensemble ensemble
    Trainer trainer
    Baseline baseline
    Signature signature
    CentreBox keyframe_box  # the latest keyframe's
    Snapshots snapshots
    int64_t average_aspect
    uint64_t random_state


cdef inline int reserve_model(
    Arena* arena, Model* model, const Parameters* parameters, const Tables* tables, const Frame* frame,
    const Compensation* compensation, Stopwatch* watch, int components, CentreBox box,
) except -1:
    cdef Search* search = &model.search
    cdef Template* template = &search.template
    cdef Snapshots* snapshots = &model.snapshots
    search.parameters, search.frame, search.compensation, search.watch = parameters, frame, compensation, watch
    search.geometries[WIDE] = plan_geometry(parameters, components, parameters.search_radius, box.width, box.height)
    search.geometries[NARROW] = plan_geometry(parameters, components, parameters.narrow_radius, box.width, box.height)
    search.geometry = search.geometries[WIDE]
    reserve_search(arena, search, tables)
    reserve_ensemble(arena, &model.ensemble, &search.geometry, components, &model.random_state)
    reserve_trainer(arena, &model.trainer, parameters, &search.geometry, tables.curves)
    model.baseline, model.average_aspect = first_baseline(parameters), aspect_of(box)
    add_region(snapshots, model.ensemble.components, components * sizeof(Component))
    add_region(snapshots, &search.colour_model.learned, sizeof(ColourStatistics))
    add_region(snapshots, template.average.values, 3 * template.size * sizeof(int16_t))
    add_region(snapshots, template.latest, template.size * sizeof(int16_t))
    add_region(snapshots, template.average_means, sizeof(template.average_means))
    add_region(snapshots, &model.baseline, sizeof(Baseline))
    add_region(snapshots, &model.signature, sizeof(Signature))
    add_region(snapshots, &model.keyframe_box, sizeof(CentreBox))
    return reserve_snapshots(arena, snapshots)


cdef inline void learn_known_box(Model* model, CentreBox box, bint first) noexcept nogil:
    """Learn from a box that is known to be right: the first frame's, or that of a saved target's keyframe."""
    cdef Search* search = &model.search
    read_histogram(search, box, WIDE)
    learn_colours(
        search.colour_model, &search.geometry, &search.window, _middle_node(search), AT_ONCE if first else NORMAL_PACE
    )
    # The target will not always sit on a position, so show it between them too.
    cdef int x = 64 + random_below(&model.random_state, 129), y = 64 + random_below(&model.random_state, 129)
    cdef int steps = search.parameters.initial_steps
    _train_on_shift(model, box, x, -y, steps, WIDE)
    _train_on_shift(model, box, -x, y, steps, WIDE)
    _train_on_shift(model, box, 0, 0, steps, WIDE)
    _adopt_middle(model, first)


cdef inline void move_model(Model* model, CentreBox box, int extent) noexcept nogil:
    """Make the filter and the template answer with this box, which is not the one that they found."""
    cdef Search* search = &model.search
    _train_on_shift(model, box, 0, 0, search.parameters.move_steps, extent)
    learn_colours(search.colour_model, &search.geometry, &search.window, _middle_node(search), NORMAL_PACE)
    _adopt_middle(model, False)
    lap(search.watch, WEIGHTS)


cdef inline Point _middle_node(const Search* search) noexcept nogil:
    return centre_node(&search.geometry, middle_position(&search.geometry))


cdef inline void _adopt_middle(Model* model, bint first) noexcept nogil:
    cdef Search* search = &model.search
    read_patch(&search.template, &search.histogram.integral, _middle_node(search))
    read_slopes(&search.template, &search.histogram.integral)
    learn_patch(&search.template, AlignmentError(0, 0), AlignmentError(0, 0), AT_ONCE)
    if first:
        keep_as_first(&search.template)
    model.average_aspect = aspect_of(search.box)


cdef inline void _train_on_shift(Model* model, CentreBox box, int x, int y, int steps, int extent) noexcept nogil:
    """Train on a window that is off the target by (x, y), in Q8 positions."""
    cdef Search* search = &model.search
    cdef Point middle = middle_position(&search.geometry)
    cdef int turn
    search.box, search.position = box, Point(middle.x + x, middle.y + y)
    read_features(search, match_box(search), extent)
    middle = middle_position(&search.geometry)  # Reading may have changed the extent.
    for turn in range(steps):
        respond(&model.ensemble, search.features, &search.response)
        step_weights(
            &model.trainer, &model.ensemble, search.features, &search.response.filter,
            Point(middle.x - x, middle.y - y), search.parameters.initial_step,
        )


cdef inline int score_at(Model* model, CentreBox box, int extent, bint expected) noexcept nogil:
    """Search around a box, and return the best match's quality."""
    search_at(&model.search, &model.ensemble, box, extent, expected)
    return match_quality(model.search.parameters, &model.baseline, model.search.scores)


cdef inline CentreBox align_match(Model* model, int pace) noexcept nogil:
    """Return the last match's aligned box. The corners and the template learn from it, unless the pace is zero."""
    cdef Search* search = &model.search
    cdef Point corner_stretch = Point(0, 0)
    if pace:
        corner_stretch = step_corners(
            search.parameters, &model.ensemble, &search.histogram.integral, search.gains, search.position
        )
    lap(search.watch, CORNERS)
    cdef CentreBox box = align(search, corner_stretch, &model.average_aspect, pace)
    lap(search.watch, TEMPLATE)
    return box


cdef inline void learn_match(Model* model, int pace) noexcept nogil:
    """The rest of what is learned from the last match, once it is aligned."""
    cdef Search* search = &model.search
    update_baseline(search.parameters, &model.baseline, search.scores, pace)
    learn_colours(
        search.colour_model, &search.geometry, &search.window, centre_node(&search.geometry, search.position), pace
    )
    lap(search.watch, COLOUR)
    step_weights(
        &model.trainer, &model.ensemble, search.features, &search.response.filter, search.position,
        min(search.parameters.frame_step * pace // NORMAL_PACE, search.parameters.initial_step),
    )
    lap(search.watch, WEIGHTS)


cdef inline void restore(Model* model, int slot) noexcept nogil:
    """Replace the model with a snapshot."""
    read_snapshot(&model.snapshots, slot)
    fold(&model.ensemble)
    update_likelihoods(model.search.colour_model)
