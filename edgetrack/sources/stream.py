"""The newest frame of a USB camera or a network stream, through PyAV."""

__lazy_modules__ = ["urllib.parse"]  # From Python 3.15, this spares most runs its memory.

import contextlib
import re
import sys
import threading
import time
import urllib.parse
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from edgetrack.media.capture import Capture
from edgetrack.media.pyav import as_frame, load_pyav, open_input
from edgetrack.sources.base import LONGEST_WAIT, CameraDownError, FramePendingError, SourceError
from edgetrack.sources.footage import DEFAULT_RATE, check_size
from edgetrack.system.urls import URL, public_name, without_credentials

SCHEMES = ("rtsp", "rtsps", "http", "https", "udp", "tcp")
OPEN_SECONDS = 10.0  # Opening waits for a key frame, and some cameras send few.
SILENT_SECONDS = 3.0
RECONNECT_SECONDS = 0.5
VIDEO_NODES = Path("/sys/class/video4linux")
_DECODER_THREADS = 2  # Each one after the first delays the picture by a frame.
_CLOSE_SECONDS = 0.3
_USB_SIZE = 640, 480
_LOWEST_FILE_RATE = 10  # A camera's single picture is given a duration too, of a frame at a rate above this.
_URL_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # Lost packets would smear the picture.
    "analyzeduration": "500000",  # Microseconds, which would be played late.
    "overrun_nonfatal": "1",
}

_USB = re.compile(r"usb:[0-9]{1,2}|/dev/video[0-9]+|/dev/v4l/.+")


def is_live(address: str) -> bool:
    return bool(URL.match(address) or _USB.fullmatch(address))


def check_address(address: str, size: tuple[int, int] | None, rate: float | None) -> None:
    """Refuse what could never work, without connecting."""
    url = URL.match(address)
    if url and url[1].lower() not in SCHEMES:
        raise SourceError(f"cannot play {public_name(address)}", f"a URL must begin with one of {', '.join(SCHEMES)}")
    if not address.isprintable():
        raise SourceError("the URL or device name holds a character that cannot be printed")
    if url and not _has_host_and_port(address, needs_port=url[1].lower() in ("udp", "tcp")):
        raise SourceError(
            "the URL's host or port is missing or wrong", "it looks like udp://HOST:PORT or rtsp://HOST/PATH"
        )
    if url and (size or rate):
        raise SourceError(f"{public_name(address)} chooses its own size and rate")
    load_pyav(SourceError)


def _has_host_and_port(address: str, needs_port: bool) -> bool:
    """udp://:5600 and udp://@:5600 listen on every address."""
    try:
        parts = urllib.parse.urlsplit(without_credentials(address))
        return bool(parts.port if needs_port else parts.port != 0 and parts.hostname)
    except ValueError:
        return False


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
    """Lends the newest frame, stamped on the monotonic clock when it was decoded.

    A thread reads without pause, because FFmpeg would queue old frames, and reconnects after any fault.
    `size` and `rate` are asked of a USB camera, which gives the nearest that it has.
    """

    def __init__(self, address: str, size: tuple[int, int] | None = None, rate: float | None = None) -> None:
        self._name = public_name(address)
        url = URL.match(address)
        self._scheme = url[1].lower() if url else None
        check_address(address, size, rate)
        self._address = f"{self._scheme}://{url[2]}" if url else address
        self._size = size
        self._av = load_pyav(SourceError)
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
            except (SourceError, self._av.FFmpegError) as error:
                with self._changed:
                    # FFmpeg's own words quote the URL.
                    self._fault = error if isinstance(error, SourceError) else self._silence()
                    self._changed.notify()
                if not isinstance(self._fault, CameraDownError):
                    return
            if self._closed.wait(RECONNECT_SECONDS):
                return

    def _read_one_connection(self) -> None:
        with self._open() as container:
            stream = self._video_stream(container)
            for packet in container.demux(stream):
                if self._closed.is_set():
                    return
                with contextlib.suppress(self._av.InvalidDataError):  # A packet was lost, or this joined late.
                    for frame in packet.decode():
                        self._offer(frame)
                if time.monotonic() > self._due:
                    break
        raise self._silence()

    def _offer(self, frame: Any) -> None:
        check_size(self._name, frame.width, frame.height)
        pixels, now = as_frame(frame), time.monotonic()
        with self._changed:
            self._newest, self._fault, self._due = Capture(pixels, now), None, now + SILENT_SECONDS
            self._changed.notify()

    def _open(self) -> Any:
        attempts = [(self._address, None, _URL_OPTIONS)] if self._scheme else self._usb_attempts()
        for address, kind, options in attempts:
            with contextlib.suppress(self._av.FFmpegError, ValueError):
                timeouts = OPEN_SECONDS, SILENT_SECONDS
                return open_input(self._av, address, format=kind, options=options, timeout=timeouts)
        advice = "the address, the password and the network" if self._scheme else "its cable, and that it is free"
        raise CameraDownError(f"cannot open {self._name}", f"check {advice}")

    def _usb_attempts(self) -> list[tuple[str, str | None, dict[str, str]]]:
        number = self._address.removeprefix("usb:")
        options = {"video_size": "{}x{}".format(*self._size or _USB_SIZE), "framerate": f"{self.rate:g}"}
        if sys.platform == "darwin":
            return [(number, "avfoundation", options)]
        device = usb_device(int(number)) if number.isdecimal() else self._address
        # Uncompressed, USB 2 carries 1280x720 at about 10 frames a second.
        return [(device, "v4l2", options | {"input_format": "mjpeg"}), (device, "v4l2", options)]

    def _video_stream(self, container: Any) -> Any:
        if not container.streams.video or not (stream := container.streams.video[0]).codec_context:
            raise CameraDownError(f"{self._name} sends no video that FFmpeg can decode")
        if self._scheme in ("http", "https") and (container.duration or 0) > self._av.time_base / _LOWEST_FILE_RATE:
            # It would race by with most of its frames dropped, and then start again.
            raise SourceError(f"{self._name} serves a file, not a live stream", "download it and replay that")
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", _DECODER_THREADS
        if 1 <= (rate := stream.average_rate or 0) <= 1000:
            self.rate = float(rate)
        self._due = time.monotonic() + OPEN_SECONDS  # The first key frame may be far off.
        return stream

    def _silence(self) -> CameraDownError:
        return CameraDownError(f"{self._name} sends no frames")
