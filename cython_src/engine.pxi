# The base of every method: it borrows the frame, releases the GIL and converts between floats and coords.
# Included, not imported, because each method is compiled once per vector build.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from arena cimport Arena, release
from fixed cimport PIXEL, UNIT, coord
from frame cimport Frame, borrow_frame, return_frame
from motion cimport Track, keep_in_view, note_move
from stopwatch cimport Stopwatch, begin_frame

# A box with a shorter side is followed by way of a region of this size around it.
cdef double SMALLEST_SIDE = 8


cdef class Engine:
    cdef Arena arena
    cdef Frame frame  # valid during prepare, begin and follow
    cdef Track track
    cdef Stopwatch watch
    cdef uint64_t random_state
    cdef tuple stage_names
    cdef double width_share, height_share  # of the track that the user's box fills
    cdef bint busy

    cdef int prepare(self) except -1:
        """Reserve all memory, knowing the frame and the track."""
        raise NotImplementedError

    cdef void begin(self) noexcept nogil:
        """Learn the target from the first frame."""

    cdef void follow(self, int64_t interval) noexcept nogil:
        """Set the track's position, size, confidence and loss from a new frame."""

    def __dealloc__(self):
        release(&self.arena)

    @property
    def memory_bytes(self):
        return self.arena.size

    def start(self, frame, box):
        cdef double x, y, width, height
        x, y, width, height = box
        self.track = Track(
            <coord>((x + width / 2) * <double>PIXEL),
            <coord>((y + height / 2) * <double>PIXEL),
            <coord>(max(width, SMALLEST_SIDE) * <double>PIXEL),
            <coord>(max(height, SMALLEST_SIDE) * <double>PIXEL),
            0, 0, UNIT, False,
        )
        self.width_share = width / max(width, SMALLEST_SIDE)
        self.height_share = height / max(height, SMALLEST_SIDE)
        try:
            borrow_frame(frame, &self.frame)
            self.prepare()
            with nogil:
                self.begin()
        finally:
            return_frame(&self.frame)

    def step(self, frame, int64_t interval):
        cdef Track before = self.track
        if self.busy:
            raise RuntimeError("this tracker is in use by another thread; give each thread its own")
        self.busy = True
        try:
            borrow_frame(frame, &self.frame)
            with nogil:
                begin_frame(&self.watch)
                self.follow(interval)
                keep_in_view(&self.track, self.frame.planes[0].width, self.frame.planes[0].height)
                note_move(&self.track, &before, interval)
        finally:
            return_frame(&self.frame)
            self.busy = False
        cdef double width = _pixels(self.track.width) * self.width_share
        cdef double height = _pixels(self.track.height) * self.height_share
        return (
            (_pixels(self.track.x) - width / 2, _pixels(self.track.y) - height / 2, width, height),
            self.track.lost,
            self.track.confidence / <double>UNIT,
            (_pixels(self.track.velocity_x), _pixels(self.track.velocity_y)),
        )

    def time_stages(self):
        memset(&self.watch, 0, sizeof(Stopwatch))
        self.watch.running = True

    def stage_seconds(self):
        return {name: self.watch.nanoseconds[stage] / 1e9 for stage, name in enumerate(self.stage_names)}


cdef inline double _pixels(coord value) noexcept:
    return value / <double>PIXEL
