"""Look-alikes seen while the target was elsewhere. Each is followed, so that it is not taken for the target."""

from libc.stdint cimport int64_t

from common.box cimport CentreBox, distance_between
from common.fixed cimport UNIT, coord
from common.motion cimport SECOND
from fields.model cimport Model
from fields.parameters cimport Parameters
from fields.redetection cimport Candidate, candidate_at
from fields.search cimport NARROW

cdef enum:
    MAX_DISTRACTORS = 4
    SAME_PLACE = UNIT // 2  # as a distance between boxes

cdef struct Motion:
    # A box at constant velocity.
    CentreBox box
    coord velocity_x, velocity_y  # per second
    int64_t age, unseen  # microseconds: between its first and last sightings, and since the last

cdef struct Distractor:
    Motion motion
    int log_odds, quality  # when it was found

cdef struct Distractors:
    Distractor known[MAX_DISTRACTORS]
    int count
    Motion target
    int background  # the highest log odds that anything but the target has lately had, Q12


cdef inline void coast(Motion* motion, int64_t interval) noexcept nogil:
    interval = min(interval, SECOND)
    motion.box.x += motion.velocity_x * interval // SECOND
    motion.box.y += motion.velocity_y * interval // SECOND
    motion.unseen += interval


cdef inline void correct_motion(const Parameters* parameters, Motion* motion, CentreBox box) noexcept nogil:
    """The velocity is a running mean, and at first the plain mean of what has been seen."""
    motion.age = min(motion.age + motion.unseen, parameters.crossing_velocity_time)
    cdef int64_t span = max(motion.age, motion.unseen, SECOND // 100)
    motion.velocity_x += (box.x - motion.box.x) * SECOND // span
    motion.velocity_y += (box.y - motion.box.y) * SECOND // span
    motion.box, motion.unseen = box, 0


cdef inline void advance_distractors(
    const Parameters* parameters, Distractors* distractors, int64_t interval
) noexcept nogil:
    """Move each on by its velocity, and forget those that have not been seen for long."""
    cdef int index
    coast(&distractors.target, interval)
    for index in reversed(range(distractors.count)):
        coast(&distractors.known[index].motion, interval)
        if distractors.known[index].motion.unseen > parameters.distractor_memory:
            distractors.count -= 1
            distractors.known[index] = distractors.known[distractors.count]


cdef inline Distractor* distractor_near(Distractors* distractors, CentreBox box, int distance) noexcept nogil:
    """The nearest, or NULL if none is within the distance."""
    cdef Distractor* nearest = NULL
    cdef int index
    for index in range(distractors.count):
        if distance_between(distractors.known[index].motion.box, box) < distance:
            nearest = &distractors.known[index]
            distance = distance_between(nearest.motion.box, box)
    return nearest


cdef inline void add_distractor(Distractors* distractors, Candidate candidate, int log_odds) noexcept nogil:
    """When there is no room, it replaces the least alike, if it is more so."""
    cdef Distractor* slot = distractors.known
    cdef int index
    if distractors.count < MAX_DISTRACTORS:
        slot += distractors.count
        distractors.count += 1
    else:
        for index in range(MAX_DISTRACTORS):
            if distractors.known[index].log_odds < slot.log_odds:
                slot = &distractors.known[index]
        if slot.log_odds >= log_odds:
            return
    slot[0] = Distractor(Motion(candidate.box, 0, 0, 0, 0), log_odds, candidate.quality)


cdef inline bint _is_nearer(CentreBox box, CentreBox first, CentreBox second) noexcept nogil:
    """Whether the box is nearer the first than the second."""
    return distance_between(box, first) < distance_between(box, second)


cdef inline bint _will_part(const Parameters* parameters, Motion first, Motion second) noexcept nogil:
    coast(&first, parameters.crossing_time)
    coast(&second, parameters.crossing_time)
    return distance_between(first.box, second.box) > UNIT


cdef inline bint is_crossing(const Parameters* parameters, Distractors* distractors, CentreBox found) noexcept nogil:
    """Whether a look-alike passes so close that the filter's match says nothing of where the target is."""
    cdef const Motion* target = &distractors.target
    cdef Distractor* other = distractor_near(distractors, target.box, UNIT)
    if not other or other.log_odds < parameters.crossing_from or target.unseen > parameters.crossing_time:
        return False
    if other.motion.unseen > target.unseen + parameters.crossing_seen_within:
        return False  # It has probably turned away from the path that it is coasting along.
    if not _will_part(parameters, target[0], other.motion):
        return False
    if distance_between(target.box, other.motion.box) < parameters.crossing_distance:
        return True
    if not _is_nearer(found, other.motion.box, target.box):
        return False
    correct_motion(parameters, &other.motion, found)
    return True


cdef inline void follow_distractors(Model* model, Distractors* distractors, bint target_is_lost) noexcept nogil:
    """Search for those that are due: sooner while the target is lost, or if one is near it or has no velocity yet."""
    cdef const Parameters* parameters = model.search.parameters
    cdef Distractor* distractor
    cdef Candidate found
    cdef int index
    cdef bint is_urgent
    for index in range(distractors.count):
        distractor = &distractors.known[index]
        is_urgent = (
            target_is_lost
            or (not distractor.motion.age and distractor.motion.unseen < parameters.survey_every)
            or distance_between(distractor.motion.box, distractors.target.box) < 2 * UNIT
        )
        if distractor.motion.unseen < parameters.survey_every * (1 if is_urgent else 4) // 2:
            continue
        found = candidate_at(model, distractor.motion.box, NARROW, True)
        if found.quality >= min(distractor.quality, UNIT) - parameters.distractor_slack and (
            target_is_lost or _is_nearer(found.box, distractor.motion.box, distractors.target.box)
        ):
            correct_motion(parameters, &distractor.motion, found.box)
