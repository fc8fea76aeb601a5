"""H.264 over the network: in MPEG-TS over UDP, or in RTP as ground stations expect."""

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from edgetrack.outputs.encoder import FAULTS, Encoder, Format, Picture
from edgetrack.outputs.hardware_encoder import HardwareEncoder, HeldPicture
from edgetrack.outputs.udp import look_up

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
_PACKET_BYTES = 7 * 188  # Whole MPEG-TS packets, within any network's limit.
_FORMATS = {
    "udp": Format("mpegts", {"flush_packets": "1", "max_delay": "0"}),
    "rtp": Format("rtp", {"payload_type": "96", "rtpflags": "skip_rtcp"}),
}


class VideoStream:
    """It starts anew after any fault of the network, and when the frames change size."""

    def __init__(self, scheme: str, host: str, port: int, rate: Callable[[], float]) -> None:
        self._form, self._host, self._port, self._rate = _FORMATS[scheme], host, port, rate
        self._encoder: Any = None  # Of the kind that takes the pictures.
        self._encoded: tuple[type, tuple[int, int]] | None = None
        self._next_try, self._failing = 0.0, False

    def write(self, picture: Picture | HeldPicture) -> None:
        if time.monotonic() < self._next_try:
            return
        if self._encoded != (type(picture), picture.size):
            self.close()
            self._encoded = type(picture), picture.size
        try:
            self._encoder = self._encoder or self._new_encoder(picture)
            self._encoder.encode(picture)
        except FAULTS as error:
            if not self._failing:
                log.warning("cannot stream to %s port %d: %s; trying again", self._host, self._port, error.strerror)
            self._next_try, self._failing = time.monotonic() + RETRY_SECONDS, True
            self.close()
        else:
            if self._failing:
                log.info("streaming to %s port %d again", self._host, self._port)
            self._failing = False

    def close(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder:
            with contextlib.suppress(*FAULTS):
                encoder.close()

    def _new_encoder(self, first: Picture | HeldPicture) -> Encoder | HardwareEncoder:
        if isinstance(first, HeldPicture):
            return HardwareEncoder(self._address(), self._form, first, self._rate())
        return Encoder(self._address(), self._form, first, self._rate(), live=True)

    def _address(self) -> str:
        """A name resolves as it does for the boxes."""
        host = look_up(self._host, self._port)[1][0]
        return f"udp://{f'[{host}]' if ':' in host else host}:{self._port}?pkt_size={_PACKET_BYTES}&broadcast=1"
