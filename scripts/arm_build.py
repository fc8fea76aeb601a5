"""Cross-compile a wheel for an ARM system, install it with that system's pip, and run Python there under qemu-user.

Everything is kept under build/arm, so a second run compiles only what changed. The systems' packages come from apt's
mirror, or from DEBIAN_MIRROR.
"""

import functools
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parent.parent
CACHE = PROJECT / "build" / "arm"
PYTHON_VERSIONS = {"bookworm": "3.11", "trixie": "3.13"}


class Architecture(NamedTuple):
    debian_name: str
    triplet: str
    qemu: str
    machines: tuple[str, ...]  # every answer of `uname -m` under which pip must accept the wheel
    platform_tag: str
    compile_flags: str = ""
    link_flags: str = ""


ARM64 = Architecture("arm64", "aarch64-linux-gnu", "qemu-aarch64-static", ("aarch64",), "linux_aarch64")
ARM32 = Architecture(
    "armhf",
    "arm-linux-gnueabihf",
    "qemu-arm-static",
    ("armv6l", "armv7l", "armv8l", "aarch64"),  # The last two are a 32-bit system under a 64-bit kernel.
    "linux_armv6l.linux_armv7l.linux_armv8l",
    # 32-bit Raspberry Pi OS compiles for ARMv6, whatever the board.
    "-marm -march=armv6 -mfpu=vfp",
    # Debian's start files and static libgcc are ARMv7 code. The modules need no start files, and can divide by
    # calling the board's own libgcc. Its folder comes first, since the host's Python may bring a libgcc too.
    "-nostartfiles -nodefaultlibs -L/usr/arm-linux-gnueabihf/lib -Wl,--no-as-needed -l:libgcc_s.so.1 -lm -lc",
)


class System(NamedTuple):
    """A Debian release on an architecture, standing in for the Raspberry Pi OS that is based on it."""

    release: str
    architecture: Architecture

    @property
    def python(self) -> str:
        return f"python{PYTHON_VERSIONS[self.release]}"

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.release}-{self.architecture.debian_name}"

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def site(self) -> Path:
        """Where the wheel is installed."""
        return self.folder / "site"


class Target(NamedTuple):
    system: System
    cpu: str
    vector_path: str  # the one that this CPU must select


TARGETS = {
    f"{name}{suffix}": Target(System(release, architecture), cpu, vector_path)
    for release, suffix in (("bookworm", ""), ("trixie", "-trixie"))
    for name, architecture, cpu, vector_path in (
        ("arm64", ARM64, "cortex-a53", "neon"),
        ("arm32", ARM32, "cortex-a7", "neon"),
        ("arm32-no-neon", ARM32, "cortex-a7,neon=off", "scalar"),
    )
}


def python_command(target: Target, *qemu_options: str) -> list[str]:
    """The command that starts the target's Python with the installed package on its path."""
    system, architecture = target.system, target.system.architecture
    # No package script ran in the root, so the links to BLAS and LAPACK were never made.
    libraries = ":".join(f"{system.root}/usr/lib/{architecture.triplet}/{name}" for name in ("blas", "lapack"))
    return [
        *(architecture.qemu, "-cpu", target.cpu, "-L", str(system.root), *qemu_options),
        *("-E", f"LD_LIBRARY_PATH={libraries}", "-E", f"PYTHONPATH={system.site}", "-U", "EDGETRACK_VECTOR"),
        *(f"{system.root}/usr/bin/{system.python}", "-s", "-P"),
    ]


