"""A strict stand-in for picamera2 and libcamera, with the real ones' traps.

    board = fake_picamera2.install(monkeypatch)     # or install() in a process of its own
    board.sensors[0].scene = lambda number, width, height: grey_array
    board.sensors[0].silent = True                  # also .busy, .unplugged, and board.sensors.clear()

Rows are padded with junk, a released buffer is overwritten, a timed-out capture stays queued and takes the
next frame, a failed open leaks as the real one does, and unknown keys and controls are refused. Frames come
as fast as they are asked for, unless `board.paced` is set. Scenes are in the full range, and arrive in the limited
one unless sYCC is asked for. Buffers come out of `board.cma_bytes`. YUYV cannot be reshaped, as before 0.3.26.
"""

import os
import sys
import threading
import weakref
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

import numpy as np
from fake_board import MODES, Board

JUNK = 0xA5


board = Board()


@dataclass
class Transform:
    hflip: bool = False
    vflip: bool = False


class ColorSpace:
    Sycc, Smpte170m = staticmethod(lambda: "full"), staticmethod(lambda: "limited")


class Allocator:
    def allocate(self, length, count):
        pass


class DmaAllocator(Allocator):
    def allocate(self, length, count):
        if board.heap_exhausted or length * count > board.cma_bytes:
            raise OSError(12, os.strerror(12))
        self.mapped_buffers = {slot: np.full(length, JUNK, np.uint8) for slot in range(count)}

    def __init__(self):
        self.mapped_buffers = {}
        if board.heap_error:
            raise board.heap_error
        self._board = board

    def __del__(self):
        # The real one cannot unmap a buffer that is still viewed, and then closes no descriptor.
        views = [weakref.ref(buffer) for buffer in self.mapped_buffers.values()]
        self.mapped_buffers.clear()
        if any(view() is not None for view in views):
            self._board.leaks += len(views)


class Request:
    def __init__(self, camera, slot, stamp):
        self.camera, self.slot, self.stamp = camera, slot, stamp
        self.references, self.buffers = 1, camera.allocator.mapped_buffers

    def acquire(self):
        with self.camera.lock:
            self.check_held()
            self.references += 1

    def check_held(self):
        if not self.references:
            raise AssertionError("the request was used after its release")

    def get_metadata(self):
        self.check_held()
        offset = self.camera.sensor.clock_offset
        return {} if offset is None else {"SensorTimestamp": int((self.stamp + offset) * 1e9)}

    def release(self):
        with self.camera.lock:
            self.check_held()
            self.references -= 1
            if self.references:
                return
        if self.camera.sensor.unplugged:
            raise RuntimeError("Failed to queue request: No such device")
        if self.camera.started:
            self.camera.allocator.mapped_buffers[self.slot][:] = JUNK
            self.camera.free.append(self.slot)


