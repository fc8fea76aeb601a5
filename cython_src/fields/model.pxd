"""All that is known of the target's looks: how it is learned, judged against and rolled back."""

from libc.stdint cimport int16_t, int64_t, uint64_t

from arena cimport Arena
from fields.alignment cimport align, aspect_of
from fields.confidence cimport Habit, certainty, first_habit
from fields.corners cimport step_corners
from fields.descent cimport Lesson, Teacher, rehearse, remember, reserve_teacher, step_weights
from fields.ensemble cimport Component, Ensemble, fold, reserve_ensemble
from fields.history cimport SPARE_PAGE, History, add_region, read_page, reserve_history, write_page
from fields.layout cimport Point, centre_node, middle_position, plan_layout
from fields.palette cimport Colouring, learn_palette, update_likelihoods
from fields.sight cimport (
    CORNERS, PALETTE, TEMPLATE, WEIGHTS, Sight, Tables, look, place_of_hit, read_features, read_histogram, reserve_sight
)
from fields.sweep cimport Place
from fields.template cimport Misfit, Template, adopt_field, learn_field, see_field, see_slopes
from fixed cimport random_below
from frame cimport Frame
from stopwatch cimport Stopwatch, lap

cdef enum:
    FRESH_STEP = 1200  # Q12; see REHEARSAL_STEP
    FIRST_REHEARSALS = 15
    FRAMES_PER_LESSON = 6
    REMEMBER_FROM = 3480  # certainty

cdef struct Model:
    Sight sight
    Ensemble ensemble
    Teacher teacher
    Habit habit
    History history
    int64_t usual_aspect
    uint64_t random_state
    int frames_since_lesson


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
    cdef Point middle = middle_position(&sight.layout), centre = centre_node(&sight.layout, middle)
    cdef bint first = model.teacher.lesson_count == 0
    cdef int turn
    read_histogram(sight, place)
    learn_palette(sight.palette, &sight.layout, &sight.window, centre, first)
    read_features(sight, place)
    remember(&model.teacher, Lesson(sight.features, middle), &model.random_state)
    see_field(&sight.template, &sight.histogram.integral, centre)
    see_slopes(&sight.template, &sight.histogram.integral)
    learn_field(&sight.template, Misfit(0, 0), Misfit(0, 0))
    adopt_field(&sight.template, first)
    if first:
        _remember_shifted(model, place, 128, -128)
        _remember_shifted(model, place, -128, 128)
    for turn in range(FIRST_REHEARSALS):
        rehearse(&model.teacher, &model.ensemble, &sight.response, turn % model.teacher.lesson_count)
    # A saved target's views each leave a page of their own.
    for turn in range(0 if first else model.history.turns, SPARE_PAGE if first else model.history.turns + 1):
        write_page(&model.history, turn)
    model.history.turns = 0 if first else (model.history.turns + 1) % (SPARE_PAGE - 1)


cdef inline void _remember_shifted(Model* model, Place place, int x, int y) noexcept nogil:
    """The target will not always sit on a position, so show it between them too."""
    cdef Sight* sight = &model.sight
    cdef Point middle = middle_position(&sight.layout)
    sight.place, sight.position = place, Point(middle.x + x, middle.y + y)
    read_features(sight, place_of_hit(sight))
    remember(&model.teacher, Lesson(sight.features, Point(middle.x - x, middle.y - y)), &model.random_state)


cdef inline int judge(Model* model, Place place, bint expected) noexcept nogil:
    """Look around a place, and return how certain the best hit is."""
    look(&model.sight, &model.ensemble, place, expected)
    return certainty(&model.habit, model.sight.cues)


cdef inline Place learn(Model* model, int sure, bint has_time) noexcept nogil:
    """Learn from the last hit, and return its corrected box."""
    cdef Sight* sight = &model.sight
    cdef Point pull = step_corners(&model.ensemble, &sight.histogram.integral, sight.gains, sight.position)
    lap(sight.watch, CORNERS)
    cdef Place place = align(sight, pull, &model.usual_aspect)
    cdef Lesson lesson = Lesson(sight.features, sight.position)
    lap(sight.watch, TEMPLATE)
    learn_palette(sight.palette, &sight.layout, &sight.window, centre_node(&sight.layout, sight.position), False)
    lap(sight.watch, PALETTE)
    step_weights(&model.teacher, &model.ensemble, lesson, &sight.response.filter, FRESH_STEP)
    model.frames_since_lesson = min(model.frames_since_lesson + 1, FRAMES_PER_LESSON)
    if model.frames_since_lesson == FRAMES_PER_LESSON and sure >= REMEMBER_FROM:
        model.frames_since_lesson = 0
        remember(&model.teacher, lesson, &model.random_state)
    if has_time:
        rehearse(
            &model.teacher, &model.ensemble, &sight.response, random_below(&model.random_state, model.teacher.lesson_count)
        )
    lap(sight.watch, WEIGHTS)
    return place


cdef inline void recall(Model* model, int page) noexcept nogil:
    """Become the model that a page of the history holds. Recalling SPARE_PAGE next undoes it."""
    if page != SPARE_PAGE:
        write_page(&model.history, SPARE_PAGE)
    read_page(&model.history, page)
    fold(&model.ensemble)
    update_likelihoods(model.sight.palette)
