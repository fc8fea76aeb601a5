"""The gradient step on the components' weights.

Every position of a window is an instance. Those near the target form the positive bag, and each should
score its weight in the bag. The rest are negatives, which count only while they score above a margin.
"""

from libc.stdint cimport int16_t, int64_t

from common.arena cimport Arena, reserve
from common.fixed cimport UNIT
from common.likelihood cimport Curves
from common.peak cimport ScoreMap
from common.vector cimport *
from fields.ensemble cimport Component, Ensemble, fold, unfold
from fields.geometry cimport Geometry, Point
from fields.parameters cimport Parameters
from fields.response cimport gaussian

cdef struct Trainer:
    const Parameters* parameters
    const Curves* curves
    int bag_width  # Q8 positions
    # Scratch:
    int* bag_weights
    int* offsets
    int* errors
    int16_t* filter_direction


cdef inline int reserve_trainer(
    Arena* arena, Trainer* trainer, const Parameters* parameters, const Geometry* geometry, const Curves* curves
) except -1:
    trainer.parameters = parameters
    cdef int positions = geometry.x.positions * geometry.y.positions
    trainer.curves, trainer.bag_width = curves, max(
        geometry.side * 128 * trainer.parameters.bag_width // UNIT, trainer.parameters.narrowest_bag
    )
    trainer.bag_weights = <int*>reserve(arena, geometry.x.positions * sizeof(int))
    trainer.offsets = <int*>reserve(arena, positions * sizeof(int))
    trainer.errors = <int*>reserve(arena, positions * sizeof(int))
    trainer.filter_direction = <int16_t*>reserve(arena, geometry.x.taps * geometry.y.taps * LANES * sizeof(int16_t))
    return 0


cdef inline int _list_errors(Trainer* trainer, const ScoreMap* grid, Point position) noexcept nogil:
    """Return how many instances score wrongly."""
    cdef int x, y, row_weight, wanted, error, count = 0
    cdef int* bag_weights = trainer.bag_weights
    cdef int* offsets = trainer.offsets
    cdef int* errors = trainer.errors
    for x in range(grid.width):
        bag_weights[x] = gaussian(trainer.curves, 256 * x - position.x, trainer.bag_width)
    for y in range(grid.height):
        row_weight = gaussian(trainer.curves, 256 * y - position.y, trainer.bag_width)
        for x in range(grid.width):
            wanted = row_weight * bag_weights[x] >> 12
            error = wanted - grid.scores[y * grid.stride + x]
            if wanted < UNIT // 20:
                error = min(error + trainer.parameters.negative_margin, 0)
            offsets[count], errors[count] = (y * grid.stride + x) * LANES, error
            count += max(error, -error) >= trainer.parameters.smallest_error
    return count


cdef inline void _sum_patches(
    Trainer* trainer, const Ensemble* ensemble, const int16_t* features, Py_ssize_t down, int count
) noexcept nogil:
    """The instances' features, weighted by their errors in Q15."""
    cdef Py_ssize_t x, y, index, tap, row_length = ensemble.width * LANES
    cdef const int* offsets = trainer.offsets
    cdef const int* errors = trainer.errors
    cdef const int16_t* patch
    cdef int16_t* direction
    cdef lanes share
    cdef lanes totals[4]
    for y in range(0, ensemble.height, 2):
        for x in range(0, row_length, 32):
            totals[0] = totals[1] = totals[2] = totals[3] = lanes_all(0)
            for index in range(count):
                patch, share = features + y * down + x + offsets[index], lanes_all(errors[index])
                for tap in range(4):
                    totals[tap] = lanes_add(
                        totals[tap], lanes_scale(lanes_load(patch + (tap >> 1) * down + (tap & 1) * LANES), share)
                    )
            direction = trainer.filter_direction + y * row_length + x
            for tap in range(4):
                lanes_store(direction + (tap >> 1) * row_length + (tap & 1) * LANES, totals[tap])


cdef inline void step_weights(
    Trainer* trainer, Ensemble* ensemble, const int16_t* features, const ScoreMap* scores, Point position, int step
) noexcept nogil:
    """Descend the squared error of a window's scores, given the target's position in Q8.

    The length is Polyak's, so that it suits any contrast: `step` (Q12) times the loss over the squared slope.
    """
    cdef int index, cell, count = _list_errors(trainer, scores, position), total = 1
    cdef int64_t loss = 0
    for index in range(count):
        total += max(trainer.errors[index], -trainer.errors[index])
        loss += <int64_t>trainer.errors[index] * trainer.errors[index]
    cdef int64_t to_share = (<int64_t>32767 << 16) // total
    for index in range(count):
        trainer.errors[index] = trainer.errors[index] * to_share >> 16
    _sum_patches(trainer, ensemble, features, scores.stride * LANES, count)
    cdef int64_t length = unfold(ensemble, trainer.filter_direction)
    cdef lanes gain = lanes_all(min((loss // total * step << 14) // (length + 1), 32767))
    cdef Component* component
    for index in range(ensemble.count):
        component = &ensemble.components[index]
        for cell in range(0, 4 * LANES, 16):
            lanes_store(component.weights + cell, lanes_add_saturating(
                lanes_scale(lanes_load(component.weights + cell), lanes_all(trainer.parameters.kept_weight)),
                lanes_scale(lanes_mul(lanes_load(component.direction + cell), lanes_all(16)), gain),
            ))
    fold(ensemble)
