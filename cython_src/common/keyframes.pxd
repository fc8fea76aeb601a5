"""A few small pictures of the target, from which it can be learned again. They are all that a saved target holds."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from common.frame cimport GREY, YUV, Frame
from common.motion cimport Track
from common.window cimport Window, centred_placement, resample, reserve_window

cdef enum:
    VIEWS = 5
    VIEW_SIDE = 112
    VIEW_TARGET = 40  # the box's width and height, in the middle of a view
    VIEW_AREA = VIEW_SIDE * VIEW_SIDE
    FRAMES_PER_VIEW = 16

cdef struct Album:
    Window window
    uint8_t* planes  # three for each view, in the frame's order and all of one size
    int layouts[VIEWS]
    uint32_t taken[VIEWS]  # when, counted in views from one; zero for an empty page
    uint32_t view_count
    int frames


cdef inline int reserve_album(Arena* arena, Album* album) except -1:
    reserve_window(arena, &album.window, VIEW_SIDE, VIEW_SIDE)
    album.planes = <uint8_t*>reserve(arena, VIEWS * 3 * VIEW_AREA)
    return 0


cdef inline void take_view(Album* album, const Frame* frame, const Track* track, int page) noexcept nogil:
    cdef int plane, halved
    for plane in range(1 if frame.layout == GREY else 3):
        halved = frame.layout == YUV and plane > 0
        place = centred_placement(
            &album.window, track.x >> halved, track.y >> halved,
            track.width // VIEW_TARGET >> halved, track.height // VIEW_TARGET >> halved,
        )
        resample(&frame.planes[plane], &place, &album.window)
        memcpy(album.planes + (3 * page + plane) * VIEW_AREA, album.window.pixels, VIEW_AREA)
    album.view_count += 1
    album.layouts[page], album.taken[page] = frame.layout, album.view_count


cdef inline void offer_view(Album* album, const Frame* frame, const Track* track) noexcept nogil:
    """The first page keeps the first frame. Each later one is replaced a quarter as often as the one before."""
    album.frames += 1
    if album.frames < FRAMES_PER_VIEW:
        return
    album.frames = 0
    cdef uint32_t turn = album.view_count
    cdef int page = 1
    while turn & 3 == 0 and page < VIEWS - 1:
        turn >>= 2
        page += 1
    take_view(album, frame, track, page)
