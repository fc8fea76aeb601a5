"""Build the source, the track manager and the loop that the settings ask for."""

# From Python 3.15, a run that does not use these is spared their memory.
__lazy_modules__ = ["edgetrack.pipeline.target_saver", "edgetrack.pipeline.target_store"]

import functools
import logging
import os
import sys
import threading
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from edgetrack.acquire import Centre, Motion
from edgetrack.commands import Command
from edgetrack.pipeline.loop import Loop
from edgetrack.pipeline.monitors import NoTargetHint
from edgetrack.pipeline.run_outputs import RunOutputs
from edgetrack.pipeline.settings import PICK_KEYS, TRACKER_KEYS, Settings, SettingsError, as_recorded, flag
from edgetrack.pipeline.target_saver import TargetSaver
from edgetrack.pipeline.target_store import Origin, TargetStore
from edgetrack.pipeline.track_manager import TrackManager
from edgetrack.pointing import focal_length
from edgetrack.sources.camera import Camera
from edgetrack.sources.demo import Demo
from edgetrack.sources.stream import Stream
from edgetrack.system.urls import public_name, without_credentials
from edgetrack.tracking.target import Target, TargetError
from edgetrack.tracking.tracker import Tracker

if TYPE_CHECKING:
    from edgetrack.pipeline.replay import Replay

log = logging.getLogger(__name__)


def open_source(settings: Settings) -> "Camera | Stream | Replay | Demo":
    if settings.camera is not None:
        return Camera(settings.camera, **settings.camera_options(), video_size=settings.second_picture_size())
    if settings.replay:
        from edgetrack.pipeline.replay import open_replay

        options = {key: getattr(settings, key) for key in ("start", "end", "rate", "size", "stride")}
        return open_replay(settings.replay, **options)
    frames = settings.frames or (sys.maxsize if settings.web or settings.mavlink else None)
    return Demo(frames=frames) if frames else Demo()


def build_loop(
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
    if settings.mavlink:
        outputs.add_mavlink(settings.mavlink, settings, lambda: source.rate)
    if settings.record:
        outputs.add_recorder(settings.record, settings, live)
    length = clip.frames if clip else None
    outputs.add_status(settings, bool(clip), length and min(length, settings.frames or length))
    initial = initial_commands(settings)
    if isinstance(source, Demo) and not (initial or settings.acquire):
        initial = [Command("add", box=source.box, origin="settings")]
        outputs.add_demo_score(source)
    folder = state_directory(settings)
    store = TargetStore(folder, _origin(settings, initial)) if live and folder else None
    resumed = store.load() if store else []
    manager = TrackManager(
        new_tracker,
        resumed or initial,
        Motion(settings.region) if settings.acquire == "motion" else Centre() if settings.acquire else None,
        region=settings.region,
        command_log=recording,
        last_id=store.last_id if store else 0,
        first_frame=clip.start if clip else 0,
        live=live,
    )
    if store:
        outputs.add(TargetSaver(store, manager))
    if settings.events:
        outputs.add_events(settings.events, settings.events_limit, live)
    if settings.video or settings.stream:
        video_buffer = source.video_buffer if isinstance(source, Camera) else lambda: None
        outputs.add_videos(settings, lambda: source.rate, video_buffer, manager, live)

    bridge, idle = None, not (resumed or initial or settings.acquire or recording)
    if settings.web:
        pausable = not (live or service)  # A clip with nothing to follow waits for its first box.
        bridge = outputs.add_page(settings.web, folder, manager, pausable, pausable and idle)
    elif idle and not settings.mavlink:
        outputs.add(NoTargetHint())
    loop = Loop(
        source,
        manager,
        outputs.in_order,
        stop,
        live=live,
        realtime=settings.realtime or bool(bridge or settings.stream or settings.mavlink),
        service=service,
        commands=outputs.commands,
        pauser=bridge,
        focal=functools.partial(_focal, settings.fov, source if isinstance(source, Camera) else None),
        first_frame=clip.start if clip else 0,
        origin=clip.origin if clip else 0.0,
    )
    return loop, new_tracker()


def _focal(field_of_view: float | None, camera: Camera | None, width: int) -> float | None:
    if field_of_view:
        return focal_length(field_of_view, width)
    return camera.setup.focal if camera and camera.setup else None


def _explain_flags(settings: Settings) -> None:
    """Say which flags a recording overrides, and which override the recording."""
    if ignored := [flag(key) for key in (*PICK_KEYS, "acquire") if key in settings.flags]:
        names = " and ".join(ignored)
        log.warning("a recording brings its own targets: ignoring %s. With --start 1 it plays as plain video", names)
    if changed := [flag(key) for key in TRACKER_KEYS if key in settings.flags]:
        log.info("with %s, the boxes may differ from those that were sent", " and ".join(changed))


def initial_commands(settings: Settings) -> list[Command]:
    """The commands that start the targets of `box`, `point` and `load`."""
    try:
        targets = [Target.load(path).to_bytes() for path in settings.load]
    except TargetError as error:
        raise SettingsError(str(error)) from None
    except OSError as error:
        raise SettingsError(f"cannot read {error.filename}: {error.strerror}") from None
    added = [Command("add", box=box, origin="settings") for box in settings.box]
    added += [Command("add", point=point, origin="settings") for point in settings.point]
    return added + [Command("load", target=target, origin="settings") for target in targets]


def _origin(settings: Settings, initial: list[Command]) -> Origin:
    targets = [Target.from_bytes(command.target) for command in initial if command.target]
    loaded = [zlib.crc32(b"".join(pixels for _, pixels in target.keyframes)) for target in targets]
    choice = [*settings.box, *settings.point, *map(str, settings.load)]
    if settings.camera is not None:
        return Origin([settings.hflip, settings.vflip], settings.camera, choice, loaded)
    address = str(settings.replay)
    return Origin([public_name(address)], zlib.crc32(without_credentials(address).encode()), choice, loaded)


def state_directory(settings: Settings) -> Path | None:
    folder = settings.state_directory or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    return Path(folder) if folder else None
