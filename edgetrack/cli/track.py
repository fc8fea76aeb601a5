"""Build the source, the tracker and the outputs that the settings ask for, and run the loop."""

import contextlib
import functools
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from edgetrack import acquire
from edgetrack.cli.deliveries import RunOutputs, check_paths
from edgetrack.cli.settings import TRACKER_KEYS, Settings, SettingsError, as_recorded, flag
from edgetrack.commands import Command
from edgetrack.outputs.base import Report
from edgetrack.outputs.csv_file import STANDARD_OUTPUT
from edgetrack.pipeline.loop import Loop
from edgetrack.pipeline.target_store import TargetSaver, TargetStore
from edgetrack.pipeline.track_manager import CommandLog, TrackManager
from edgetrack.sources.camera import Camera
from edgetrack.sources.demo import Demo
from edgetrack.sources.stream import Stream, public_name
from edgetrack.system import signals
from edgetrack.tracking.frames import checked_box
from edgetrack.tracking.target import Target, TargetError
from edgetrack.tracking.tracker import Tracker

if TYPE_CHECKING:
    from edgetrack.sources.replay import Replay

log = logging.getLogger(__name__)


def check(settings: Settings) -> None:
    """Refuse settings that are valid one by one but cannot work together. Nothing is opened."""
    _initial_commands(settings)
    try:
        for box in settings.box if settings.camera is not None else ():
            checked_box(box, settings.camera_options()["size"])
    except ValueError as error:
        raise SettingsError(str(error)) from None
    check_paths(settings)


def run(settings: Settings) -> None:
    check(settings)
    notify_socket = os.environ.get("NOTIFY_SOCKET")
    # Outputs close before the source does, because closing a dead camera can hang.
    outputs = RunOutputs(notify_socket)
    with signals.on_signal(outputs.close) as stop, contextlib.closing(_source(settings)) as source:
        with outputs:
            loop, tracker = _assemble(settings, source, outputs, stop, bool(notify_socket))
            began = time.monotonic()
            try:
                loop.run(settings.frames)
            except ValueError as error:  # The tracker refused a box, or a frame of another size.
                raise SettingsError(str(error)) from error
            seconds = time.monotonic() - began
        if loop.frames:
            lines = [_summary(loop, seconds, tracker)]
            lines += [str(output) for output in outputs.outputs if isinstance(output, _DemoScore)]
            if recorder := outputs.recorder:
                cause = f"; it ended early: {recorder.ended}" if recorder.ended else ""
                lines.append(f"Recorded {recorder.frames} frames in {settings.record}{cause}.")
            print("\n".join(lines), file=sys.stderr if settings.output == STANDARD_OUTPUT else sys.stdout, flush=True)
        if isinstance(source, Camera | Stream) and stop.is_set():
            # libcamera's stop waits for its queued frames while it holds the GIL. The kernel frees the camera at once.
            os._exit(0)


def _source(settings: Settings) -> "Camera | Stream | Replay | Demo":
    if settings.camera is not None:
        return Camera(settings.camera, **settings.camera_options())
    if settings.replay:
        from edgetrack.sources.replay import open_replay

        options = {key: getattr(settings, key) for key in ("start", "end", "rate", "size", "stride")}
        return open_replay(settings.replay, **options)
    frames = settings.frames or (sys.maxsize if settings.web else None)
    return Demo(frames=frames) if frames else Demo()


