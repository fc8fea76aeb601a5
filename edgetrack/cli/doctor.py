"""`edgetrack doctor`: check this board and its camera, and print a report fit for a bug report."""

import argparse
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from edgetrack.cli.arguments import Parser
from edgetrack.cli.settings import DEFINITIONS, Settings, combine, flag
from edgetrack.doctor import Finding, board, camera
from edgetrack.sources.camera import Camera
from edgetrack.tracking.tracker import Tracker

_CAMERA_OPTIONS = ("size", "rate", "exposure", "gain", "focus")


def main(argv: list[str]) -> int:
    settings = _parse(argv)
    verdicts: Counter[str] = Counter()
    camera_log = logging.getLogger(Camera.__module__)
    camera_log.disabled = True  # The report has its warnings.
    try:
        for verdict, topic, seen, fix in _findings(settings):
            verdicts[verdict] += 1
            text = f"{verdict:5} {topic:14} {seen}" + (f"\n{'':21}fix: {fix}" if fix else "")
            # The report is for pasting in public. Each line is flushed, since a camera driver can hang.
            print(text.replace(os.path.expanduser("~") + "/", "~/"), flush=True)
    finally:
        camera_log.disabled = False
    print(f"\nFailures: {verdicts['FAIL']}. Warnings: {verdicts['warn']}.")
    return 1 if verdicts["FAIL"] else 0


def _parse(argv: list[str]) -> Settings:
    parser = Parser(
        prog="edgetrack doctor",
        description="Check this board and its camera, and say how to fix each finding. Exits with 1 on a failure.",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="check with the settings of this file; flags win")
    for key in ("camera", *_CAMERA_OPTIONS, "preset"):
        definition = DEFINITIONS[key]
        parser.add_argument(flag(key), default=argparse.SUPPRESS, metavar=definition.metavar, help=definition.help)
    flags = vars(parser.parse_args(argv))
    file = flags.pop("config")
    return combine(flags if file else {"camera": 0} | flags, file)


def _findings(settings: Settings) -> Iterator[Finding]:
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
