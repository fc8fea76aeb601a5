"""Build the source, the tracker and the outputs that the settings ask for, and run the loop."""

import contextlib
import functools
import logging
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from edgetrack import acquire, stopping
from edgetrack.cli.settings import Settings, SettingsError
from edgetrack.commands import Command
from edgetrack.control import ControlError
from edgetrack.follower import Follower
from edgetrack.frames import checked_box
from edgetrack.loop import Loop
from edgetrack.outputs.base import Output, Report
from edgetrack.outputs.status import SystemdStatus, TerminalStatus
from edgetrack.outputs.table import STANDARD_OUTPUT, TableOutput
from edgetrack.outputs.udp import UdpOutput
from edgetrack.saved_target import SavedTargets, Saver
from edgetrack.sources.base import Source
from edgetrack.sources.camera import Camera
from edgetrack.sources.clip import Clip
from edgetrack.sources.demo import Demo
from edgetrack.sources.images import Images
from edgetrack.target import Target, TargetError
from edgetrack.tracker import Tracker

if TYPE_CHECKING:
    from edgetrack.control.desk import Desk

log = logging.getLogger(__name__)


def check(settings: Settings) -> None:
    """Refuse settings that are valid one by one but cannot work together. Nothing is opened."""
    _opening(settings)
    try:
        for box in settings.box if settings.camera is not None else ():
            checked_box(box, settings.size)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    with contextlib.suppress(OSError):
        if settings.replay and settings.output and settings.output.samefile(settings.replay):
            raise SettingsError(f"the output {settings.output} is the clip itself: choose another name")


def run(settings: Settings) -> None:
    check(settings)
    live = settings.camera is not None
    notify_socket = os.environ.get("NOTIFY_SOCKET")
    service = bool(notify_socket)
    new_tracker = functools.partial(Tracker, settings.method, settings.preset, settings.components, settings.seed)
    # Outputs close before the source does, because closing a dead camera can hang.
    deliveries = contextlib.ExitStack()
    with stopping.on_signal(deliveries.close) as stop, contextlib.closing(_source(settings)) as source:
        with deliveries:
            outputs = _outputs(settings, notify_socket, deliveries)
            opening, score = _opening(settings), None
            if isinstance(source, Demo) and not (opening or settings.acquire):
                opening, score = [Command("add", box=source.box, origin="settings")], _DemoScore(source)
                outputs.append(score)
            follower = _follower(settings, new_tracker, opening, outputs, deliveries)
            desk = None
            if settings.web:
                # A clip with nothing to follow waits for its first box.
                pausable, idle = not (live or service), not (opening or settings.acquire)
                desk = _serve(settings.web, settings, pausable, pausable and idle, service, deliveries)
                outputs.append(desk)
            realtime = settings.realtime or bool(desk)
            loop = Loop(source, follower, outputs, stop, live=live, realtime=realtime, service=service, remote=desk)
            began = time.monotonic()
            try:
                loop.run(settings.frames)
            except ValueError as error:  # The tracker refused a box, or a frame of another size.
                raise SettingsError(str(error)) from error
            seconds = time.monotonic() - began
        if loop.frames:
            summary = _summary(loop, seconds, new_tracker()) + (f"\n{score}" if score else "")
            print(summary, file=sys.stderr if settings.output == STANDARD_OUTPUT else sys.stdout, flush=True)
        if live and stop.is_set():
            # libcamera's stop waits for its queued frames while it holds the GIL. The kernel frees the camera at once.
            os._exit(0)


def _opening(settings: Settings) -> list[Command]:
    try:
        targets = [Target.load(path).to_bytes() for path in settings.load]
    except TargetError as error:
        raise SettingsError(str(error)) from None
    except OSError as error:
        raise SettingsError(f"cannot read {error.filename}: {error.strerror}") from None
    added = [Command("add", box=box, origin="settings") for box in settings.box]
    return added + [Command("load", target=target, origin="settings") for target in targets]


