"""Earlier copies of all that has been learned, to fall back on if an occluder or the background was learned since."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from common.arena cimport Arena, reserve

cdef enum:
    MOST_REGIONS = 10

cdef enum:
    FIRST_SLOT, VERIFIED_SLOT, SPARE_SLOT, SLOTS  # from the first keyframe, from the latest, and the present one

cdef struct Region:
    void* start
    size_t size

cdef struct Snapshots:
    Region regions[MOST_REGIONS]
    int region_count
    size_t size
    uint8_t* stored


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
