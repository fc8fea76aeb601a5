"""All that is known of the target's looks: how it is learned, judged against and rolled back."""

from libc.stdint cimport int16_t, int64_t, uint64_t

from common.arena cimport Arena
from fields.alignment cimport align, aspect_of
from fields.confidence cimport Habit, certainty, first_habit
from fields.corners cimport step_corners
from fields.descent cimport Teacher, reserve_teacher, step_weights
from fields.ensemble cimport Component, Ensemble, fold, reserve_ensemble
from fields.history cimport FIRST_PAGE, SPARE_PAGE, History, add_region, read_page, reserve_history, write_page
from fields.layout cimport Point, centre_node, middle_position, plan_layout
from fields.palette cimport Colouring, learn_palette, update_likelihoods
from fields.response cimport respond
from fields.sight cimport (
    CORNERS, PALETTE, TEMPLATE, WEIGHTS, Sight, Tables, look, place_of_hit, read_features, read_histogram, reserve_sight
)
from fields.sweep cimport Place
from fields.template cimport Misfit, Template, adopt_field, learn_field, see_field, see_slopes
from common.fixed cimport random_below
from common.frame cimport Frame
from common.stopwatch cimport Stopwatch, lap

cdef enum:
    # Lengths of the gradient step, in Q12.
    FRAME_STEP = 950
    DRILL_STEP = 2400
    DRILLS = 5

cdef struct Model:
    Sight sight
    Ensemble ensemble
    Teacher teacher
    Habit habit
    History history
    int64_t usual_aspect
    uint64_t random_state
    int studied  # views


cdef inline int reserve_model(
    Arena* arena, Model* model, const Tables* tables, const Frame* frame, Stopwatch* watch, int components, Place place
) except -1:
    cdef Sight* sight = &model.sight
    cdef Template* template = &sight.template
    cdef History* history = &model.history
    sight.frame, sight.watch, sight.layout = frame, watch, plan_layout(components, place.width, place.height)
    reserve_sight(arena, sight, tables)
    reserve_ensemble(arena, &model.ensemble, &sight.layout, components, &model.random_state)
    reserve_teacher(arena, &model.teacher, &sight.layout, tables.curves)
    model.habit, model.usual_aspect = first_habit(), aspect_of(place)
    add_region(history, model.ensemble.components, components * sizeof(Component))
    add_region(history, &sight.palette.learned, sizeof(Colouring))
    add_region(history, template.usual.values, 3 * template.size * sizeof(int16_t))
    add_region(history, template.latest, template.size * sizeof(int16_t))
    add_region(history, template.usual_means, sizeof(template.usual_means))
    add_region(history, &model.habit, sizeof(Habit))
    return reserve_history(arena, history)


cdef inline void study(Model* model, Place place) noexcept nogil:
    """Learn from a box that is known to be right: the first frame's, or that of a saved target's view."""
    cdef Sight* sight = &model.sight
    cdef Point centre = centre_node(&sight.layout, middle_position(&sight.layout))
    cdef bint first = model.studied == 0
    cdef int page
    read_histogram(sight, place)
    learn_palette(sight.palette, &sight.layout, &sight.window, centre, first)
    # The target will not always sit on a position, so show it between them too.
    cdef int x = 64 + random_below(&model.random_state, 129), y = 64 + random_below(&model.random_state, 129)
    _drill(model, place, x, -y)
    _drill(model, place, -x, y)
    _drill(model, place, 0, 0)
    see_field(&sight.template, &sight.histogram.integral, centre)
    see_slopes(&sight.template, &sight.histogram.integral)
    learn_field(&sight.template, Misfit(0, 0), Misfit(0, 0))
    adopt_field(&sight.template, first)
    # The first view fills the history, and each later one takes a page from it.
    for page in range(<int>SPARE_PAGE):
        if first or page == FIRST_PAGE - model.studied:
            write_page(&model.history, page)
    model.studied += 1


cdef inline void _drill(Model* model, Place place, int x, int y) noexcept nogil:
    """Train on a window that is off the target by (x, y), in Q8 positions."""
    cdef Sight* sight = &model.sight
    cdef Point middle = middle_position(&sight.layout)
    cdef int turn
    sight.place, sight.position = place, Point(middle.x + x, middle.y + y)
    read_features(sight, place_of_hit(sight))
    for turn in range(DRILLS):
        respond(&model.ensemble, sight.features, &sight.response)
        step_weights(
            &model.teacher, &model.ensemble, sight.features, &sight.response.filter,
            Point(middle.x - x, middle.y - y), DRILL_STEP,
        )


cdef inline int judge(Model* model, Place place, bint expected) noexcept nogil:
    """Look around a place, and return how certain the best hit is."""
    look(&model.sight, &model.ensemble, place, expected)
    return certainty(&model.habit, model.sight.cues)


cdef inline Place learn(Model* model) noexcept nogil:
    """Learn from the last hit, and return its corrected box."""
    cdef Sight* sight = &model.sight
    cdef Point pull = step_corners(&model.ensemble, &sight.histogram.integral, sight.gains, sight.position)
    lap(sight.watch, CORNERS)
    cdef Place place = align(sight, pull, &model.usual_aspect)
    lap(sight.watch, TEMPLATE)
    learn_palette(sight.palette, &sight.layout, &sight.window, centre_node(&sight.layout, sight.position), False)
    lap(sight.watch, PALETTE)
    step_weights(&model.teacher, &model.ensemble, sight.features, &sight.response.filter, sight.position, FRAME_STEP)
    lap(sight.watch, WEIGHTS)
    return place


cdef inline void recall(Model* model, int page) noexcept nogil:
    """Become the model that a page of the history holds. Recalling SPARE_PAGE next undoes it."""
    if page != SPARE_PAGE:
        write_page(&model.history, SPARE_PAGE)
    read_page(&model.history, page)
    fold(&model.ensemble)
    update_likelihoods(model.sight.palette)
