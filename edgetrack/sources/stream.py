"""The newest frame of a USB camera or a network stream, through OpenCV."""

import contextlib
import re
import sys
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from edgetrack.media.capture import Capture
from edgetrack.media.opencv import load_opencv
from edgetrack.sources.base import LONGEST_WAIT, CameraDownError, FramePendingError, SourceError
from edgetrack.sources.footage import DEFAULT_RATE, check_size
from edgetrack.system.urls import URL, public_name

SCHEMES = ("rtsp", "rtsps", "http", "https")
OPEN_SECONDS = 10.0  # Opening waits for a key frame, and some cameras send few.
SILENT_SECONDS = 3.0
RECONNECT_SECONDS = 0.5
VIDEO_NODES = Path("/sys/class/video4linux")
_DECODER_THREADS = 2  # Each one after the first delays the picture by a frame.
_CLOSE_SECONDS = 0.3

_USB = re.compile(r"usb:[0-9]{1,2}|/dev/video[0-9]+|/dev/v4l/.+")


def is_live(address: str) -> bool:
    return bool(URL.match(address) or _USB.fullmatch(address))


def usb_device(number: int) -> str:
    """The node of the Nth USB camera. A Pi's ribbon camera and codecs have nodes too, and often the lowest."""
    nodes = []
    for node in VIDEO_NODES.glob("video*"):
        with contextlib.suppress(OSError):  # It is being unplugged.
            # A camera's second node gives only metadata.
            if (node / "device/subsystem").resolve().name == "usb" and int((node / "index").read_text()) == 0:
                nodes.append(int(node.name.removeprefix("video")))
    if number >= len(nodes):
        hint = f"they are numbered from 0, and {len(nodes)} are connected" if nodes else "connect one"
        raise CameraDownError(f"there is no USB camera usb:{number}", hint)
    return f"/dev/video{sorted(nodes)[number]}"


class Stream:
    """Lends the newest frame as BGR, stamped on the monotonic clock when it was decoded.

    A thread reads without pause, because OpenCV would queue old frames, and reconnects after any fault.
    `size` and `rate` are asked of a USB camera, which gives the nearest that it has.
    """

    def __init__(self, address: str, size: tuple[int, int] | None = None, rate: float | None = None) -> None:
        self._name = public_name(address)
        url = URL.match(address)
        self._scheme = url[1].lower() if url else None
        if url and self._scheme not in SCHEMES:
            raise SourceError(f"cannot play {self._name}", f"a URL must begin with one of {', '.join(SCHEMES)}")
        if not address.isprintable():  # OpenCV crashes on bytes that are not UTF-8.
            raise SourceError("the URL or device name holds a character that cannot be printed")
        if url and (size or rate):
            raise SourceError(f"{self._name} chooses its own size and rate")
        self._address = f"{self._scheme}://{url[2]}" if url else address
        self._size, self._wanted_rate = size, rate
        self._cv2 = load_opencv(SourceError)
        self._changed = threading.Condition()
        self._newest: Capture | None = None
        self._fault: SourceError | None = None
        self._due = time.monotonic() + OPEN_SECONDS + SILENT_SECONDS
        self._closed = threading.Event()
        self.rate = rate or DEFAULT_RATE
        """What the stream says of itself, once a frame has come."""
        self._reader = threading.Thread(target=self._keep_reading, name="stream", daemon=True)
        self._reader.start()

    def borrow(self) -> AbstractContextManager[Capture | None]:
        """Waits for at most `LONGEST_WAIT` seconds, and lends no frame twice."""
        if self._closed.is_set():
            return nullcontext()
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._fault, LONGEST_WAIT)
            capture, self._newest = self._newest, None
            if capture:
                return nullcontext(capture)
            if self._fault:
                raise type(self._fault)(*self._fault.args)  # A new one: each raise would lengthen the old traceback.
            if time.monotonic() < self._due:
                raise FramePendingError(f"waiting for a frame from {self._name}")
        raise self._silence()

    def close(self) -> None:
        self._closed.set()
        self._reader.join(_CLOSE_SECONDS)  # If it is stuck in a read, it cleans up when that times out.

    def _keep_reading(self) -> None:
        while True:
            try:
                self._read_one_connection()
            except (SourceError, self._cv2.error) as error:
                with self._changed:
                    # OpenCV's own words could quote the URL.
                    self._fault = error if isinstance(error, SourceError) else self._silence()
                    self._changed.notify()
                if not isinstance(self._fault, CameraDownError):
                    return
            if self._closed.wait(RECONNECT_SECONDS):
                return

    def _read_one_connection(self) -> None:
        video = self._open_url() if self._scheme else self._open_usb()
        try:
            self._check(video)
            while not self._closed.is_set():
                decoded, frame = video.read()
                if not decoded:
                    raise self._silence()
                check_size(self._name, frame.shape[1], frame.shape[0])
                now = time.monotonic()
                with self._changed:
                    self._newest, self._fault, self._due = Capture(frame, now), None, now + SILENT_SECONDS
                    self._changed.notify()
        finally:
            video.release()

    def _open_url(self) -> Any:
        cv2 = self._cv2
        options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(OPEN_SECONDS * 1000)]
        options += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(SILENT_SECONDS * 1000)]
        if hasattr(cv2, "CAP_PROP_N_THREADS"):  # Not in Debian 12's OpenCV 4.6.
            options += [cv2.CAP_PROP_N_THREADS, _DECODER_THREADS]
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, options)

    def _open_usb(self) -> Any:
        cv2 = self._cv2
        number = self._address.removeprefix("usb:")
        if sys.platform == "linux":
            video = cv2.VideoCapture(usb_device(int(number)) if number.isdecimal() else self._address, cv2.CAP_V4L2)
        else:
            video = cv2.VideoCapture(int(number) if number.isdecimal() else self._address)
        # Uncompressed, USB 2 carries 1280x720 at about 10 frames a second. A camera without MJPG keeps its format.
        video.set(cv2.CAP_PROP_FOURCC, int.from_bytes(b"MJPG", "little"))
        if self._size:
            video.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if self._wanted_rate:
            video.set(cv2.CAP_PROP_FPS, self._wanted_rate)
        return video

    def _check(self, video: Any) -> None:
        if not video.isOpened():
            advice = "the address, the password and the network" if self._scheme else "its cable, and that it is free"
            raise CameraDownError(f"cannot open {self._name}", f"check {advice}")
        if self._scheme in ("http", "https") and 1 < video.get(self._cv2.CAP_PROP_FRAME_COUNT) < 2**30:
            # It would race by with most of its frames dropped, and then start again.
            raise SourceError(f"{self._name} serves a file, not a live stream", "download it and replay that")
        if 1 <= (rate := video.get(self._cv2.CAP_PROP_FPS)) <= 1000:
            self.rate = rate

    def _silence(self) -> CameraDownError:
        return CameraDownError(f"{self._name} sends no frames")
