"""Stand-ins for the parts of a Pi that picamera2 needs and libcamera's virtual camera lacks."""

import os
import sys
from types import SimpleNamespace


class _AnyFormat:
    def __getattr__(self, name):
        return name


def adapt_picamera2():
    sys.modules["pykms"] = SimpleNamespace(PixelFormat=_AnyFormat())  # picamera2 imports it even with no display.
    import libcamera
    import picamera2
    from picamera2.allocators import dmaallocator
    from picamera2.dma_heap import UniqueFD

    class MemoryHeap:
        """Holds a descriptor as the DMA heap does, so that a leak of it shows."""

        def __init__(self):
            self._descriptor = os.memfd_create("heap")

        def alloc(self, name, size):
            descriptor = os.memfd_create(name)
            os.ftruncate(descriptor, size)
            return UniqueFD(descriptor)

        def close(self):
            os.close(self._descriptor)

    def three_planes(planes):
        """picamera2 makes a buffer of one plane, which aborts the virtual camera."""
        [y], u, v = planes, libcamera.FrameBuffer.Plane(), libcamera.FrameBuffer.Plane()
        sixth = y.length // 6
        y.length = 4 * sixth
        u.fd, u.offset, u.length = y.fd, 4 * sixth, sixth
        v.fd, v.offset, v.length = y.fd, 5 * sixth, sixth
        return libcamera.FrameBuffer([y, u, v])

    three_planes.Plane = libcamera.FrameBuffer.Plane
    dmaallocator.libcamera = SimpleNamespace(FrameBuffer=three_planes)
    dmaallocator.DmaHeap = MemoryHeap
    dmaallocator.fcntl = SimpleNamespace(ioctl=lambda *_: 0)  # Ordinary memory needs no cache sync.
    # The virtual camera has no raw stream to ask about.
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "SRGGB10", "size": (640, 480)}]
    return picamera2


def cut_cable(*_):
    """No request completes until the camera is stopped, and nothing is raised."""
    from libcamera import Camera

    queue_request, stop = Camera.queue_request, Camera.stop
    # The virtual camera still reads a request just after completing it, so none may be freed.
    held_requests = []

    def stop_and_restore(camera):
        stop(camera)
        Camera.queue_request, Camera.stop = queue_request, stop

    Camera.queue_request, Camera.stop = lambda _, request: held_requests.append(request), stop_and_restore
