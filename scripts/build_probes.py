"""Compile tests/probes/*.pyx into build/probes, as setup.py compiles the core. Only what changed is compiled."""

import os
import runpy
from pathlib import Path

from setuptools import Distribution


def main() -> None:
    os.chdir(Path(__file__).resolve().parents[1])
    core = runpy.run_path("setup.py")
    probes = core["extensions"]("edgetrack_probes", Path("tests/probes").glob("*.pyx"))
    for probe in probes:
        probe.extra_compile_args.append("-O1")  # Their speed does not matter, and this compiles in far less time.
    if probes:
        command = core["BuildExtensions"](Distribution({"ext_modules": probes}))
        command.build_lib = "build/probes"
        command.ensure_finalized()
        command.run()


if __name__ == "__main__":
    main()
