"""Build the outputs that the settings ask for."""

# From Python 3.15, a run that does not use these is spared their memory.
__lazy_modules__ = ["edgetrack.outputs.csv_file", "edgetrack.outputs.status", "edgetrack.outputs.udp"]

import contextlib
import importlib.util
import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from edgetrack.control import ControlError
from edgetrack.media.pillow import load_pillow
from edgetrack.media.pyav import load_pyav
from edgetrack.media.video_buffer import VideoBuffer
from edgetrack.outputs.base import Output, OutputError
from edgetrack.outputs.csv_file import CsvOutput
from edgetrack.outputs.status import SystemdStatus, TerminalStatus
from edgetrack.outputs.table_file import STANDARD_OUTPUT, Existing
from edgetrack.outputs.udp import UdpOutput
from edgetrack.pipeline.monitors import DemoScore
from edgetrack.pipeline.settings import TRACKER_KEYS, Settings
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.sources.demo import Demo
from edgetrack.tracking.frames import Box

if TYPE_CHECKING:
    from edgetrack.control.bridge import ControlBridge
    from edgetrack.control.command_queue import CommandQueue
    from edgetrack.outputs.event_folder import EventFolder
    from edgetrack.recording.writer import Recorder

log = logging.getLogger(__name__)

SERVICE_TABLE_BYTES = 500 * 10**6
_STREAM_BACKLOG, _LIVE_FILE_BACKLOG = 2, 15  # Frames. The second rides out half a second of a slow sync.
_Output = TypeVar("_Output", bound=Output)