def pip_install(system: System, wheel: Path, *options: str, machine: str = "") -> None:
    """Run the system's own pip, which takes the kernel's architecture to be `machine` if that is given."""
    target = next(target for target in TARGETS.values() if target.system == system)
    platform = ("-E", f"_PYTHON_HOST_PLATFORM=linux-{machine}") if machine else ()
    pip = [*python_command(target, *platform), "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    offline = ["--quiet", "--root-user-action=ignore", "--no-index", "--no-deps", "--no-compile"]
    _run([*pip, *offline, f"--target={system.site}", *options, wheel], PIP_CONFIG_FILE=os.devnull)


@functools.cache
def install(system: System, line_tables: bool = False) -> Path:
    """Build the working tree's wheel, install it and return it. Line tables do not change the code."""
    architecture = system.architecture
    tools = ("mmdebstrap", f"{architecture.triplet}-gcc", architecture.qemu)
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        sys.exit(f"Missing {', '.join(missing)}. docs/development.md lists the packages to install.")
    if not system.root.exists():
        _unpack_root(system)
    wheel = _build_wheel(system, line_tables)
    shutil.rmtree(system.site, ignore_errors=True)
    pip_install(system, wheel)
    if architecture == ARM32:
        _require_armv6(system)
    return wheel


def _unpack_root(system: System) -> None:
    mirror = subprocess.check_output([PROJECT / "scripts/debian-mirror"], text=True).strip()
    partial = system.root.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.parent.mkdir(parents=True, exist_ok=True)
    options = ["--variant=extract", "--skip=check/qemu", "--include=python3-numpy,python3-pip,libpython3-dev"]
    _run(["mmdebstrap", *options, f"--arch={system.architecture.debian_name}", system.release, partial, mirror])
    # Trixie's programs look for their loader in /lib, a link that no extracted package provides.
    if not (partial / "lib").exists():
        (partial / "lib").symlink_to("usr/lib")
    partial.rename(system.root)


def _build_wheel(system: System, line_tables: bool) -> Path:
    work = system.folder / ("with-line-tables" if line_tables else "release")
    work.mkdir(exist_ok=True)
    # setuptools packs whatever an earlier build left here, so keep only the compiled modules that still have a source.
    modules = {pyx.stem for pyx in PROJECT.glob("cython_src/*.pyx")}
    for file in [*work.glob("lib*/**/*.*"), *work.glob("*.whl")]:
        if not (file.suffix == ".so" and file.name.partition(".")[0].partition("_")[2] in modules):
            file.unlink()
    relative = work.relative_to(PROJECT)
    (work / "setup.cfg").write_text(f"[build]\nbuild_base = {relative}\n[egg_info]\negg_base = {relative}\n")
    _run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check", f"--outdir={work}"],
        **_cross_environment(system, work / "cc", line_tables),
        DIST_EXTRA_CONFIG=str(work / "setup.cfg"),
    )
    # setuptools names the wheel after the Python that ran it.
    python_tag = "cp" + PYTHON_VERSIONS[system.release].replace(".", "")
    tags = [f"--python-tag={python_tag}", f"--abi-tag={python_tag}", "--platform-tag", system.architecture.platform_tag]
    _run([sys.executable, "-m", "wheel", "tags", "--remove", *tags, *work.glob("*.whl")])
    return next(work.glob("*.whl"))


def _cross_environment(system: System, compiler: Path, line_tables: bool) -> dict[str, str]:
    """Make setuptools compile as the system's own Python would. Writes the `compiler` script."""
    architecture, headers = system.architecture, system.root / "usr/include"
    settings_file = next((system.root / "usr/lib" / system.python).glob("_sysconfigdata_*.py"))
    settings = runpy.run_path(str(settings_file))["build_time_vars"]
    # A script, because the system's headers must come before this Python's, and -g1 after setup.py's -g0.
    includes = shlex.join([f"-I{headers / system.python}", "-idirafter", str(headers)])
    debug = "-g1" if line_tables else ""
    compiler.write_text(
        f'#!/bin/sh\nexec {architecture.triplet}-gcc {architecture.compile_flags} {includes} "$@" {debug}\n'
    )
    compiler.chmod(0o755)
    return {
        "CC": shlex.quote(str(compiler)),
        "CFLAGS": settings["CFLAGS"],
        "LDSHARED": f"{shlex.quote(str(compiler))} -shared {architecture.link_flags}",
        "SETUPTOOLS_EXT_SUFFIX": settings["EXT_SUFFIX"],
        "EDGETRACK_MODULES": "",
        "EDGETRACK_CHECKED": "",
    }


def _require_armv6(system: System) -> None:
    """Debian's Python needs ARMv7, so emulation cannot show this. The linker records the newest input's CPU."""
    for module in system.site.rglob("baseline_*.so"):
        attributes = subprocess.check_output([f"{ARM32.triplet}-readelf", "--arch-specific", module], text=True)
        needs = re.findall(r"Tag_(?:CPU|FP|Advanced_SIMD)_arch: (.*)", attributes)
        if needs != ["v6", "VFPv2"]:
            sys.exit(f"{module.name} would not run on an ARMv6 board: it needs {', '.join(needs)}")


def _run(command: list[str | Path], **environment: str) -> None:
    """Show the output only if the command fails."""
    done = subprocess.run(command, cwd=PROJECT, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}Failed: {shlex.join(map(str, command))}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"Usage: arm_build.py {'|'.join(TARGETS)} [PYTHON_ARGUMENT]...")
    chosen = TARGETS[sys.argv[1]]
    install(chosen.system)
    if sys.argv[2:]:
        sys.exit(subprocess.call([*python_command(chosen), *sys.argv[2:]]))