def _assemble(
    settings: Settings,
    source: "Camera | Stream | Replay | Demo",
    outputs: RunOutputs,
    stop: threading.Event,
    service: bool,
) -> tuple[Loop, Tracker]:
    """Return the loop, and a tracker like those that it will use."""
    live = isinstance(source, Camera | Stream)
    clip = None if isinstance(source, Camera | Stream | Demo) else source
    if recording := clip.recording if clip else None:
        _explain_flags(settings)
        settings = as_recorded(settings, recording.settings)
    new_tracker = functools.partial(Tracker, settings.method, settings.preset, settings.components, settings.seed)

    outputs.add_results(settings, live)
    if settings.record:
        outputs.add_recorder(settings.record, settings, live)
    length = clip.frames if clip else None
    outputs.add_status(settings, bool(clip), length and min(length, settings.frames or length))
    initial = _initial_commands(settings)
    if isinstance(source, Demo) and not (initial or settings.acquire):
        initial = [Command("add", box=source.box, origin="settings")]
        outputs.add(_DemoScore(source))
    store = _target_store(settings) if live else None
    resumed = store.load() if store else []
    last_id = max(store.last_id, *(command.id or 0 for command in resumed)) if store and resumed else 0
    manager = _manager(settings, new_tracker, resumed or initial, last_id, recording)
    if store:
        outputs.add(TargetSaver(store, manager))
    if settings.video and not isinstance(source, Camera):
        outputs.add_video(settings.video, settings, lambda: source.rate, manager)

    bridge, idle = None, not (resumed or initial or settings.acquire or recording)
    if settings.web:
        pausable = not (live or service)  # A clip with nothing to follow waits for its first box.
        bridge = outputs.add_page(settings.web, _state_directory(settings), pausable, pausable and idle)
    elif idle:
        outputs.add(_NoTargetHint())
    loop = Loop(
        source,
        manager,
        outputs.outputs,
        stop,
        live=live,
        realtime=settings.realtime or bool(bridge),
        service=service,
        remote=bridge,
        first_frame=clip.start if clip else 0,
        origin=clip.origin if clip else 0.0,
    )
    return loop, new_tracker()


def _explain_flags(settings: Settings) -> None:
    """Say what becomes of the flags that a recording has its own answer to."""
    if ignored := [flag(key) for key in ("box", "load", "acquire") if key in settings.flags]:
        names = " and ".join(ignored)
        log.warning("a recording brings its own targets: ignoring %s. With --start 1 it plays as plain video", names)
    if changed := [flag(key) for key in TRACKER_KEYS if key in settings.flags]:
        log.info("with %s, the boxes may differ from those that were sent", " and ".join(changed))


def _initial_commands(settings: Settings) -> list[Command]:
    try:
        targets = [Target.load(path).to_bytes() for path in settings.load]
    except TargetError as error:
        raise SettingsError(str(error)) from None
    except OSError as error:
        raise SettingsError(f"cannot read {error.filename}: {error.strerror}") from None
    added = [Command("add", box=box, origin="settings") for box in settings.box]
    return added + [Command("load", target=target, origin="settings") for target in targets]


def _manager(
    settings: Settings,
    new_tracker: Callable[[], Tracker],
    initial: list[Command],
    last_id: int,
    command_log: CommandLog | None,
) -> TrackManager:
    if settings.acquire == "motion":
        return TrackManager(new_tracker, initial, acquire.Motion(), acquire.LONG_LOSS, last_id)
    return TrackManager(
        new_tracker, initial, acquire.Centre() if settings.acquire else None, None, last_id, command_log
    )


def _target_store(settings: Settings) -> TargetStore | None:
    folder = _state_directory(settings)
    view: list[object] = [public_name(str(settings.replay))] if settings.replay else [settings.hflip, settings.vflip]
    return TargetStore(folder, [*settings.box, *map(str, settings.load)], view) if folder else None


def _state_directory(settings: Settings) -> Path | None:
    folder = settings.state_directory or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(folder) if folder else None


def _summary(loop: Loop, seconds: float, tracker: Tracker) -> str:
    summary = f"{loop.frames} frame{'s' * (loop.frames != 1)} in {seconds:.2f} s, tracking in {loop.tracking_frames}."
    if loop.tracker_seconds:
        each = loop.tracker_seconds / loop.tracker_steps
        summary += (
            f"\nTracker ({tracker.method}, {tracker.components} components): "
            f"{each * 1e6:.0f} us a frame, or {1 / each:.0f} frames/s."
        )
    return summary


class _NoTargetHint:
    """Waits for the first frame, because a source that fails has more to say."""

    _said = False

    def send(self, report: Report) -> None:
        if report.state == "no_target" and not self._said:
            self._said = True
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
