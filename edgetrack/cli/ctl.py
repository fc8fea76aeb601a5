"""`edgetrack ctl`: see and change the targets of a running edgetrack, through its API."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from edgetrack.cli.arguments import Parser, shield_negative_boxes
from edgetrack.commands import IDS
from edgetrack.control import ControlError, access
from edgetrack.control.client import Client
from edgetrack.outputs.new_file import already_exists
from edgetrack.pipeline import values
from edgetrack.pipeline.settings import checked
from edgetrack.system.errors import EdgetrackError
from edgetrack.tracking.target import Target, TargetError

_read_id = values.whole(*IDS)
_READERS: dict[str, values.Reader] = {
    "id": _read_id,
    "which": values.or_word("all", None, _read_id),
    "box": values.box_or_point,
    "frame": values.whole(0, 2**53),
    "port": values.whole(*values.PORTS),
    "url": lambda text: access.Access.from_url(str(text)),
}


def build_parser() -> Parser:
    # Each action takes these too, so they may stand before or after it.
    place = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    place.add_argument("--url", help="the page's whole address, for another machine (default: $EDGETRACK_URL)")
    place.add_argument("--state-directory", type=Path, metavar="FOLDER", help="the one that edgetrack was given")
    place.add_argument("--port", help="choose among several that run on this machine")
    parser = Parser(
        prog="edgetrack ctl",
        description="See and change the targets of an edgetrack that runs with --web: your own, or else the service.",
        epilog="A failure changes no target, and exits with 1, or with 2 for a bad argument.",
        parents=[place],
    )
    actions = parser.add_subparsers(dest="action", metavar="ACTION")

    def action(name: str, text: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=text, description=text, parents=[place])

    action("status", "show the state and the targets (the default)").add_argument("--json", action="store_true")
    url = action("url", "print the page's address, with its token")
    url.add_argument("--view", action="store_true", help="print the video's address, whose token can only watch")
    url.add_argument("--boxes", action="store_true", help="the same, with the boxes drawn on the video")
    snapshot = action("snapshot", "save a picture, and print its frame number")
    add = action("add", "follow what is in a box or at a point, and print its id")
    add.add_argument("box", metavar="X,Y[,W,H]")
    add.add_argument("--label", metavar="TEXT", help="a name for it, in the status, the table and the events")
    add.add_argument("--frame", metavar="N", help="it is on this snapshot, not on the newest frame")
    action("drop", "stop following a target").add_argument("which", metavar="ID|all")
    save = action("save", "save a target to a file")
    save.add_argument("id", metavar="ID")
    load = action("load", "search for a saved target, and print its id")
    load.add_argument("file", metavar="FILE")
    for each in (add, load):
        each.add_argument("--id", help="replace this target, or use this id")
    for each in (snapshot, save):
        each.add_argument("file", metavar="FILE", help="- is standard output")
        each.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    action("pause", "pause a clip")
    action("play", "go on with a clip")
    return parser


def main(argv: list[str]) -> int:
    try:
        return _run(argv)
    except EdgetrackError as error:
        raise type(error)(access.without_tokens(error.problem), error.hint) from None


def _run(argv: list[str]) -> int:
    options = vars(build_parser().parse_args(shield_negative_boxes(argv)))
    if not options.keys() & {"url", "state_directory", "port"}:
        options["url"] = os.environ.get("EDGETRACK_URL") or None
    for name, read in _READERS.items():
        if options.get(name) is not None:
            options[name] = checked("the id" if name == "which" else f"the {name}", read, options[name])
    server = options.get("url") or access.find(options.get("state_directory"), options.get("port"))
    try:
        _act(server, argparse.Namespace(**options))
    except TargetError as error:
        raise ControlError(str(error)) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ControlError(f"cannot use {options['file']}: {error.strerror}") from None
    return 0


def _act(server: access.Access, options: argparse.Namespace) -> None:
    client = Client(server)
    if options.action in ("snapshot", "save") and os.path.isfile(options.file) and not options.overwrite:
        raise already_exists(Path(options.file))
    match options.action:
        case "url":
            print(server.view_url(options.boxes) if options.view or options.boxes else server.url)
        case "snapshot":
            picture, status = client.snapshot()
            if options.file == "-":
                sys.stdout.buffer.write(picture)
            else:
                Path(options.file).write_bytes(picture)
            print(status["frame"], file=sys.stderr if options.file == "-" else sys.stdout)
        case "add":
            print(client.add(options.box, options.frame, options.id, options.label))
        case "drop":
            client.drop(options.which)
        case "save" if options.file == "-":
            sys.stdout.buffer.write(client.save(options.id))
        case "save":
            Target.from_bytes(client.save(options.id)).save(options.file)
        case "load":
            print(client.load(Target.load(options.file).to_bytes(), options.id))
        case "pause" | "play":
            client.pause(options.action == "pause")
        case _:
            status = client.status()
            print(json.dumps(status) if vars(options).get("json") else _described(status))


def _described(status: dict[str, Any]) -> str:
    state, targets = status["state"].replace("_", " "), status["targets"]
    if len(targets) > 1:
        state = f"tracking {sum(target['state'] == 'tracking' for target in targets)} of {len(targets)}"
    halt = "ended" if status.get("ended") else "paused"
    pace = halt if status["paused"] else f"{status['rate']:.1f} frames/s, latency {status['latency'] * 1e3:.1f} ms"
    lines = ["{}, frame {}, {}x{}, {}".format(state, status["frame"], *status["size"], pace)]
    for target in targets:
        box = ",".join(f"{number:.0f}" for number in target["box"])
        line = f"{target['id']:3}  {target['state']:8}  box {box:16}  confidence {target['confidence']:.2f}"
        line += "  bearing {:+.1f},{:+.1f}".format(*target["bearing"]) if target.get("bearing") else ""
        lines.append(f"{line}  {target['label']}" if target.get("label") else line)
    return "\n".join(lines)
