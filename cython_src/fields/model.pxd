"""The appearance model: how it is initialised, scored against, updated and rolled back."""

from libc.stdint cimport int16_t, int64_t, uint64_t

from common.arena cimport Arena
from common.fixed cimport random_below
from common.frame cimport Frame
from common.stopwatch cimport Stopwatch, lap
from fields.alignment cimport align, aspect_of
from fields.colour_model cimport ColourStatistics, learn_colours, update_likelihoods
from fields.confidence cimport Baseline, first_baseline, match_confidence
from fields.corners cimport step_corners
from fields.ensemble cimport Component, Ensemble, fold, reserve_ensemble
from fields.geometry cimport Point, centre_node, middle_position, plan_geometry
from fields.parameters cimport Parameters
from fields.response cimport respond
from fields.search cimport (
    COLOUR, CORNERS, TEMPLATE, WEIGHTS, Search, Tables, match_box, read_features, read_histogram, reserve_search,
    search_at,
)
from fields.search_order cimport CentreBox
from fields.snapshots cimport (
    CURRENT_SLOT, FIRST_SLOT, Snapshots, add_region, read_snapshot, reserve_snapshots, write_snapshot
)
from fields.template cimport AlignmentError, Template, adopt_patch, learn_patch, read_patch, read_slopes
from fields.training cimport Trainer, reserve_trainer, step_weights

cdef struct Model:
    Search search
    Ensemble ensemble
    Trainer trainer
    Baseline baseline
    Snapshots snapshots
    int64_t average_aspect
    uint64_t random_state
    int keyframes_learned


cdef inline int reserve_model(
    Arena* arena, Model* model, const Parameters* parameters, const Tables* tables, const Frame* frame,
    Stopwatch* watch, int components, CentreBox box,
) except -1:
    cdef Search* search = &model.search
    cdef Template* template = &search.template
    cdef Snapshots* snapshots = &model.snapshots
    search.parameters, search.frame, search.watch = parameters, frame, watch
    search.geometry = plan_geometry(parameters, components, box.width, box.height)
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
    return reserve_snapshots(arena, snapshots)


cdef inline void initialise(Model* model, CentreBox box) noexcept nogil:
    """Learn from a box that is known to be right: the first frame's, or that of a saved target's keyframe."""
    cdef Search* search = &model.search
    cdef Point centre = centre_node(&search.geometry, middle_position(&search.geometry))
    cdef bint first = model.keyframes_learned == 0
    cdef int slot
    read_histogram(search, box)
    learn_colours(search.colour_model, &search.geometry, &search.window, centre, first)
    # The target will not always sit on a position, so show it between them too.
    cdef int x = 64 + random_below(&model.random_state, 129), y = 64 + random_below(&model.random_state, 129)
    _train_on_shift(model, box, x, -y)
    _train_on_shift(model, box, -x, y)
    _train_on_shift(model, box, 0, 0)
    read_patch(&search.template, &search.histogram.integral, centre)
    read_slopes(&search.template, &search.histogram.integral)
    learn_patch(&search.template, AlignmentError(0, 0), AlignmentError(0, 0))
    adopt_patch(&search.template, first)
    # The first keyframe fills the snapshots, and each later one takes a slot from it.
    for slot in range(<int>CURRENT_SLOT):
        if first or slot == FIRST_SLOT - model.keyframes_learned:
            write_snapshot(&model.snapshots, slot)
    model.keyframes_learned += 1


cdef inline void _train_on_shift(Model* model, CentreBox box, int x, int y) noexcept nogil:
    """Train on a window that is off the target by (x, y), in Q8 positions."""
    cdef Search* search = &model.search
    cdef Point middle = middle_position(&search.geometry)
    cdef int turn
    search.box, search.position = box, Point(middle.x + x, middle.y + y)
    read_features(search, match_box(search))
    for turn in range(model.search.parameters.initial_steps):
        respond(&model.ensemble, search.features, &search.response)
        step_weights(
            &model.trainer, &model.ensemble, search.features, &search.response.filter,
            Point(middle.x - x, middle.y - y), model.search.parameters.initial_step,
        )


cdef inline int score_at(Model* model, CentreBox box, bint expected) noexcept nogil:
    """Search around a box, and return the best match's confidence."""
    search_at(&model.search, &model.ensemble, box, expected)
    return match_confidence(model.search.parameters, &model.baseline, model.search.scores)


cdef inline CentreBox learn(Model* model) noexcept nogil:
    """Learn from the last match, and return its corrected box."""
    cdef Search* search = &model.search
    cdef Point corner_stretch = step_corners(
        search.parameters, &model.ensemble, &search.histogram.integral, search.gains, search.position
    )
    lap(search.watch, CORNERS)
    cdef CentreBox box = align(search, corner_stretch, &model.average_aspect)
    lap(search.watch, TEMPLATE)
    learn_colours(
        search.colour_model, &search.geometry, &search.window, centre_node(&search.geometry, search.position), False
    )
    lap(search.watch, COLOUR)
    step_weights(
        &model.trainer, &model.ensemble, search.features, &search.response.filter, search.position,
        model.search.parameters.frame_step,
    )
    lap(search.watch, WEIGHTS)
    return box


cdef inline void restore(Model* model, int slot) noexcept nogil:
    """Replace the model with a snapshot. Restoring CURRENT_SLOT next undoes it."""
    if slot != CURRENT_SLOT:
        write_snapshot(&model.snapshots, CURRENT_SLOT)
    read_snapshot(&model.snapshots, slot)
    fold(&model.ensemble)
    update_likelihoods(model.search.colour_model)