class RunOutputs(contextlib.ExitStack):
    """The outputs of one run. They get each report in the order added, so add the most urgent first."""

    def __init__(self, notify_socket: str | None) -> None:
        super().__init__()
        self._notify_socket = notify_socket
        self.in_order: list[Output] = []
        self._results = self.enter_context(contextlib.ExitStack())
        self.commands: CommandQueue | None = None
        self.bridge: ControlBridge | None = None
        self.recorder: Recorder | None = None
        self.demo_score: DemoScore | None = None
        self._events: EventFolder | None = None

    def add(self, output: _Output) -> _Output:
        self._results.callback(output.close)
        self.in_order.append(output)
        return output

    def finish_results(self) -> None:
        """Close all but the page."""
        self._results.close()

    def add_results(self, settings: Settings, live: bool) -> None:
        if settings.udp:
            self.add(UdpOutput(settings.udp, settings.udp_format))
        if settings.output:
            service = bool(self._notify_socket)
            # A service that refused its own table from before the restart would never come up again.
            existing: Existing = "overwrite" if settings.overwrite else "append" if service else "refuse"
            limit = settings.output_limit or (SERVICE_TABLE_BYTES if service else None)
            self.add(CsvOutput(settings.output, existing, live, service, None if limit == "none" else limit))

    def add_recorder(self, path: Path, settings: Settings, live: bool) -> None:
        from edgetrack.recording.writer import Recorder

        kept = {key: getattr(settings, key) for key in TRACKER_KEYS}
        kept |= settings.camera_options() if settings.camera is not None else {}
        with self._optional_in_a_service():
            limit, overwrite = settings.record_limit, settings.overwrite
            self.recorder = self.add(Recorder(path, kept, max_bytes=limit, overwrite=overwrite, live=live))

    def add_videos(
        self,
        settings: Settings,
        rate: Callable[[], float],
        video_buffer: Callable[[], VideoBuffer | None],
        manager: TrackManager,
        live: bool,
    ) -> None:
        load_pyav(OutputError)
        load_pillow(OutputError)
        from edgetrack.outputs.encoding_thread import EncodingThread
        from edgetrack.outputs.video_file import VideoFile
        from edgetrack.outputs.video_pictures import VideoPictures
        from edgetrack.outputs.video_stream import VideoStream

        def components(number: int) -> list[Box]:
            return manager.tracker(number).blocks if settings.show_components else []

        pictures = VideoPictures(components if settings.draw_boxes else None, video_buffer, settings.trail)
        # The file comes first, as the stream's boxes may be drawn on the camera's own buffer.
        if settings.video:
            live = live or bool(self._notify_socket)
            with self._optional_in_a_service():
                file = VideoFile(settings.video, rate, settings.overwrite, live)
                self.add(EncodingThread(file, pictures.copied, live, _LIVE_FILE_BACKLOG if live else _STREAM_BACKLOG))
        if settings.stream:
            take = pictures.held if settings.streams_in_hardware() else pictures.copied
            self.add(EncodingThread(VideoStream(*settings.stream, rate), take, live=True, backlog=_STREAM_BACKLOG))

    def add_events(self, folder: Path, limit: int, live: bool) -> None:
        load_pillow(OutputError)
        from edgetrack.outputs.event_folder import EventFolder
        from edgetrack.outputs.events import EventOutput

        with self._optional_in_a_service():
            self._events = EventFolder(folder, limit, live or bool(self._notify_socket))
            self.add(EventOutput(self._events))

    def add_status(self, settings: Settings, is_clip: bool, frames: int | None) -> None:
        if self._notify_socket:
            self.add(SystemdStatus(self._notify_socket))
        elif sys.stderr.isatty() and settings.output != STANDARD_OUTPUT:
            self.add(_progress_bar(frames) if is_clip else TerminalStatus())

    def add_demo_score(self, demo: Demo) -> None:
        self.demo_score = self.add(DemoScore(demo))

    def add_page(
        self, address: tuple[str, int], folder: Path | None, manager: TrackManager, pausable: bool, paused: bool
    ) -> "ControlBridge":
        try:
            from edgetrack.control import access
            from edgetrack.control.bridge import ControlBridge
            from edgetrack.control.server import Server
        except ModuleNotFoundError as error:
            raise ControlError(
                f"--web needs {error.name}",
                f"run `{sys.executable} -m pip install waitress simplejpeg`, "
                "or on a Pi `sudo apt install python3-waitress python3-simplejpeg`",
            ) from None
        bridge = ControlBridge(self._command_queue(), manager.life_cycle, pausable, paused, self._events)
        self.callback(Server(bridge, address, folder or access.user_folder(), bool(self._notify_socket)).close)
        if paused:
            log.info("paused at the first frame: draw a box on the page, then press Play")
        self.callback(bridge.close)
        self.in_order.append(bridge)
        self.bridge = bridge
        return bridge

    def add_mavlink(self, address: str, settings: Settings, rate: Callable[[], float]) -> None:
        from edgetrack.control.mavlink.descriptions import Video
        from edgetrack.control.mavlink.node import MavlinkNode

        def video() -> Video | None:
            return settings.stream and Video(settings.stream[0], settings.stream[2], settings.video_size, rate())

        commands, service = self._command_queue(), bool(self._notify_socket)
        self.add(MavlinkNode(address, settings.mavlink_system, commands, video, settings.gimbal, keep_trying=service))

    def _command_queue(self) -> "CommandQueue":
        from edgetrack.control.command_queue import CommandQueue

        self.commands = self.commands or CommandQueue()
        return self.commands

    @contextlib.contextmanager
    def _optional_in_a_service(self) -> Iterator[None]:
        """The file from before a restart must neither be lost nor keep the service from coming up."""
        try:
            yield
        except OutputError as error:
            if not self._notify_socket:
                raise
            log.warning("%s; tracking goes on without it", str(error))


def check_mavlink(address: str) -> None:
    if not all(map(importlib.util.find_spec, ["pymavlink", *["serial"] * address.startswith("/")])):
        hint = f"run `{sys.executable} -m pip install pymavlink pyserial`, or on a Pi, the installer with --mavlink"
        raise ControlError("--mavlink needs pymavlink, and pyserial for a serial port", hint)


def _progress_bar(frames: int | None) -> Output:
    from edgetrack.outputs.progress import ProgressBar

    return ProgressBar(frames)
