"""Encode a Pi camera's own buffers with picamera2's hardware encoder.

We feed the encoder, and not `Picamera2.start_encoder`. That would draw and encode before the tracker got the frame,
and would let a stalled encoder take every buffer from the camera.
"""

import contextlib
import errno
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import av

from edgetrack.media.annotation import Annotation, draw
from edgetrack.media.video_buffer import STREAM, VideoBuffer
from edgetrack.outputs.encoder import FAULTS, KEY_FRAME_SECONDS, Format, live_bit_rate

_MOST_HELD = 2  # Frames inside the encoder. With fewer it would idle between them.
_STALLED_SECONDS = 2.0
_MICROSECOND = Fraction(1, 10**6)
_PICAMERA2_FAULTS = (RuntimeError, AttributeError)  # The second is from one that is closed, or never started.


class HeldPicture:
    """A camera's buffer, kept from the camera until `close`."""

    def __init__(self, buffer: VideoBuffer, time: float, annotations: Iterable[Annotation]) -> None:
        self.buffer, self.size, self.time, self.annotations = buffer, buffer.size, time, list(annotations)
        buffer.request.acquire()

    def close(self) -> None:
        with contextlib.suppress(OSError, *_PICAMERA2_FAULTS):  # The loop finds a camera's faults for itself.
            self.buffer.request.release()


class HardwareEncoder:
    """Its calls raise one of FAULTS."""

    def __init__(self, address: str, form: Format, first: HeldPicture, rate: float) -> None:
        from picamera2.encoders.h264_encoder import H264Encoder

        width, height = first.size
        self._last_taken = first.time
        self._fault: Exception | None = None
        self._container = av.open(address, "w", form.container, container_options=form.options)
        self._stream: Any = self._container.add_stream(form.codec, width=width, height=height)
        self._encoder = encoder = H264Encoder(
            live_bit_rate(width * height * rate),
            repeat=True,  # The parameters go with each key frame, for a receiver that joins late.
            iperiod=max(round(rate * KEY_FRAME_SECONDS), 1),
            framerate=rate,
            enable_sps_framerate=True,  # Or the bit rate is shared out as if for 30 frames a second.
        )
        encoder.width, encoder.height, encoder.stride, encoder.format = width, height, first.buffer.stride, "YUV420"
        encoder.output = _output_to(self._send)
        try:
            with _as_os_error():
                encoder.start()
        except OSError:
            self.close()
            raise

    def encode(self, picture: HeldPicture) -> None:
        if self._fault:
            raise self._fault
        if self._encoder.buf_frame.qsize() >= _MOST_HELD:
            if picture.time - self._last_taken > _STALLED_SECONDS:
                raise OSError(errno.ETIMEDOUT, "the hardware encoder takes no frames")
            return
        self._last_taken = picture.time
        with _as_os_error():
            if picture.annotations:
                with picture.buffer.mapped(write=True) as frame:
                    draw(frame, picture.annotations)
            self._encoder.encode(STREAM, picture.buffer.request)

    def close(self) -> None:
        with self._container, contextlib.suppress(OSError, *_PICAMERA2_FAULTS):
            self._encoder.stop()

    def _send(self, data: bytes, is_key_frame: bool, microseconds: int) -> None:
        """This runs in the encoder's thread, which would end on an error and keep its frames."""
        packet = av.Packet(data)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, _MICROSECOND, is_key_frame
        packet.pts = packet.dts = microseconds
        try:
            self._container.mux(packet)
        except FAULTS as error:
            self._fault = error


def _output_to(send: Callable[[bytes, bool, int], None]) -> Any:
    from picamera2.outputs import Output

    output = Output()
    output.outputframe = lambda data, is_key_frame, microseconds, *_: send(data, is_key_frame, microseconds)
    return output


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except _PICAMERA2_FAULTS as error:
        raise OSError(errno.EIO, f"the hardware encoder failed ({error})") from error