class MappedArray:
    def __init__(self, request, stream, reshape=True, write=True):
        self._request, self._stream, self._reshape, self._write = request, stream, reshape, write

    def __enter__(self):
        self._request.check_held()
        if not self._request.camera.is_open:
            raise RuntimeError("failed to find buffer")
        stream = self._request.camera.config[self._stream]
        height, stride = stream["size"][1], stream["stride"]
        if self._reshape and stream["format"] != "YUV420":
            raise RuntimeError(f"Format {stream['format']} not supported")
        shape = (height * 3 // 2, stride) if self._reshape else -1
        self.array = self._request.buffers[self._request.slot][stream["bytes"]].reshape(shape)
        self.array.flags.writeable = self._write
        return self

    def __exit__(self, *_):
        self._request.check_held()
        del self.array


def log_error(text):
    if "FATAL" not in os.environ.get("LIBCAMERA_LOG_LEVELS", "") and "LIBCAMERA_LOG_FILE" in os.environ:
        with open(os.environ["LIBCAMERA_LOG_FILE"], "a") as file:
            print("[0:04:43.174473750] [1272] ERROR", text, file=file)


def export_pipeline_file():
    """What importing picamera2 does on a Pi 4, and on a Pi 5 whose pispbe is not ready."""
    os.environ.setdefault("LIBCAMERA_RPI_CONFIG_FILE", "/usr/share/libcamera/pipeline/rpi/vc4/rpi_apps.yaml")


def fill(buffer, stream, planes):
    """A picture that is larger than the scene repeats its pixels."""
    (width, height), stride = stream["size"], stream["stride"]
    if planes[0].shape != (height, width):
        rows, columns = (np.arange(new) * old // new for new, old in zip((height, width), planes[0].shape, strict=True))
        planes = [
            plane[np.ix_(rows[::step] // step, columns[::step] // step)]
            for plane, step in zip(planes, (1, 2, 2), strict=True)
        ]
    y, u, v = planes
    if stream["format"] == "YUV420":
        buffer[: height * stride].reshape(height, stride)[:, :width] = y
        buffer[height * stride :].reshape(2, height // 2, stride // 2)[:, :, : width // 2] = u, v
    else:
        rows = buffer.reshape(height, stride)[:, : 2 * width]
        rows[:, 0::2], rows[:, 1::4], rows[:, 3::4] = y, u.repeat(2, axis=0), v.repeat(2, axis=0)


class Picamera2:
    _cm = SimpleNamespace(_cms=None)

    @staticmethod
    def global_camera_info():
        manager = Picamera2._cm
        if manager._cms is None:  # The scan is kept until a camera is closed.
            manager._cms = SimpleNamespace(cameras=list(board.sensors))
            if board.is_pi_5 and "/vc4/" in os.environ.get("LIBCAMERA_RPI_CONFIG_FILE", ""):
                manager._cms.cameras = []
                log_error('RPI pisp.cpp:1632 Unexpected target reported: expected "pisp", got bcm2835')
        cameras = [
            {"Model": sensor.model, "Id": f"/base/{'usb' if sensor.usb else 'i2c'}@{number}", "Num": number}
            for number, sensor in enumerate(manager._cms.cameras)
        ]
        return sorted(cameras, key=lambda camera: "/usb" in camera["Id"])

    def __init__(self, camera_num=0, allocator=None):
        board.leaks += 1  # the pipe, which only a full open and close gives back
        cameras = self.global_camera_info()
        if camera_num >= len(cameras):
            raise board.missing_camera_error(f"No camera number {camera_num} found")
        self.sensor = self._cm._cms.cameras[cameras[camera_num]["Num"]]
        try:
            self.sensor.acquire()
        except RuntimeError as error:
            raise RuntimeError("Camera __init__ sequence did not complete.") from error
        self.allocator = allocator or DmaAllocator()
        board.leaks -= 1
        board.opens += 1
        board.camera = self
        self.camera_properties = {"Model": self.sensor.model}
        if not self.sensor.usb:
            self.camera_properties["ColorFilterArrangement"] = 0
        self.is_open, self.started = True, False
        self.config = self.mode = None
        self.controls, self.jobs, self.free, self.lock = {}, [], [], threading.Lock()

    @property
    def sensor_modes(self):
        if self.started:
            raise RuntimeError("Camera must be stopped before configuring")
        if self.sensor.usb:
            return [{"format": name} for name in self.sensor.usb_formats]
        self.config = None  # Reading them reconfigures the camera.
        for mode in MODES[self.sensor.model]:
            self.allocator.allocate(mode["size"][0] * mode["size"][1] * mode["bit_depth"] // 8, 4)
        return MODES[self.sensor.model]

    @property
    def camera_controls(self):
        if self.sensor.usb:
            return {"ExposureTime": (100, 500_000, 15_600)}
        shortest = round(1e6 / self.mode["fps"]) if self.mode else 33_333
        controls = {
            "FrameDurationLimits": (shortest, 11_767_556, None),
            "ExposureTime": (75, 11_766_829 if self.mode else 66_666, None),
            "AnalogueGain": (1.0, 10.666667, None),
        }
        if self.sensor.model == "imx708":
            controls |= {"AfMode": (0, 2, 0), "LensPosition": (0.0, 32.0, 1.0)}
            controls["AnalogueGain"] = (1.1228070259094238, 16.0, None)
        return controls

    def create_video_configuration(
        self,
        main,
        lores=None,
        *,
        raw=(),
        sensor=(),
        transform=None,
        buffer_count=6,
        queue=True,
        display="main",
        encode="main",
        colour_space=None,
    ):
        if set(main) - {"format", "size"}:
            raise ValueError(f"Bad key in {main}")
        return {
            "main": {"format": main["format"], "size": tuple(side // 2 * 2 for side in main["size"])},
            "lores": lores,
            "raw": raw,
            "sensor": dict(sensor),
            "transform": transform or Transform(),
            "buffer_count": buffer_count,
            "queue": queue,
            "colour_space": colour_space or ColorSpace.Smpte170m(),
        }

    def configure(self, config):
        if self.started:
            raise RuntimeError("Camera must be stopped before configuring")
        if set(config["sensor"]) - {"output_size", "bit_depth"}:
            raise RuntimeError("Unexpected keys in sensor configuration")
        stream = config["main"]
        if self.sensor.usb:
            formats = self.sensor.usb_formats
            stream["format"] = stream["format"] if stream["format"] in formats else formats[0]
            stream["size"] = self.sensor.usb_size
        else:
            width, height = config["sensor"].get("output_size", stream["size"])
            bits = config["sensor"].get("bit_depth", 10)
            self.mode = min(
                MODES[self.sensor.model],
                key=lambda m: abs(m["size"][0] - width) + abs(m["size"][1] - height) + abs(m["bit_depth"] - bits),
            )
        if config["lores"] and (self.sensor.usb or any(np.greater(config["lores"]["size"], stream["size"]))):
            raise RuntimeError("lores stream dimensions may not exceed main stream")
        length = 0
        for stream in filter(None, (config["main"], config["lores"])):
            width, height = stream["size"]
            planar = stream["format"] == "YUV420"
            stream["stride"] = (width * (1 if planar else 2) // 128 + 1) * 128
            stream["bytes"] = slice(
                length, length := length + stream["stride"] * (height * 3 // 2 if planar else height)
            )
        self.allocator.allocate(length, config["buffer_count"])
        self.config, self.controls = config, {}

    def camera_configuration(self):
        return self.config

    def set_controls(self, controls):
        for name in controls:
            if name not in self.camera_controls:
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
        assert isinstance(controls.get("ExposureTime", 0), int)
        assert all(isinstance(limit, int) for limit in controls.get("FrameDurationLimits", ()))
        self.controls |= controls

    def start(self):
        assert self.config, "started without the caller's configuration"
        shortest, longest = self.controls.get("FrameDurationLimits", (33_333, 33_333))
        self.period = max(shortest, min(longest, self.controls.get("ExposureTime", 0))) / 1e6
        self.next_frame_at = board.clock.monotonic() + self.sensor.start_delay + self.period * board.paced
        self.free = list(self.allocator.mapped_buffers)
        self.started = True

    def capture_request(self, wait=None):
        job = SimpleNamespace(asked_at=board.clock.monotonic(), request=None)
        self.jobs.append(job)
        return job if wait is False or wait == 0 else self.wait(job, None if wait in (None, True) else wait)

    def wait(self, job, timeout=None):
        give_up_at = board.clock.monotonic() + (timeout if timeout is not None else float("inf"))
        while job.request is None:
            dead = self.sensor.silent or self.sensor.unplugged or not (self.started and self.free and self.jobs)
            assert timeout is not None or not dead, "this capture would block for ever"
            ready_at = float("inf") if dead else self.next_frame_at
            delay = min(ready_at, give_up_at) - board.clock.monotonic()
            if delay > 0:
                board.clock.sleep(delay)
            if ready_at > give_up_at:
                raise TimeoutError
            oldest = self.jobs.pop(0)
            oldest.request = self._expose(oldest.asked_at)
        return job.request

    def _expose(self, asked_at):
        """Fill a buffer with the newest frame at the time of asking, or else the first one after it."""
        stamp = board.clock.monotonic()
        if board.paced:
            missed = max(0, int((asked_at - self.next_frame_at) / self.period))
            self.sensor.frames += missed
            stamp = self.next_frame_at + missed * self.period
            self.next_frame_at = stamp + self.period
        slot = self.free.pop(0)
        # Like libcamera's virtual camera, the USB one reports the flips that it was asked for and makes none.
        flips = Transform() if self.sensor.usb else self.config["transform"]
        width, height = (self.config["lores"] or self.config["main"])["size"]
        picture = self.sensor.scene(self.sensor.frames, width, height)
        self.sensor.frames += 1
        grey = np.broadcast_to(np.uint8(128), (height // 2, width // 2))
        planes = picture if isinstance(picture, tuple) else (picture, grey, grey)
        # A USB camera reports the colour space that was asked for too. Its scene is taken as it is.
        if self.config["colour_space"] == "limited" and not self.sensor.usb:
            planes = [16 + plane * (levels / 255) for plane, levels in zip(planes, (219, 224, 224), strict=True)]
        planes = [plane[:: -1 if flips.vflip else 1, :: -1 if flips.hflip else 1] for plane in planes]
        for stream in filter(None, (self.config["main"], self.config["lores"])):
            fill(self.allocator.mapped_buffers[slot][stream["bytes"]], stream, planes)
        return Request(self, slot, stamp)

    def cancel_all_and_flush(self):
        self.jobs.clear()

    def stop(self):
        assert not (self.jobs and self.sensor.silent), "stop would wait for ever behind a stale capture"
        self.started = False

    def close(self):
        if self.is_open:
            self.is_open = self.started = False
            self.sensor.release()
            self.allocator = self._cm._cms = None


def install(monkeypatch=None, **settings):
    """Put the fakes in `sys.modules` and return a fresh `Board`. With pytest's `monkeypatch` it is undone."""
    global board
    board = Board(**settings)
    Picamera2._cm._cms = None
    contents = {
        "picamera2": {"Picamera2": Picamera2, "MappedArray": MappedArray},
        "picamera2.allocators": {"Allocator": Allocator, "DmaAllocator": DmaAllocator},
        "libcamera": {
            "Transform": Transform,
            "ColorSpace": ColorSpace,
            "CameraManager": SimpleNamespace(singleton=lambda: Picamera2._cm._cms),
        },
    }
    for name, members in contents.items():
        module = ModuleType(name)
        vars(module).update(members, __file__=__file__)
        if monkeypatch:
            monkeypatch.setitem(sys.modules, name, module)
        else:
            sys.modules[name] = module
    return board
