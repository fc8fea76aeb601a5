# The base of every method: it borrows the frame, releases the GIL and converts between floats and coords.
# Included, not imported, because each method is compiled once per vector build.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from common.arena cimport Arena, release
from common.box cimport CentreBox
from common.fixed cimport PIXEL, UNIT, coord
from common.frame cimport GREY, Frame, borrow_frame, return_frame
from common.keyframes cimport (
    KEYFRAME_AREA, KEYFRAME_BOX, KEYFRAME_SIDE, MAX_KEYFRAMES, Keyframes, offer_keyframe, reserve_keyframes,
    store_keyframe,
)
from common.motion cimport DISPUTES, NO_DETECTION, Detection, Track, keep_in_frame, smoothed, update_velocity
from common.stopwatch cimport Stopwatch, begin_frame

# A box with a shorter side is tracked by way of a region of this size around it.
cdef double SMALLEST_SIDE = 8
cdef double LARGEST_SIDE = 65536
cdef int KEYFRAME_CONFIDENCE = UNIT * 3 // 4


cdef class Engine:
    cdef Arena arena
    cdef Frame frame  # valid from prepare or update to after_report
    cdef Track track
    cdef coord reported_x, reported_y  # the centre as reported
    cdef Detection detection  # for the next frame
    cdef Keyframes keyframes
    cdef Stopwatch watch
    cdef uint64_t random_state
    cdef tuple stage_names
    cdef double width_share, height_share  # of the track that the user's box fills
    cdef int tracked_percent  # of each side of the user's box
    cdef bint busy
    cdef bint is_behind  # `after_report` is still to be done

    cdef int prepare(self) except -1:
        """Reserve all memory, knowing the frame and the track."""
        raise NotImplementedError

    cdef void initialise(self) noexcept nogil:
        """Learn the target from the first frame."""

    cdef void update(self, int64_t interval) noexcept nogil:
        """Set the track's position, size, confidence and loss from a new frame."""

    cdef bint take_detection(self) noexcept nogil:
        """Before `update`, return whether the track has gone to a detection: it does when it is lost or overruled."""
        if self.detection.verdict <= (NO_DETECTION if self.track.lost else DISPUTES):
            return False
        self.track.x, self.track.y, self.track.lost = self.detection.box.x, self.detection.box.y, False
        return True

    cdef void finish(self, const Track* before, int64_t interval) noexcept nogil:
        """Set the velocity and the reported centre, and take a keyframe if one is due."""
        update_velocity(&self.track, before, interval)
        if self.track.confidence >= KEYFRAME_CONFIDENCE and not self.track.lost:
            offer_keyframe(&self.keyframes, &self.frame, &self.track)
        if not self.track.lost or self.track.x != before.x or self.track.y != before.y:
            self.reported_x = smoothed(self.reported_x, self.track.x, self.track.width)
            self.reported_y = smoothed(self.reported_y, self.track.y, self.track.height)

    cdef void after_report(self) noexcept nogil:
        """The work on a frame that its result need not wait for. It leaves the track as it is."""

    def __cinit__(self):
        self.tracked_percent = 100

    def __dealloc__(self):
        release(&self.arena)

    @property
    def memory_bytes(self):
        return self.arena.size

    def start(self, frame, box):
        self.set_box(box)
        self.learn_keyframe(frame, self.track, 0)

    def correct(self, box, int verdict):
        cdef double x, y, width, height
        x, y, width, height = box
        self.detection.verdict = verdict
        self.detection.box = CentreBox(
            _coord(x + width / 2), _coord(y + height / 2),
            _coord(min(max(width / self.width_share, SMALLEST_SIDE), LARGEST_SIDE)),
            _coord(min(max(height / self.height_share, SMALLEST_SIDE), LARGEST_SIDE)),
        )

    def keyframe_pixels(self):
        """Pictures of the target, oldest first, as (format, bytes of one or three planes)."""
        slots = sorted(
            [(self.keyframes.taken[slot], slot) for slot in range(MAX_KEYFRAMES) if self.keyframes.taken[slot]]
        )
        return [self.keyframe(slot) for _, slot in slots]

    def resume(self, pictures, box):
        """Learn the target from its keyframes, given as frames. It is then lost, and was last seen at `box`."""
        cdef coord middle = KEYFRAME_SIDE * PIXEL // 2, side = KEYFRAME_BOX * PIXEL * self.tracked_percent // 100
        cdef Track in_keyframe = Track(middle, middle, side, side, 0, 0, UNIT, False)
        self.set_box(box)
        for slot, picture in enumerate(pictures[:MAX_KEYFRAMES]):
            self.learn_keyframe(picture, in_keyframe, slot)
        self.set_box(box)
        self.track.lost, self.track.confidence = True, 0

    cdef int learn_keyframe(self, frame, Track known, int slot) except -1:
        try:
            borrow_frame(frame, &self.frame)
            if slot == 0:
                reserve_keyframes(&self.arena, &self.keyframes)
                self.prepare()
            self.track = known
            with nogil:
                self.initialise()
                store_keyframe(&self.keyframes, &self.frame, &self.track, slot)
        finally:
            return_frame(&self.frame)
        return 0

    cdef int set_box(self, box) except -1:
        cdef double x, y, width, height
        x, y, width, height = box
        cdef double share = self.tracked_percent / 100.0
        cdef double tracked_width = max(width * share, SMALLEST_SIDE)
        cdef double tracked_height = max(height * share, SMALLEST_SIDE)
        self.track = Track(
            _coord(x + width / 2), _coord(y + height / 2), _coord(tracked_width), _coord(tracked_height),
            0, 0, UNIT, False,
        )
        self.reported_x, self.reported_y = self.track.x, self.track.y
        self.width_share, self.height_share = width / tracked_width, height / tracked_height
        return 0

    cdef tuple keyframe(self, int slot):
        cdef int format = self.keyframes.formats[slot]
        cdef const char* planes = <const char*>self.keyframes.planes + 3 * slot * KEYFRAME_AREA
        return format, planes[:KEYFRAME_AREA if format == GREY else 3 * KEYFRAME_AREA]

    def step(self, frame, int64_t interval, bint defer=False):
        cdef Track before = self.track
        self.claim()
        try:
            borrow_frame(frame, &self.frame)
            with nogil:
                begin_frame(&self.watch)
                self.take_detection()
                self.update(interval)
                self.detection.verdict = NO_DETECTION
                keep_in_frame(&self.track, self.frame.planes[0].width, self.frame.planes[0].height)
                self.finish(&before, interval)
                # Never twice in a row, or a caller who forgets to catch up would stop all learning.
                self.is_behind = defer and not self.is_behind
                if not self.is_behind:
                    self.after_report()
        finally:
            return_frame(&self.frame)
            self.busy = False
        cdef double width = _pixels(self.track.width) * self.width_share
        cdef double height = _pixels(self.track.height) * self.height_share
        return (
            (_pixels(self.reported_x) - width / 2, _pixels(self.reported_y) - height / 2, width, height),
            self.track.lost,
            self.track.confidence / <double>UNIT,
            (_pixels(self.track.velocity_x), _pixels(self.track.velocity_y)),
        )

    def catch_up(self, frame):
        self.claim()
        try:
            borrow_frame(frame, &self.frame)
            with nogil:
                begin_frame(&self.watch)
                self.after_report()
                self.is_behind = False
        finally:
            return_frame(&self.frame)
            self.busy = False

    cdef int claim(self) except -1:
        if self.busy:
            raise RuntimeError("this tracker is in use by another thread; give each thread its own")
        self.busy = True
        return 0

    def time_stages(self):
        memset(&self.watch, 0, sizeof(Stopwatch))
        self.watch.running = True

    def stage_seconds(self):
        return {name: self.watch.nanoseconds[stage] / 1e9 for stage, name in enumerate(self.stage_names)}


cdef inline double _pixels(coord value) noexcept:
    return value / <double>PIXEL


cdef inline coord _coord(double pixels) noexcept:
    return <coord>(pixels * <double>PIXEL)
