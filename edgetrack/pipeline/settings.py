"""The one definition of every setting. The flags, their help and the settings file's keys all come from it."""

# ruff: noqa: RUF009 (_setting returns a dataclasses.field)
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from edgetrack.commands import MAX_TARGETS
from edgetrack.media.video_buffer import has_hardware_encoder
from edgetrack.outputs.wire import ENCODERS
from edgetrack.pipeline import values
from edgetrack.pointing.optics import FIELDS_OF_VIEW
from edgetrack.sources import camera_setup, footage
from edgetrack.sources.base import SourceError
from edgetrack.system.errors import EdgetrackError
from edgetrack.tracking import methods
from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Box

SOURCES = ("camera", "replay", "demo")
TRACKER_KEYS = ("method", "preset", "components", "seed")
PICK_KEYS = ("box", "point", "load")
_Value = TypeVar("_Value")


class SettingsError(EdgetrackError):
    """A flag or the settings file is wrong."""


class Definition(NamedTuple):
    group: str
    read: values.Reader
    metavar: str | None
    help: str


def _setting(group: str, default: object, read: values.Reader, metavar: str | None, text: str) -> Any:
    return dataclasses.field(default=default, metadata={"definition": Definition(group, read, metavar, text)})


# fmt: off
# Generated methods for so many fields would take half a megabyte.
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Settings:
    camera: int | None = _setting(
        "source", None, values.camera, "N", "track from camera number N, 0 if there is only one")
    replay: Path | str | None = _setting(
        "source", None, values.footage, "PATH",
        "track through a video, a pipe (- is standard input), a folder of images, a recording, a URL, or usb:0")
    demo: bool = _setting(
        "source", False, values.switch, None, "track a generated scene, and report the error and the speed")
    realtime: bool = _setting(
        "source", False, values.switch, None, "play a clip or the demo at its own pace, not flat out")
    frames: int | None = _setting(
        "source", None, values.whole(1, 10**12), "N", "stop after N frames")
    size: tuple[int, int] | None = _setting(
        "source", None, values.size, "WxH", "the frame size of a camera (default 640x480), or of a raw YUV420 file")
    rate: float | None = _setting(
        "source", None, values.real(*footage.RATES), "FPS",
        "frames a second of a camera (default 30), or in place of a file's own times")
    fov: float | None = _setting(
        "source", None, values.or_word("auto", None, values.real(*FIELDS_OF_VIEW)), "DEGREES",
        "the frame's field of view from left to right, for angles (default auto: known for a Pi camera's own lens)")

    start: int = _setting(
        "replay", 0, values.whole(*footage.FRAME_NUMBERS), "N",
        "the first frame to play, counted from 0; the box applies to it")
    end: int | None = _setting(
        "replay", None, values.whole(*footage.FRAME_NUMBERS), "N", "the last frame to play")
    stride: int | None = _setting(
        "replay", None, values.whole(*footage.STRIDES), "BYTES",
        "the length of a padded row of raw YUV420 (default its width)")

    box: tuple[Box, ...] = _setting(
        "tracking", (), values.boxes, "X,Y,W,H",
        f"a target in the first frame, in pixels from the top left; repeat it for up to {MAX_TARGETS}")
    point: tuple[Point, ...] = _setting(
        "tracking", (), values.points, "X,Y", "the same by a point near its middle, from which its box is found")
    load: tuple[Path, ...] = _setting(
        "tracking", (), values.paths, "FILE", "a saved target to search for; repeat it for several")
    acquire: Literal["center", "motion"] | None = _setting(
        "tracking", None, values.acquirer, "HOW",
        "choose targets with nobody there: center for what is in the middle, or motion for whatever moves")
    region: Box | None = _setting(
        "tracking", None, values.or_word("all", None, values.box), "X,Y,W,H",
        "motion and detections start targets only in this part of the frame (default all)")
    method: str = _setting(
        "tracking", methods.DEFAULT_METHOD, values.one_of(methods.METHODS), "M",
        f"one of {', '.join(methods.METHODS)} (default {methods.DEFAULT_METHOD})")
    preset: str | None = _setting(
        "tracking", None, values.one_of(methods.PRESETS), "P", "fast, balanced or accurate (default balanced)")
    components: int | None = _setting(
        "tracking", None, values.whole(methods.MIN_COMPONENTS, methods.MAX_COMPONENTS), "N",
        f"the number of components, {methods.MIN_COMPONENTS} to {methods.MAX_COMPONENTS}, in place of the preset's")
    seed: int = _setting(
        "tracking", 0, values.whole(0, methods.MAX_SEED), "N", "equal frames and seeds give equal boxes (default 0)")

    udp: tuple[tuple[str, int], ...] = _setting(
        "output", (), values.addresses, "HOST:PORT", "send a datagram a frame to each of these addresses")
    udp_format: str = _setting(
        "output", "json", values.one_of(tuple(ENCODERS)), "F", "json, or binary for microcontrollers (default json)")
    output: Path | None = _setting(
        "output", None, values.table_path, "FILE.csv", "write a row a frame to this table; - is standard output")
    output_limit: int | Literal["none"] | None = _setting(
        "output", None, values.or_word("none", "none", values.byte_count), "SIZE",
        "at this size the table becomes NAME.older.csv and starts anew (default 500MB for a service, or else none)")
    video: Path | None = _setting(
        "output", None, values.path, "FILE.mp4", "write the frames to this video")
    stream: tuple[str, str, int] | None = _setting(
        "output", None, values.or_word("none", None, values.stream_address), "URL",
        "send the frames as H.264 to udp://HOST:PORT, in MPEG-TS, or to rtp://HOST:PORT")
    video_size: tuple[int, int] | None = _setting(
        "output", None, values.or_word("same", None, values.size), "WxH",
        "a Pi camera's video and stream may be larger than the tracked frames, in the same shape (default same)")
    draw_boxes: bool = _setting(
        "output", True, values.switch, None, "draw the boxes on the video and the stream (default on)")
    show_components: bool = _setting(
        "output", False, values.switch, None, "also draw the rectangles that the default method looks at")
    trail: float = _setting(
        "output", 0, values.real(0, 3600), "SECONDS", "also draw each target's path over so many seconds")
    record: Path | None = _setting(
        "output", None, values.path, "FILE", "save the frames and commands, from which --replay gives the same boxes")
    record_limit: int = _setting(
        "output", 10**9, values.byte_count, "SIZE", "end the recording at this size (default 1GB)")
    events: Path | None = _setting(
        "output", None, values.path, "FOLDER", "keep each target's start, losses, end and best picture")
    events_limit: int = _setting(
        "output", 200 * 10**6, values.byte_count, "SIZE", "remove the oldest events at this size (default 200MB)")
    overwrite: bool = _setting(
        "output", False, values.switch, None, "replace the table, the video and the recording if they exist")

    web: tuple[str, int] | None = _setting(
        "control", None, values.or_word("none", None, values.web_address), "[HOST:]PORT",
        "serve the page and the API that choose targets; to this machine alone, unless HOST is given, as 0.0.0.0")
    mavlink: str | None = _setting(
        "control", None, values.or_word("none", None, values.mavlink_address), "CONNECTION",
        "be a MAVLink tracking camera on this link, such as udpout:127.0.0.1:14550 or /dev/serial0,921600")
    mavlink_system: int | None = _setting(
        "control", None, values.or_word("auto", None, values.whole(1, 255)), "ID",
        "the vehicle's system id (default auto: that of the first autopilot heard, and 1 until then)")
    gimbal: bool = _setting(
        "control", False, values.switch, None, "steer the vehicle's gimbal to centre the target")
    state_directory: Path | None = _setting(
        "control", None, values.path, "FOLDER",
        "keep the page's token here, and a camera's targets for the next start (default: systemd's STATE_DIRECTORY)")

    hflip: bool = _setting(
        "camera", False, values.switch, None, "mirror left and right")
    vflip: bool = _setting(
        "camera", False, values.switch, None, "mirror top and bottom; use both flips for a camera that is upside down")
    exposure: int | None = _setting(
        "camera", None, values.or_word("auto", None, values.whole(*camera_setup.EXPOSURES)), "US",
        "the exposure time in microseconds; a short one reduces blur (default auto)")
    gain: float | None = _setting(
        "camera", None, values.or_word("auto", None, values.real(*camera_setup.GAINS)), "G",
        "the analogue gain (default auto)")
    focus: float | Literal["auto"] | None = _setting(
        "camera", None, values.or_word("auto", "auto", values.real(*camera_setup.DIOPTRES)), "D",
        "auto, or a fixed focus in dioptres: 0 is infinity and 2 is half a metre (default auto)")

    flags: frozenset[str] = frozenset()
    """The keys that were given as flags."""
    file: Path | None = None
    """The settings file."""

    def camera_options(self) -> dict[str, Any]:
        """The keyword arguments of a Camera."""
        options = {key: getattr(self, key) for key, definition in DEFINITIONS.items() if definition.group == "camera"}
        size, rate = self.size or camera_setup.DEFAULT_SIZE, self.rate or camera_setup.DEFAULT_RATE
        return {"size": size, "rate": rate, **options}

    def streams_in_hardware(self) -> bool:
        size = self.video_size or self.camera_options()["size"]
        return bool(self.stream) and self.camera is not None and has_hardware_encoder(size)

    def second_picture_size(self) -> tuple[int, int] | None:
        """The hardware encoder always gets a picture of its own, because boxes are drawn on it in place."""
        if self.video_size and (self.video or self.stream):
            return self.video_size
        return self.camera_options()["size"] if self.streams_in_hardware() else None
