"""Decode all the frames of a file or a pipe in order, and notice damage and a cut."""

import heapq
import logging
from collections.abc import Iterator
from typing import Any

from edgetrack.media.pyav import load_pyav
from edgetrack.sources.base import SourceError

log = logging.getLogger(__name__)

_JPEG_END = b"\xff\xd9"
_SLACK_SECONDS = 0.05


class Decoding:
    """Yields each frame with its timestamp, which may be None.

    A frame that will not decode is stood in for by the one before it, so that the later ones keep their numbers.
    A cut does not show in raw H.264, or in an mkv or webm whose length was never filled in.
    """

    def __init__(self, name: str, container: Any, stream: Any) -> None:
        self._name, self._container, self._stream = name, container, stream
        self._av = load_pyav(SourceError)
        self._awaited: list[int] = []  # A heap of the timestamps that were sent to the decoder.
        self._failures = self._frames = self._packets = 0
        self._last_packet: Any = None
        self._end_seconds = 0.0  # Of any stream, since sound may outlast the picture.
        self._ended_early = False

    def __iter__(self) -> Iterator[tuple[Any, int | None]]:
        previous = None
        for frame in self._decoded():
            self._failures *= previous is not None  # A stream may begin before its first key frame.
            for stamp in self._missed_before(frame.pts):
                log.warning("%s is damaged: frame %d is a copy of the one before", self._name, self._frames)
                self._frames += 1
                yield previous, stamp
            while self._awaited and frame.pts is not None and self._awaited[0] <= frame.pts:
                heapq.heappop(self._awaited)
            self._frames, previous = self._frames + 1, frame
            yield frame, frame.pts
        if self._frames and (self._failures or self._is_cut_short()):
            log.warning("%s ends after %d frames: it is cut short or damaged", self._name, self._frames)

    def _decoded(self) -> Iterator[Any]:
        for packet in self._video_packets():
            if packet is not None and packet.pts is not None:
                heapq.heappush(self._awaited, packet.pts)
            try:
                yield from self._stream.codec_context.decode(packet)
            except self._av.FFmpegError:
                self._failures += 1

    def _video_packets(self) -> Iterator[Any]:
        """And then None, which empties the decoder."""
        try:
            for packet in self._container.demux():
                if packet.pts is not None:
                    self._end_seconds = max(self._end_seconds, (packet.pts + (packet.duration or 0)) * packet.time_base)
                if packet.stream.index == self._stream.index and packet.size:
                    self._packets, self._last_packet = self._packets + 1, packet
                    yield packet
        except self._av.FFmpegError:
            self._ended_early = True
        yield None

    def _missed_before(self, stamp: int | None) -> Iterator[int | None]:
        """Some codecs have packets that give no frame, so a gap counts only where decoding failed."""
        while self._failures and (stamp is None or (self._awaited and self._awaited[0] < stamp)):
            self._failures -= 1
            yield None if stamp is None else heapq.heappop(self._awaited)

    def _is_cut_short(self) -> bool:
        container, last = self._container, self._last_packet
        if self._ended_early or last.is_corrupt:
            return True
        match container.format.name:
            case "yuv4mpegpipe":
                return bool(last.pos + last.size < (container.size or 0))
            case "mjpeg" | "jpeg_pipe":
                return _JPEG_END not in bytes(last)[-64:]
            case "matroska,webm":
                return bool(self._end_seconds < (container.duration or 0) / self._av.time_base - _SLACK_SECONDS)
            case "avi":  # Its count includes the empty frames that pad a variable rate.
                return bool((last.dts or 0) + (last.duration or 1) < self._stream.frames)
        return bool(self._packets < self._stream.frames and self._end_seconds < _seconds(self._stream) - _SLACK_SECONDS)


def _seconds(stream: Any) -> float:
    return float((stream.duration or 0) * stream.time_base)