def _follower(
    settings: Settings,
    new_tracker: Callable[[], Tracker],
    opening: list[Command],
    outputs: list[Output],
    deliveries: contextlib.ExitStack,
) -> Follower:
    """A camera with a state directory resumes its targets in place of `opening`, and gains an output to save them."""
    saved, last_id = None, 0
    if settings.camera is not None and (folder := _state_directory(settings)):
        saved = SavedTargets(folder, [*settings.box, *map(str, settings.load)], [settings.hflip, settings.vflip])
        if resumed := saved.load():
            opening, last_id = resumed, max(saved.last_id, *(command.id or 0 for command in resumed))
    if settings.acquire == "motion":
        follower = Follower(new_tracker, opening, acquire.Motion(), acquire.LONG_LOSS, last_id)
    else:
        follower = Follower(new_tracker, opening, acquire.Centre() if settings.acquire else None, None, last_id)
    if saved:
        outputs.append(deliveries.enter_context(contextlib.closing(Saver(saved, follower))))
    if not (opening or settings.acquire or settings.web):
        outputs.append(_NoTargetHint())
    return follower


def _serve(
    address: tuple[str, int],
    settings: Settings,
    pausable: bool,
    paused: bool,
    service: bool,
    deliveries: contextlib.ExitStack,
) -> "Desk":
    try:
        from edgetrack.control import access
        from edgetrack.control.desk import Desk
        from edgetrack.control.server import Server
    except ModuleNotFoundError as error:
        raise ControlError(
            f"--web needs {error.name}: run `pip install waitress simplejpeg`, "
            "or on a Pi `sudo apt install python3-waitress python3-simplejpeg`"
        ) from None
    desk = Desk(pausable, paused)
    deliveries.callback(Server(desk, address, _state_directory(settings) or access.user_folder(), service).close)
    deliveries.callback(desk.close)
    if paused:
        log.info("paused at the first frame: draw a box on the page, then press Play")
    return desk


def _source(settings: Settings) -> Source:
    if settings.camera is not None:
        return Camera(
            index=settings.camera,
            size=settings.size,
            rate=settings.rate,
            hflip=settings.hflip,
            vflip=settings.vflip,
            exposure=settings.exposure,
            gain=settings.gain,
            focus=settings.focus,
        )
    if settings.replay:
        return Images(settings.replay) if os.path.isdir(settings.replay) else Clip(settings.replay)
    frames = settings.frames or (sys.maxsize if settings.web else None)
    return Demo(frames=frames) if frames else Demo()


def _state_directory(settings: Settings) -> Path | None:
    folder = settings.state_directory or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(folder) if folder else None


def _outputs(settings: Settings, notify_socket: str | None, deliveries: contextlib.ExitStack) -> list[Output]:
    """In the order of their urgency. Each is closed with `deliveries`."""
    outputs: list[Output] = []

    def add(output: Output) -> None:
        deliveries.callback(output.close)
        outputs.append(output)

    if settings.udp:
        add(UdpOutput(settings.udp, settings.udp_format))
    if settings.output:
        # A service that refused its own table from before the restart would never come up again.
        existing: Literal["append", "refuse"] = "append" if notify_socket else "refuse"
        add(TableOutput(settings.output, "overwrite" if settings.overwrite else existing, settings.camera is not None))
    if notify_socket:
        add(SystemdStatus(notify_socket))
    elif sys.stderr.isatty() and settings.output != STANDARD_OUTPUT:
        add(TerminalStatus())
    return outputs


def _summary(loop: Loop, seconds: float, tracker: Tracker) -> str:
    summary = f"{loop.frames} frames in {seconds:.2f} s, tracking in {loop.tracking_frames}."
    if loop.tracker_seconds:
        each = loop.tracker_seconds / loop.tracker_steps
        summary += (
            f"\nTracker ({tracker.method}, {tracker.components} components): "
            f"{each * 1e6:.0f} us a frame, or {1 / each:.0f} frames/s."
        )
    return summary


class _NoTargetHint:
    """Waits for the first frame, because a source that fails has more to say."""

    def send(self, report: Report) -> None:
        if report.frame == 0 and report.state == "no_target":
            log.warning("there is no target: choose one with --box X,Y,W,H, --acquire or --web")

    def close(self) -> None:
        pass


class _DemoScore:
    """An output that compares each box with the scene's own."""

    def __init__(self, demo: Demo) -> None:
        self._demo = demo
        self._total, self._worst, self._count = 0.0, 0.0, 0

    def send(self, report: Report) -> None:
        if target := report.targets.get(1):
            error = math.dist(*((x + w / 2, y + h / 2) for x, y, w, h in (target.box, self._demo.box)))
            self._total, self._worst, self._count = self._total + error, max(self._worst, error), self._count + 1

    def close(self) -> None:
        pass

    def __str__(self) -> str:
        return f"Centre error: mean {self._total / max(self._count, 1):.2f} pixels, worst {self._worst:.2f}."
