"""Earlier copies of all that has been learned, to fall back on if an occluder or the background was learned since."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve

cdef enum:
    MOST_REGIONS = 8

cdef enum:
    # The two recent pages take turns. The present waits in SPARE_PAGE while another is tried.
    RECENT_PAGE, OTHER_RECENT_PAGE, OLD_PAGE, FIRST_PAGE, SPARE_PAGE, PAGES

cdef enum:
    FRAMES_PER_PAGE = 16
    PAGES_PER_OLD_PAGE = 12  # even

cdef struct Region:
    void* start
    size_t size

cdef struct History:
    Region regions[MOST_REGIONS]
    int region_count
    size_t page_size
    uint8_t* pages
    int frames, turns


cdef inline void add_region(History* history, void* start, size_t size) noexcept nogil:
    history.regions[history.region_count] = Region(start, size)
    history.region_count += 1
    history.page_size += size


cdef inline int reserve_history(Arena* arena, History* history) except -1:
    """After the last `add_region`."""
    history.pages = <uint8_t*>reserve(arena, PAGES * history.page_size)
    return 0


cdef inline void _copy_page(History* history, int page, bint to_page) noexcept nogil:
    cdef uint8_t* stored = history.pages + page * history.page_size
    cdef Region region
    for region in history.regions[:history.region_count]:
        memcpy(<void*>stored if to_page else region.start, region.start if to_page else <void*>stored, region.size)
        stored += region.size


cdef inline void write_page(History* history, int page) noexcept nogil:
    _copy_page(history, page, True)


cdef inline void read_page(History* history, int page) noexcept nogil:
    _copy_page(history, page, False)


cdef inline int earlier_recent_page(const History* history) noexcept nogil:
    return RECENT_PAGE + (history.turns & 1)


cdef inline void note_good_frame(History* history) noexcept nogil:
    history.frames += 1
    if history.frames < FRAMES_PER_PAGE:
        return
    cdef uint8_t* replaced = history.pages + earlier_recent_page(history) * history.page_size
    if history.turns == 0:
        memcpy(history.pages + OLD_PAGE * history.page_size, replaced, history.page_size)
    write_page(history, earlier_recent_page(history))
    history.frames, history.turns = 0, (history.turns + 1) % PAGES_PER_OLD_PAGE
