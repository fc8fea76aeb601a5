"""A stand-in for picamera2's V4L2 H264Encoder, on the fake camera. libx264 does the hardware's work.

As the real one does, it keeps each request until its own thread has encoded it, and calls its output there.
"""

import queue
import sys
import threading
import time
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np

from edgetrack.media import video_buffer


class Output:
    def outputframe(self, frame, keyframe=True, timestamp=None, packet=None, audio=False):
        raise AssertionError("the encoded frame went nowhere")


class H264Encoder:
    is_working = threading.Event()

    def __init__(self, bitrate=None, repeat=True, iperiod=None, framerate=None, enable_sps_framerate=False):
        assert isinstance(bitrate, int)
        assert isinstance(iperiod, int)
        assert repeat
        self._bitrate, self._iperiod = bitrate, iperiod

    def start(self):
        assert isinstance(self.output, Output)
        assert self.format == "YUV420"
        self._codec = codec = av.CodecContext.create("libx264", "w")
        codec.width, codec.height, codec.pix_fmt, codec.time_base = self.width, self.height, "yuvj420p", Fraction(1, 30)
        codec.bit_rate, codec.gop_size = self._bitrate, self._iperiod
        codec.options = {"preset": "ultrafast", "tune": "zerolatency"}
        self.buf_frame, self._running, self._first_stamp = queue.Queue(), True, None
        self._thread = threading.Thread(target=self._poll, daemon=True)
        self._thread.start()

    def encode(self, stream, request):
        assert stream == "main"
        assert request.camera.config[stream]["stride"] == self.stride
        request.acquire()
        self.buf_frame.put(request)

    def stop(self):
        self._running = False
        self._thread.join()
        while self.buf_frame.qsize():
            self.buf_frame.get().release()

    def _poll(self):
        while self._running:
            if not (self.is_working.is_set() and self.buf_frame.qsize()):
                time.sleep(0.002)
                continue
            request = self.buf_frame.queue[0]
            try:
                with video_buffer.VideoBuffer(request, (self.width, self.height), self.stride).mapped(False) as planes:
                    pixels = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, self.width)
                self.buf_frame.get().release()
            except RuntimeError:  # The real thread ends too when the camera has gone.
                return
            self._first_stamp = self._first_stamp or request.stamp
            for packet in self._codec.encode(av.VideoFrame.from_ndarray(pixels, "yuvj420p")):
                stamp = int((request.stamp - self._first_stamp) * 1e6)
                self.output.outputframe(bytes(packet), packet.is_keyframe, stamp, None, False)


def install(folder):
    """For a process of its own, after `fake_picamera2.install`."""
    sys.modules["picamera2.encoders.h264_encoder"] = SimpleNamespace(H264Encoder=H264Encoder)
    sys.modules["picamera2.outputs"] = SimpleNamespace(Output=Output)
    video_buffer._ENCODER_NAME = Path(folder) / "name"
    video_buffer._ENCODER_NAME.write_text("bcm2835-codec-encode\n")
    H264Encoder.is_working.set()
