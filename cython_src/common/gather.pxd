"""Copy chosen columns out of a plane's rows, sixteen bytes at a time where they lie close enough together."""

from libc.stdint cimport uint8_t

from common.arena cimport Arena, reserve
from common.frame cimport Plane, prefetch_row
from common.vector cimport *

cdef enum:
    BATCH_ROWS = 4  # share the cost of reading the plan
    ROWS_AHEAD = 8  # to prefetch

cdef struct Run:
    # Consecutive columns that one 16-byte read of a row reaches.
    uint8_t positions[16]
    Py_ssize_t source, destination

cdef struct Gather:
    Py_ssize_t* columns  # as byte offsets into a row
    int* rows
    Run* runs
    int column_count, row_count, run_count  # With no runs, each byte is copied alone.


cdef inline int reserve_gather(Arena* arena, Gather* gather, int columns, int rows) except -1:
    gather.columns = <Py_ssize_t*>reserve(arena, columns * sizeof(Py_ssize_t))
    gather.rows = <int*>reserve(arena, rows * sizeof(int))
    gather.runs = <Run*>reserve(arena, columns * sizeof(Run))
    return 0


cdef inline always_inlined plan_runs(Gather* gather, const Plane* plane, int group) noexcept nogil:
    """The columns come in groups of 1 or 2, whose first offsets rise."""
    cdef Py_ssize_t last_source = (plane.width - 1) * plane.pixel_stride - 15, source, column = 0, first, last, member
    cdef const Py_ssize_t* offsets = gather.columns
    cdef Py_ssize_t count = gather.column_count
    cdef Run* run = gather.runs
    if VECTORISED and 0 < plane.pixel_stride < 16 and last_source >= 0:
        while column < count:
            first, last, source = column, min(count, column + 16), min(offsets[column], last_source)
            run.source, run.destination = source, first
            while column < last and offsets[column + group - 1] - source < 16:
                for member in range(column, column + group):
                    run.positions[member - first] = offsets[member] - source
                column += group
            run += 1
    gather.run_count = run - gather.runs if 3 * (run - gather.runs) <= 2 * count else 0


cdef inline void prefetch_batch(const Gather* gather, const Plane* plane, int first_row) noexcept nogil:
    """Start loading the rows that come some way after this batch, and at the first batch, all rows up to those."""
    cdef int index
    for index in range(
        first_row + ROWS_AHEAD if first_row else 0, min(first_row + ROWS_AHEAD + BATCH_ROWS, gather.row_count)
    ):
        prefetch_row(plane, gather.rows[index], gather.columns[0], gather.columns[gather.column_count - 1])


cdef inline void gather_batch(
    const Gather* gather, const Plane* plane, int first_row, uint8_t* destination, Py_ssize_t stride
) noexcept nogil:
    """It writes a whole batch, and up to 15 bytes past each row's end."""
    cdef const uint8_t* sources[BATCH_ROWS]
    cdef const Py_ssize_t* columns = gather.columns
    cdef const Run* run = gather.runs
    cdef const Run* end = run + gather.run_count
    cdef uint8_t* written
    cdef Py_ssize_t row, column, source
    for row in range(BATCH_ROWS):
        sources[row] = plane.pixels + gather.rows[min(first_row + row, gather.row_count - 1)] * plane.row_stride
    for column in range(0 if gather.run_count else gather.column_count):
        source = columns[column]
        for row in range(BATCH_ROWS):
            destination[row * stride + column] = sources[row][source]
    while run < end:
        positions, source, written = octets_load(run.positions), run.source, destination + run.destination
        for row in range(BATCH_ROWS):
            octets_store(written + row * stride, octets_pick(octets_load(sources[row] + source), positions))
        run += 1