# fmt: on


DEFINITIONS: dict[str, Definition] = {
    field.name: field.metadata["definition"] for field in dataclasses.fields(Settings) if field.metadata
}


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def check_together(settings: Settings) -> None:
    """Refuse values that are valid one by one but contradict each other."""
    if (count := sum(len(getattr(settings, key)) for key in PICK_KEYS)) > MAX_TARGETS:
        raise SettingsError(f"there can be at most {MAX_TARGETS} targets, not {count}")
    try:
        footage.check_span(settings.start, settings.end)
        if settings.video_size and settings.camera is not None:
            camera_setup.check_video_size(settings.video_size, settings.camera_options()["size"])
    except SourceError as error:
        raise SettingsError(error.problem, error.hint) from None
    if settings.camera is not None and settings.rate:
        checked("a camera's rate", values.real(*camera_setup.RATES), settings.rate)
    for key in ("gimbal", "mavlink_system"):
        if key in settings.flags and getattr(settings, key) and not settings.mavlink:
            raise SettingsError(f"{flag(key)} needs --mavlink CONNECTION")
    if settings.gimbal and settings.mavlink and settings.camera is None and not settings.fov:
        raise SettingsError("--gimbal needs --fov DEGREES, as only a Pi camera's lens is known")
    has_video = settings.video or settings.stream
    if "video_size" in settings.flags and settings.video_size and not (has_video and settings.camera is not None):
        raise SettingsError("--video-size needs --camera, and --video FILE or --stream URL")
    for key in ("show_components", "trail"):
        if key in settings.flags and getattr(settings, key) and not has_video:
            raise SettingsError(f"{flag(key)} needs --video FILE or --stream URL")
    if has_video and settings.show_components and settings.method != "fields":
        raise SettingsError(f"--show-components works only with the method fields, not {settings.method}")
    for key, needed in (("record_limit", "record"), ("output_limit", "output"), ("events_limit", "events")):
        if key in settings.flags and getattr(settings, key) and not getattr(settings, needed):
            raise SettingsError(f"{flag(key)} needs {flag(needed)} {'FOLDER' if needed == 'events' else 'FILE'}")


def as_recorded(settings: Settings, recorded: dict[str, Any]) -> Settings:
    """A recording's tracker replaces the file's, and flags still win. Its commands replace every choice of target."""
    tracker = {key: getattr(Settings, key) for key in TRACKER_KEYS if key not in settings.flags}
    for key in tracker:
        if recorded.get(key) is not None and not (key == "components" and "preset" in settings.flags):
            tracker[key] = read_setting(key, recorded[key], f"{settings.replay}: the recorded {key}")
    return dataclasses.replace(settings, box=(), point=(), load=(), acquire=None, **tracker)


def read_setting(key: str, value: object, place: str) -> Any:
    return checked(place, DEFINITIONS[key].read, value)


def checked(place: str, read: Callable[[object], _Value], value: object) -> _Value:
    """Read a value, or raise a SettingsError that begins with `place`, such as the flag's name."""
    try:
        return read(value)
    except ValueError as error:
        raise SettingsError(f"{place} {error}") from None
