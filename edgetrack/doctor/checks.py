"""Run every check, in order, whatever becomes of the ones before."""

import logging
from collections.abc import Callable, Iterator

from edgetrack.doctor import Finding, board, camera
from edgetrack.pipeline.settings import Settings
from edgetrack.sources.camera import Camera
from edgetrack.tracking.tracker import Tracker


def findings(settings: Settings) -> Iterator[Finding]:
    camera_log = logging.getLogger(Camera.__module__)
    camera_log.disabled = True  # Its warnings are among the findings.
    try:
        yield from _run_checks(settings)
    finally:
        camera_log.disabled = False


def _run_checks(settings: Settings) -> Iterator[Finding]:
    options = settings.camera_options()

    def check_tracker() -> Iterator[Finding]:
        return board.tracker_speed(Tracker(settings.method, settings.preset, settings.components), options["rate"])

    def check_camera() -> Iterator[Finding]:
        return camera.check(Camera(settings.camera or 0, **options))

    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "system": board.system,
        "vector path": board.vector_path,
        "tracker": check_tracker,
        "permissions": board.permissions,
        "camera memory": board.contiguous_memory,
        "camera": check_camera,
        # Last, when the board has had some work to do.
        "throttling": board.throttling,
        "temperature": board.temperature,
    }
    for topic, check in checks.items():
        try:
            yield from check()
        except Exception as error:  # A broken install is when the rest of the report matters most.
            fix = "install edgetrack again; if this stays, put this report in a bug report"
            yield Finding("FAIL", topic, f"{type(error).__name__}: {error}", fix)
