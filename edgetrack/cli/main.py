"""The entry point: it picks the command, and turns each expected failure into one line and an exit status."""

import importlib
import os
import signal
import sys

from edgetrack.cli import arguments, track
from edgetrack.pipeline.settings import SettingsError
from edgetrack.system import logs
from edgetrack.system.errors import EdgetrackError

FAILED, BAD_SETTINGS = 1, 2


def main(argv: list[str] | None = None) -> int:
    try:
        with logs.to_standard_error():
            status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except EdgetrackError as error:
        print(f"edgetrack: {error}", file=sys.stderr)
        return BAD_SETTINGS if isinstance(error, SettingsError) else FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # As after `| head`. Python flushes once more on its way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _dispatch(argv: list[str]) -> int:
    if not argv:
        arguments.build_parser().print_help(sys.stderr)
        return BAD_SETTINGS
    if argv[0] in arguments.SUBCOMMANDS:
        module = importlib.import_module(f"edgetrack.cli.{arguments.SUBCOMMANDS[argv[0]][0]}")
        return int(module.main(argv[1:]))
    return track.main(argv)
