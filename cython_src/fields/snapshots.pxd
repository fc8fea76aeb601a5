"""Earlier copies of all that has been learned, to fall back on if an occluder or the background was learned since."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve
from fields.parameters cimport Parameters

cdef enum:
    MOST_REGIONS = 8

cdef enum:
    # The two recent slots are written in turn. CURRENT_SLOT holds the live model while a snapshot is tried.
    RECENT_SLOT, OTHER_RECENT_SLOT, OLD_SLOT, FIRST_SLOT, CURRENT_SLOT, SLOTS

cdef struct Region:
    void* start
    size_t size

cdef struct Snapshots:
    Region regions[MOST_REGIONS]
    int region_count
    size_t size
    uint8_t* stored
    int frames, turns


cdef inline void add_region(Snapshots* snapshots, void* start, size_t size) noexcept nogil:
    snapshots.regions[snapshots.region_count] = Region(start, size)
    snapshots.region_count += 1
    snapshots.size += size


cdef inline int reserve_snapshots(Arena* arena, Snapshots* snapshots) except -1:
    """After the last `add_region`."""
    snapshots.stored = <uint8_t*>reserve(arena, SLOTS * snapshots.size)
    return 0


cdef inline void _copy_snapshot(Snapshots* snapshots, int slot, bint to_snapshot) noexcept nogil:
    cdef uint8_t* stored = snapshots.stored + slot * snapshots.size
    cdef Region region
    for region in snapshots.regions[:snapshots.region_count]:
        memcpy(
            <void*>stored if to_snapshot else region.start, region.start if to_snapshot else <void*>stored, region.size
        )
        stored += region.size


cdef inline void write_snapshot(Snapshots* snapshots, int slot) noexcept nogil:
    _copy_snapshot(snapshots, slot, True)


cdef inline void read_snapshot(Snapshots* snapshots, int slot) noexcept nogil:
    _copy_snapshot(snapshots, slot, False)


cdef inline int earlier_recent_slot(const Snapshots* snapshots) noexcept nogil:
    return RECENT_SLOT + (snapshots.turns & 1)


cdef inline void note_good_frame(const Parameters* parameters, Snapshots* snapshots) noexcept nogil:
    snapshots.frames += 1
    if snapshots.frames < parameters.frames_per_snapshot:
        return
    cdef uint8_t* replaced = snapshots.stored + earlier_recent_slot(snapshots) * snapshots.size
    if snapshots.turns == 0:
        memcpy(snapshots.stored + OLD_SLOT * snapshots.size, replaced, snapshots.size)
    write_snapshot(snapshots, earlier_recent_slot(snapshots))
    snapshots.frames, snapshots.turns = 0, (snapshots.turns + 1) % parameters.snapshots_per_old
