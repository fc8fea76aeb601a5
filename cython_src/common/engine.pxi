# The base of every method: it borrows the frame, releases the GIL and converts between floats and coords.
# Included, not imported, because each method is compiled once per vector build.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from common.keyframes cimport VIEW_AREA, VIEW_SIDE, VIEW_TARGET, VIEWS, Album, offer_view, reserve_album, take_view
from common.arena cimport Arena, release
from common.fixed cimport PIXEL, UNIT, coord
from common.frame cimport GREY, Frame, borrow_frame, return_frame
from common.motion cimport Track, keep_in_view, note_move, steadied
from common.stopwatch cimport Stopwatch, begin_frame

# A box with a shorter side is followed by way of a region of this size around it.
cdef double SMALLEST_SIDE = 8
cdef int WORTH_A_VIEW = UNIT * 3 // 4


cdef class Engine:
    cdef Arena arena
    cdef Frame frame  # valid during prepare, begin and follow
    cdef Track track
    cdef coord shown_x, shown_y  # the centre as reported
    cdef Album album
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
        self.set_box(box)
        self.study(frame, self.track, 0)

    def views(self):
        """Pictures of the target, oldest first, as (layout, bytes of one or three planes)."""
        pages = sorted([(self.album.taken[page], page) for page in range(VIEWS) if self.album.taken[page]])
        return [self.view(page) for _, page in pages]

    def resume(self, views, box):
        """Learn the target from the frames of its views. It is then lost, and was last seen at `box`."""
        cdef Track in_view = Track(
            VIEW_SIDE * PIXEL // 2, VIEW_SIDE * PIXEL // 2, VIEW_TARGET * PIXEL, VIEW_TARGET * PIXEL, 0, 0, UNIT, False
        )
        self.set_box(box)
        for page, view in enumerate(views[:VIEWS]):
            self.study(view, in_view, page)
        self.set_box(box)
        self.track.lost, self.track.confidence = True, 0

    cdef int study(self, frame, Track known, int page) except -1:
        try:
            borrow_frame(frame, &self.frame)
            if page == 0:
                reserve_album(&self.arena, &self.album)
                self.prepare()
            self.track = known
            with nogil:
                self.begin()
                take_view(&self.album, &self.frame, &self.track, page)
        finally:
            return_frame(&self.frame)
        return 0

    cdef int set_box(self, box) except -1:
        cdef double x, y, width, height
        x, y, width, height = box
        self.track = Track(
            <coord>((x + width / 2) * <double>PIXEL),
            <coord>((y + height / 2) * <double>PIXEL),
            <coord>(max(width, SMALLEST_SIDE) * <double>PIXEL),
            <coord>(max(height, SMALLEST_SIDE) * <double>PIXEL),
            0, 0, UNIT, False,
        )
        self.shown_x, self.shown_y = self.track.x, self.track.y
        self.width_share = width / max(width, SMALLEST_SIDE)
        self.height_share = height / max(height, SMALLEST_SIDE)
        return 0

    cdef tuple view(self, int page):
        cdef int layout = self.album.layouts[page]
        cdef const char* planes = <const char*>self.album.planes + 3 * page * VIEW_AREA
        return layout, planes[:VIEW_AREA if layout == GREY else 3 * VIEW_AREA]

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
                if self.track.confidence >= WORTH_A_VIEW and not self.track.lost:
                    offer_view(&self.album, &self.frame, &self.track)
        finally:
            return_frame(&self.frame)
            self.busy = False
        if not self.track.lost or self.track.x != before.x or self.track.y != before.y:
            self.shown_x = steadied(self.shown_x, self.track.x, self.track.width)
            self.shown_y = steadied(self.shown_y, self.track.y, self.track.height)
        cdef double width = _pixels(self.track.width) * self.width_share
        cdef double height = _pixels(self.track.height) * self.height_share
        return (
            (_pixels(self.shown_x) - width / 2, _pixels(self.shown_y) - height / 2, width, height),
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
