"""Turn the user's camera options into a sensor mode, a stream and controls, and read back what was granted."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from edgetrack.media.video_buffer import has_hardware_encoder
from edgetrack.sources.base import SourceError
from edgetrack.sources.camera_controls import Controls, Focus
from edgetrack.system.ranges import Range
from edgetrack.tracking.frames import MAX_FRAME_SIDE, YUV420, LimitedRangeYUV420, Pixels

SensorMode: TypeAlias = dict[str, Any]

DEFAULT_SIZE = (640, 480)
DEFAULT_RATE = 30.0
NUMBERS = Range(0, 63)
SIDES = Range(16, MAX_FRAME_SIDE)
# A frame may take up to ten seconds, well within the service's watchdog, which only frames feed.
RATES = Range(0.1, 1000)  # Frames a second.
EXPOSURES = Range(1, 10**7)  # Microseconds.
GAINS = Range(1, 256)
DIOPTRES = Range(0, 100)
_NEAR_ENOUGH = 0.9  # A mode that reaches this share of the rate is not given up for a cropped one.
_BUFFERS = 4  # One lent, one waiting, two with the camera.
_ENCODER_BUFFERS = 4  # Two waiting for the hardware encoder, and two in it.
_FORMATS = ("YUV420", "YUYV")
_SLOWEST_USB_PERIOD = 0.5
# Raspberry Pi's focal length over its pixel pitch, for each module that comes with a lens.
_FOCAL_PIXELS = {
    "ov5647": 3600 / 1.4,
    "imx219": 3040 / 1.12,
    "imx708": 4740 / 1.4,
    "imx708_wide": 2750 / 1.4,
    "imx500": 4740 / 1.55,
}


def is_valid_size(sides: Sequence[float]) -> bool:
    """Even, because YUV420 has one colour sample for each 2x2 pixels."""
    return len(sides) == 2 and all(SIDES.includes(side) and side % 2 == 0 for side in sides)


def check_video_size(video_size: tuple[int, int], size: tuple[int, int]) -> None:
    """Both pictures come from one crop of the sensor, and the ISP can only shrink the first to make the second."""
    sizes = "a video of {}x{} and frames of {}x{}".format(*video_size, *size)
    if video_size[0] < size[0] or video_size[1] < size[1]:
        raise SourceError(f"a camera cannot give {sizes}", "the video must be at least as large as the frames")
    height = size[0] * video_size[1] / video_size[0]
    if abs(height - size[1]) > 2:
        raise SourceError(f"{sizes} differ in shape", f"set the size to {size[0]}x{round(height / 2) * 2}")


class Options(NamedTuple):
    number: int
    size: tuple[int, int]
    rate: float
    hflip: bool
    vflip: bool
    exposure: float | None
    gain: float | None
    focus: Focus
    video_size: tuple[int, int] | None

    def checked(self) -> "Options":
        """Refuse what no camera could do."""
        width, height = self.size
        if not NUMBERS.includes(self.number):
            raise SourceError(f"there can be no camera {self.number}", f"use {NUMBERS}")
        if not is_valid_size(self.size):
            raise SourceError(f"a camera cannot give {width}x{height}", f"use two even numbers from {SIDES}")
        if self.video_size:
            check_video_size(self.video_size, self.size)
        if not RATES.includes(self.rate):
            raise SourceError(f"the rate cannot be {self.rate}", f"use {RATES}")
        for name, value, limits in (("exposure", self.exposure, EXPOSURES), ("gain", self.gain, GAINS)):
            if value is not None and not limits.includes(value):
                raise SourceError(f"the {name} cannot be {value}", f"use {limits}, or leave it automatic")
        focus = self.focus
        if focus is not None and not (focus == "auto" if isinstance(focus, str) else DIOPTRES.includes(focus)):
            raise SourceError(f"the focus cannot be {focus!r}", f"use auto, or {DIOPTRES} dioptres")
        return self._replace(size=(width, height))


class Setup(NamedTuple):
    """What a camera was really set to."""

    model: str
    format: str
    size: tuple[int, int]
    stride: int
    rate: float | None
    """Frames a second, or None if the camera sets its own."""
    mode_size: tuple[int, int] | None
    view: tuple[float, float] | None
    """The share of the sensor's width and height that is in the picture."""
    focal: float | None
    """The focal length in the frame's pixels, if the module's lens is known."""
    steps: tuple[int, int]
    """-1 for each of x and y along which the frame must still be flipped, else 1."""
    video: tuple[tuple[int, int], int] | None
    """The size and stride of the second picture, if there is one."""
    notes: tuple[str, ...]
    """Each way in which this differs from what was asked."""

    @property
    def stream(self) -> str:
        """picamera2's name for the tracked picture."""
        return "lores" if self.video else "main"

    @property
    def longest_period(self) -> float:
        return 1 / self.rate if self.rate else _SLOWEST_USB_PERIOD

    def planes(self, buffer: Pixels) -> YUV420:
        """View picamera2's flat buffer as three planes. Before 0.3.26 it cannot shape YUYV itself."""
        width, height = self.size
        # Only a raw sensor's frames pass through the Pi's ISP, which gives the range that was asked for.
        kind = YUV420 if self.mode_size else LimitedRangeYUV420
        if self.format == "YUV420":
            frame = kind.from_buffer(buffer[: height * 3 // 2 * self.stride].reshape(-1, self.stride), width)
        else:  # YUYV has colour on every row, and every second one will do.
            rows = buffer[: height * self.stride].reshape(height, self.stride)[:, : 2 * width]
            frame = kind(rows[:, ::2], rows[::2, 1::4], rows[::2, 3::4])
        if self.steps == (1, 1):
            return frame
        x_step, y_step = self.steps
        return kind(*(plane[::y_step, ::x_step] for plane in frame))


def configure(camera: Any, options: Options) -> Setup:
    """Make an open `Picamera2` ready to start."""
    model = camera.camera_properties.get("Model", "camera")
    # Only a raw sensor has modes. Reading them reconfigures the camera, so it comes first.
    modes = _sensor_modes(camera) if "ColorFilterArrangement" in camera.camera_properties else []
    mode = choose_mode(modes, options.video_size or options.size, options.rate) if modes else None
    granted = _configure_stream(camera, options, mode)
    stream, flips = granted["lores"] or granted["main"], granted["transform"]
    size = stream["size"]
    # The limits of the controls depend on the mode, so they come last.
    controls = Controls(model, camera.camera_controls)
    rate = controls.set_timing(options.rate, options.exposure)
    controls.set_gain(options.gain)
    controls.set_focus(options.focus)
    camera.set_controls(controls.values)

    notes = controls.notes
    if size != options.size:
        notes.append(f"{model} gives {size[0]}x{size[1]} frames, not {options.size[0]}x{options.size[1]}")
    if not mode and options.video_size not in (None, options.size):
        notes.append(f"{model} gives only one picture, so the video has the size of the tracked frames")
    if rate is None and options.rate != DEFAULT_RATE:
        notes.append(f"{model} sets its own frame rate, so the rate of {options.rate:g} has no effect")
    if rate is not None and abs(rate / options.rate - 1) > 0.02:
        notes.append(f"{model} gives {rate:.3g} frames a second at this size and exposure, not {options.rate:g}")
    if mode and _seen_area(mode) < 0.95 * max(map(_seen_area, modes)):
        notes.append(f"{model} crops its view to reach {options.rate:g} frames a second: lower the rate to see it all")
    return Setup(
        model=model,
        format=stream["format"],
        size=size,
        stride=stream["stride"],
        rate=rate,
        mode_size=mode["size"] if mode else None,
        view=_view(mode, modes, size) if mode else None,
        focal=_focal(model, mode, size) if mode else None,
        steps=(1 if flips.hflip == options.hflip else -1, 1 if flips.vflip == options.vflip else -1),
        video=(granted["main"]["size"], granted["main"]["stride"]) if granted["lores"] else None,
        notes=tuple(notes),
    )


def _sensor_modes(camera: Any) -> list[SensorMode]:
    """picamera2 would allocate four full-size raw buffers for each: 65 MB for a Module 3, too much for a Zero 2 W."""
    from picamera2.allocators import Allocator

    allocator, camera.allocator = camera.allocator, Allocator()  # The base class allocates nothing.
    try:
        return [mode for mode in camera.sensor_modes if "crop_limits" in mode]
    finally:
        camera.allocator = allocator


def choose_mode(modes: list[SensorMode], size: tuple[int, int], rate: float) -> SensorMode:
    """The cheapest mode with the full view. picamera2's own choice ignores the view, and can lose 85% of it."""
    if rate > DEFAULT_RATE:  # Only someone who asks for speed may get a crop.
        reachable = min(rate, max(mode["fps"] for mode in modes))
        modes = [mode for mode in modes if mode["fps"] >= _NEAR_ENOUGH * reachable]
    widest = max(map(_seen_area, modes))
    modes = [mode for mode in modes if _seen_area(mode) >= 0.99 * widest]

    def cost(mode: SensorMode) -> tuple[float, ...]:
        width, height = mode["size"]
        enlargement = max(1, size[0] / width, size[1] / height)
        return max(0, rate - mode["fps"]), enlargement, width * height, -mode["bit_depth"]

    return min(modes, key=cost)


def _seen_area(mode: SensorMode) -> int:
    _, _, width, height = mode["crop_limits"]
    return int(width * height)


def _view(mode: SensorMode, modes: list[SensorMode], size: tuple[int, int]) -> tuple[float, float]:
    _, _, full_width, full_height = max(modes, key=_seen_area)["crop_limits"]
    scale = _sensor_pixels_per_pixel(mode, size)
    return scale * size[0] / full_width, scale * size[1] / full_height


def _focal(model: str, mode: SensorMode, size: tuple[int, int]) -> float | None:
    on_the_sensor = _FOCAL_PIXELS.get(model.removesuffix("_noir"))
    return on_the_sensor and on_the_sensor / _sensor_pixels_per_pixel(mode, size)


def _sensor_pixels_per_pixel(mode: SensorMode, size: tuple[int, int]) -> float:
    """The ISP crops the mode's area again, to the frame's shape."""
    _, _, width, height = mode["crop_limits"]
    return float(min(width / size[0], height / size[1]))


def _configure_stream(camera: Any, options: Options, mode: SensorMode | None) -> Any:
    import libcamera

    # Only a raw sensor is asked to flip: another driver may report a flip that it does not make.
    flips = libcamera.Transform(hflip=options.hflip, vflip=options.vflip) if mode else libcamera.Transform()
    video_size = options.video_size if mode else None  # Only the Pi's ISP makes two pictures.
    for pixel_format in _FORMATS:
        wanted = camera.create_video_configuration(
            main={"format": pixel_format, "size": video_size or options.size},
            lores={"format": "YUV420", "size": options.size} if video_size else None,
            raw=None,
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]} if mode else {},
            transform=flips,
            colour_space=libcamera.ColorSpace.Sycc(),  # Full range, as in JPEG. The default is limited.
            buffer_count=_BUFFERS + _ENCODER_BUFFERS * bool(video_size and has_hardware_encoder(video_size)),
            queue=True,  # One finished frame waits, and it is always the newest.
            display=None,
            encode=None,
        )
        camera.configure(wanted)
        granted = camera.camera_configuration()  # libcamera adjusts what it cannot do, and only logs it.
        if granted["main"]["format"] in _FORMATS:
            return granted
    raise SourceError(
        f"camera {options.number} gives {granted['main']['format']}, not YUV420 or YUYV",
        "use a camera that gives uncompressed frames",
    )
