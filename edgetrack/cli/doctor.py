"""`edgetrack doctor`: check this board and its camera, and print a report fit for a bug report."""

import argparse
import os
from collections import Counter
from pathlib import Path

from edgetrack.cli.arguments import Parser
from edgetrack.cli.config import combine
from edgetrack.doctor.checks import findings
from edgetrack.pipeline.settings import DEFINITIONS, Settings, flag

_CAMERA_OPTIONS = ("size", "rate", "exposure", "gain", "focus")


def main(argv: list[str]) -> int:
    settings = _parse(argv)
    verdicts: Counter[str] = Counter()
    for verdict, topic, seen, fix in findings(settings):
        verdicts[verdict] += 1
        text = f"{verdict:5} {topic:14} {seen}" + (f"\n{'':21}fix: {fix}" if fix else "")
        # The report is for pasting in public. Each line is flushed, since a camera driver can hang.
        print(text.replace(os.path.expanduser("~") + "/", "~/"), flush=True)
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
