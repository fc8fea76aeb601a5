"""The video for players that know only an address: an <img> tag, VLC, ffmpeg, Home Assistant."""

import time
from collections.abc import Callable, Iterator

from edgetrack.control.bridge import ControlBridge
from edgetrack.control.command_queue import UnavailableError
from edgetrack.control.pictures import blank_view

CONTENT_TYPE = "multipart/x-mixed-replace; boundary=frame"
_BLANK_SECONDS = 1.0


class MjpegStream:
    """A WSGI body. Each part is the next frame, so a slow viewer gets fewer and never holds up the loop."""

    def __init__(self, bridge: ControlBridge, with_boxes: bool, on_close: Callable[[], None]) -> None:
        self._bridge, self._with_boxes = bridge, with_boxes
        self.close = on_close

    def __iter__(self) -> Iterator[bytes]:
        # A boundary follows each picture at once, because a browser shows nothing until it has seen that.
        yield b"--frame\r\n"
        while not self._bridge.is_closed:
            try:
                jpeg = self._bridge.picture().view(self._with_boxes)
            except UnavailableError:  # The last picture would look live.
                time.sleep(_BLANK_SECONDS)
                jpeg = blank_view(self._bridge.frame_size)
            yield b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n--frame\r\n" % (len(jpeg), jpeg)
