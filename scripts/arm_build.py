"""Cross-compile edgetrack for Debian Bookworm on ARM, and run Python on it under qemu-user.

Everything is kept under build/arm, so a second run compiles only what changed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parent.parent
CACHE = PROJECT / "build" / "arm"
PYTHON = "python3.11"


class Target(NamedTuple):
    architecture: str
    triplet: str
    qemu: str
    cpu: str
    vector_path: str
    flags: str = ""

    @property
    def root(self) -> Path:
        return CACHE / self.architecture / "root"

    @property
    def site(self) -> Path:
        """The folder that holds the built package."""
        return CACHE / self.architecture / "site"


# 32-bit Raspberry Pi OS compiles for ARMv6, whatever the board.
_ARM32 = Target("armhf", "arm-linux-gnueabihf", "qemu-arm-static", "cortex-a7", "neon", "-marm -march=armv6 -mfpu=vfp")
TARGETS = {
    "arm64": Target("arm64", "aarch64-linux-gnu", "qemu-aarch64-static", "cortex-a53", "neon"),
    "arm32": _ARM32,
    "arm32-no-neon": _ARM32._replace(cpu="cortex-a7,neon=off", vector_path="scalar"),
}


def build(target: Target) -> None:
    missing = [tool for tool in ("mmdebstrap", f"{target.triplet}-gcc", target.qemu) if not shutil.which(tool)]
    if missing:
        sys.exit(f"Missing {', '.join(missing)}. docs/architecture.md lists the packages to install.")
    if not target.root.exists():
        _unpack_root(target)
    folder = target.root.parent
    # The wrapper adds line tables, for counting by function. They do not change the code.
    compiler = folder / "cc"
    compiler.write_text(
        f'#!/bin/sh\nexec {target.triplet}-gcc {target.flags} -I"{target.root}/usr/include/{PYTHON}" '
        f'-idirafter "{target.root}/usr/include" "$@" -g1\n'
    )
    compiler.chmod(0o755)
    # The target's own build settings, as Debian's cross builds use them.
    settings = f"_sysconfigdata__{target.triplet}"
    shutil.copy(target.root / "usr/lib" / PYTHON / f"{settings}.py", folder)
    # The probes serve only the tests.
    modules = [source.stem for source in PROJECT.glob("cython_src/*.pyx") if not source.stem.startswith("probe")]
    environment = {"EDGETRACK_MODULES": " ".join(modules), **os.environ} | {
        "CC": str(compiler),
        "LDSHARED": f"{compiler} -shared",
        "PYTHONPATH": str(folder),
        "_PYTHON_SYSCONFIGDATA_NAME": settings,
    }
    command = ["setup.py", "--quiet", "build_ext", f"--build-lib={target.site}", f"--build-temp={folder / 'objects'}"]
    subprocess.run([sys.executable, *command], cwd=PROJECT, env=environment, check=True)
    shutil.copytree(
        PROJECT / "edgetrack",
        target.site / "edgetrack",
        ignore=shutil.ignore_patterns("*.so", "__pycache__"),
        dirs_exist_ok=True,
    )


def python_command(target: Target, *qemu_options: str) -> list[str]:
    """The command that starts the target's Python with the built package on its path."""
    # No package script ran in the root, so the links to BLAS and LAPACK were never made.
    libraries = ":".join(f"{target.root}/usr/lib/{target.triplet}/{name}" for name in ("blas", "lapack"))
    return [
        *(target.qemu, "-cpu", target.cpu, "-L", str(target.root), *qemu_options),
        *("-E", f"LD_LIBRARY_PATH={libraries}", "-E", f"PYTHONPATH={target.site}", "-U", "EDGETRACK_VECTOR"),
        *(f"{target.root}/usr/bin/{PYTHON}", "-s", "-P"),
    ]


def _unpack_root(target: Target) -> None:
    mirror = subprocess.check_output([PROJECT / "scripts/debian-mirror"], text=True).strip()
    partial = target.root.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.parent.mkdir(parents=True, exist_ok=True)
    options = ["--quiet", "--variant=extract", "--skip=check/qemu", "--include=python3-numpy,libpython3-dev"]
    subprocess.run(["mmdebstrap", *options, f"--arch={target.architecture}", "bookworm", partial, mirror], check=True)
    partial.rename(target.root)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"Usage: arm_build.py {'|'.join(TARGETS)} [PYTHON_ARGUMENT]...")
    chosen = TARGETS[sys.argv[1]]
    build(chosen)
    if sys.argv[2:]:
        sys.exit(subprocess.call([*python_command(chosen), *sys.argv[2:]]))
