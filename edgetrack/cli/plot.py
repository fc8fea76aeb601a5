"""`edgetrack plot`: draw the paths in a table."""

import argparse
from pathlib import Path

from edgetrack.cli.arguments import Parser
from edgetrack.evaluation.path_plot import plot_paths
from edgetrack.outputs.new_file import check_new_file

_SUFFIXES = (".png", ".svg", ".pdf")


def main(argv: list[str]) -> int:
    parser = Parser(prog="edgetrack plot", description="Plot each target's path, and its x and y against time.")
    parser.add_argument("table", type=Path, metavar="TABLE.csv", help="one that --output wrote")
    parser.add_argument("picture", type=_picture, metavar="PLOT.png")
    parser.add_argument("--overwrite", action="store_true", help="replace the plot if it exists")
    options = parser.parse_args(argv)
    check_new_file(options.picture, options.overwrite)
    plot_paths(options.table, options.picture)
    return 0


def _picture(name: str) -> Path:
    if Path(name).suffix.lower() not in _SUFFIXES:
        raise argparse.ArgumentTypeError(f"its name must end in one of {', '.join(_SUFFIXES)}")
    return Path(name)
