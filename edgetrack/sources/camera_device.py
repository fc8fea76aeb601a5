"""Load picamera2, and open and close a camera so that failing for months leaks nothing."""

import errno
import gc
import logging
import os
from contextlib import suppress
from typing import Any

from edgetrack.sources.base import CameraDownError, SourceError

# What picamera2 and libcamera raise when hardware fails or vanishes.
CAMERA_FAULTS = (RuntimeError, OSError, IndexError)
_PIPELINE_FILE = "LIBCAMERA_RPI_CONFIG_FILE"
MORE_MEMORY = (
    "the camera needs contiguous memory (CMA): stop other programs that use it, or reserve more with "
    "dtoverlay=vc4-kms-v3d,cma-128 in /boot/firmware/config.txt"
)


def reason(error: BaseException) -> str:
    """The first line of the deepest cause: picamera2 wraps the informative error in a vague one."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    """picamera2 raises OSError for its own buffers, and RuntimeError with the same words for libcamera's."""
    return os.strerror(errno.ENOMEM) in reason(error)


def import_picamera2() -> Any:
    # Both libraries would log every failed attempt to open a camera, which wears out an SD card.
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    has_own_file = _PIPELINE_FILE in os.environ
    try:
        import picamera2
    except (ImportError, ValueError) as error:
        if "numpy" in str(error).lower():
            raise SourceError(
                f"picamera2 was built for another numpy ({reason(error)})",
                "run `pip uninstall numpy` in this environment, so that apt's numpy is used",
            ) from None
        raise SourceError(
            f"picamera2 does not load ({reason(error)})",
            "on Raspberry Pi OS, run "
            "`sudo apt install python3-picamera2` and use a venv made with --system-site-packages",
        ) from None
    if not has_own_file:
        # On import, picamera2 takes a Pi 5 whose ISP is not ready for a Pi 4, and names a file that then hides every
        # camera. That file only repeats libcamera's defaults.
        os.environ.pop(_PIPELINE_FILE, None)
    if not hasattr(picamera2.Picamera2, "cancel_all_and_flush"):
        raise SourceError("picamera2 is older than 0.3.20", "run `sudo apt update && sudo apt full-upgrade`")
    return picamera2


def list_cameras() -> list[dict[str, Any]]:
    """Describe the cameras connected now, in the order of their numbers."""
    picamera2 = import_picamera2().Picamera2
    try:
        cameras: list[dict[str, Any]] = picamera2.global_camera_info()
    except CAMERA_FAULTS as error:
        raise CameraDownError(f"libcamera cannot list cameras ({reason(error)})", "run `edgetrack doctor`") from None
    return cameras


class Device:
    """An open `Picamera2`, as `camera`."""

    def __init__(self, index: int) -> None:
        # A failed `Picamera2()` leaks a pipe and may keep the camera locked, so all that can fail is tried first.
        _check_free(index, _find(index))
        self._allocator = _open_allocator()
        try:
            self.camera = import_picamera2().Picamera2(index, allocator=self._allocator)
        except CAMERA_FAULTS as error:
            raise CameraDownError(f"camera {index} did not open ({reason(error)})", "run `edgetrack doctor`") from None

    def close(self) -> None:
        # Not `stop`: it would wait for ever behind a capture from a silent camera.
        self.camera.cancel_all_and_flush()
        with suppress(*CAMERA_FAULTS):
            self.camera.close()
        # The caller's last frame still views a buffer. The allocator would fail to unmap it and then leak
        # every descriptor; once forgotten, each mapping goes with its last view.
        self._allocator.mapped_buffers.clear()
        self.camera = self._allocator = None
        gc.collect()  # A Picamera2 is part of a reference cycle, and holds descriptors until it is freed.


def _find(index: int) -> int:
    """Return libcamera's own number for a camera."""
    cameras = list_cameras()
    if index < len(cameras):
        return int(cameras[index]["Num"])
    # picamera2 keeps libcamera's first scan until a camera is closed. Drop it, so that the next attempt looks again.
    import_picamera2().Picamera2._cm._cms = None
    if not cameras:
        raise CameraDownError("no camera found", "check its cable, then run `edgetrack doctor`")
    found = ", ".join(f"{number} ({camera.get('Model', 'unnamed')})" for number, camera in enumerate(cameras))
    raise CameraDownError(f"there is no camera {index}", f"connect it, or choose from {found}")


def _check_free(index: int, libcamera_number: int) -> None:
    import libcamera

    try:
        camera = libcamera.CameraManager.singleton().cameras[libcamera_number]
        camera.acquire()
        camera.release()
    except CAMERA_FAULTS as error:
        raise CameraDownError(
            f"camera {index} is busy ({reason(error)})",
            "stop the program that has it, which may be the service (`sudo systemctl stop edgetrack`)",
        ) from None


def _open_allocator() -> Any:
    from picamera2.allocators import DmaAllocator

    try:
        return DmaAllocator()
    except PermissionError:
        raise CameraDownError(
            "no permission to use /dev/dma_heap", "run `sudo usermod -aG video $USER` and log in again"
        ) from None
    except CAMERA_FAULTS as error:
        raise CameraDownError(
            f"no memory for camera buffers ({reason(error)})", "picamera2 needs /dev/dma_heap, as on Raspberry Pi OS"
        ) from None
