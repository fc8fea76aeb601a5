"""How sure a hit is, on one scale for every target: about 1 on an ordinary frame and about 0 on background. Q12.

Each cue counts against what is usual for this target, since a rigid object always matches better than a runner.
"""

from fields.template cimport Likeness
from common.fixed cimport UNIT, clamp

cdef enum:
    RESPONSE_WEIGHT = 2250
    LIKENESS_WEIGHT = 4800
    MEANS_WEIGHT = 3890
    LATEST_SHARE = 2540  # of the likeness; the rest is to the usual or the first look
    HABIT_SHARE = 3000  # of the usual likeness in what is expected; the rest is ORDINARY_LIKENESS
    ORDINARY_LIKENESS = 3072
    ORDINARY_MEANS_DISTANCE = 330
    LARGEST_MEANS_DISTANCE = 2400
    FIRST_RESPONSE = 2300
    FIRST_LIKENESS = 2150
    LEAST_RESPONSE = 1230
    HABIT_FRAMES = 10
    FAMILIARITY_FALL_FRAMES = 40
    FAMILIARITY_RISE_FRAMES = 4
    STRANGE_SHARE = 3700  # of the usual familiarity

cdef struct Cues:
    int response, likeness, means_distance
    int familiarity  # the likeness to the usual look alone

cdef struct Habit:
    int response, likeness, familiarity, frames


cdef inline Habit first_habit() noexcept nogil:
    return Habit(FIRST_RESPONSE, FIRST_LIKENESS, FIRST_LIKENESS, 2)


cdef inline Cues gather_cues(int response, Likeness likeness) noexcept nogil:
    return Cues(
        response,
        likeness.to_usual + (likeness.to_latest - likeness.to_usual) * LATEST_SHARE // UNIT,
        min(likeness.means_distance, LARGEST_MEANS_DISTANCE),
        likeness.to_usual,
    )


cdef inline int certainty(const Habit* habit, Cues cues) noexcept nogil:
    cdef int expected = ORDINARY_LIKENESS + (habit.likeness - ORDINARY_LIKENESS) * HABIT_SHARE // UNIT
    return UNIT + (
        RESPONSE_WEIGHT * (clamp(cues.response * UNIT // habit.response, 0, UNIT * 11 // 10) - UNIT)
        + LIKENESS_WEIGHT * (cues.likeness - expected)
        - MEANS_WEIGHT * (cues.means_distance - ORDINARY_MEANS_DISTANCE)
    ) // UNIT


cdef inline bint looks_strange(const Habit* habit, Cues cues) noexcept nogil:
    """A slow occluder changes little from frame to frame, so certainty misses it."""
    return cues.familiarity < habit.familiarity * STRANGE_SHARE // UNIT


cdef inline void note_cues(Habit* habit, Cues cues) noexcept nogil:
    habit.frames = min(habit.frames + 1, HABIT_FRAMES)
    habit.response = max(habit.response + (cues.response - habit.response) // habit.frames, LEAST_RESPONSE)
    habit.likeness += (cues.likeness - habit.likeness) // habit.frames
    habit.familiarity += (cues.familiarity - habit.familiarity) // (
        FAMILIARITY_FALL_FRAMES if cues.familiarity < habit.familiarity else FAMILIARITY_RISE_FRAMES
    )
