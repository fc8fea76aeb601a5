"""Keyframes: a few small pictures of the target, from which it can be learned again. A saved target holds these."""

from libc.stdint cimport uint32_t, uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from common.frame cimport GREY, YUV, Frame
from common.motion cimport Track
from common.window cimport Window, centred_placement, resample_averaged, reserve_averaging, reserve_window

cdef enum:
    MAX_KEYFRAMES = 5
    KEYFRAME_SIDE = 112
    KEYFRAME_BOX = 40  # the box's width and height, in the middle of a keyframe
    KEYFRAME_AREA = KEYFRAME_SIDE * KEYFRAME_SIDE
    FRAMES_PER_KEYFRAME = 16

cdef struct Keyframes:
    Window window
    uint8_t* planes  # three for each keyframe, in the frame's order and all of one size
    int formats[MAX_KEYFRAMES]
    uint32_t taken[MAX_KEYFRAMES]  # when, counted in keyframes from one; zero for an empty slot
    uint32_t count
    int frames
    int samples  # for resample_averaged


cdef inline int reserve_keyframes(Arena* arena, Keyframes* keyframes) except -1:
    reserve_window(arena, &keyframes.window, KEYFRAME_SIDE, KEYFRAME_SIDE)
    reserve_averaging(arena, &keyframes.window)
    keyframes.samples = 1
    keyframes.planes = <uint8_t*>reserve(arena, MAX_KEYFRAMES * 3 * KEYFRAME_AREA)
    return 0


cdef inline void store_keyframe(Keyframes* keyframes, const Frame* frame, const Track* track, int slot) noexcept nogil:
    cdef int plane, halved
    for plane in range(1 if frame.format == GREY else 3):
        halved = frame.format == YUV and plane > 0
        place = centred_placement(
            &keyframes.window, track.x >> halved, track.y >> halved,
            track.width // KEYFRAME_BOX >> halved, track.height // KEYFRAME_BOX >> halved,
        )
        resample_averaged(&frame.planes[plane], &place, keyframes.samples, &keyframes.window)
        memcpy(keyframes.planes + (3 * slot + plane) * KEYFRAME_AREA, keyframes.window.pixels, KEYFRAME_AREA)
    keyframes.count += 1
    keyframes.formats[slot], keyframes.taken[slot] = frame.format, keyframes.count


cdef inline int next_slot(const Keyframes* keyframes) noexcept nogil:
    """The first slot keeps the first frame. Each later one is replaced a quarter as often as the one before."""
    cdef uint32_t turn = keyframes.count
    cdef int slot = 1
    while turn & 3 == 0 and slot < MAX_KEYFRAMES - 1:
        turn >>= 2
        slot += 1
    return slot


cdef inline void offer_keyframe(Keyframes* keyframes, const Frame* frame, const Track* track) noexcept nogil:
    keyframes.frames += 1
    if keyframes.frames == FRAMES_PER_KEYFRAME:
        keyframes.frames = 0
        store_keyframe(keyframes, frame, track, next_slot(keyframes))
