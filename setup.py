"""Compile the Cython modules: each is translated to C once, then compiled per vector build. See docs/development.md."""

import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import Cython
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("cython_src")
GENERATED = Path("build/c")
DIRECTIVES = "language_level=3,boundscheck=False,wraparound=False,cdivision=True,auto_pickle=False,binding=False"
# Wrapping integers and unfused floats are what make every CPU give the same bits.
# The hot loops use vectors already. GCC 12's own vectoriser gains nothing, and under some flags changes the boxes.
EXACT_FLAGS = ["-fwrapv", "-ffp-contract=off", "-fno-tree-vectorize"]
COMMON_FLAGS = ["-O3", "-funroll-loops", "-g0", *EXACT_FLAGS, "-fno-strict-aliasing", "-Wno-unused-function"]
SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MEGABYTES_PER_JOB = 330


@cache
def compiler_target() -> str:
    """Ask the compiler: the kernel's name is wrong on 32-bit Pi systems and in cross builds."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    return subprocess.check_output([*compiler, "-dumpmachine"], text=True).strip()


def vector_builds() -> dict[str, list[str]]:
    target = compiler_target()
    if target.startswith("x86_64"):
        return {"baseline": ["-mssse3"], "wide": ["-mavx2"]}
    if target.startswith("arm") and "eabi" in target:
        return {"baseline": [], "wide": ["-march=armv7-a", "-mfpu=neon"]}
    return {"baseline": []}


class VectorBuild(Extension):
    """One vector build of a Cython module, importable as PACKAGE.BUILD_MODULE."""

    def __init__(self, package: str, build: str, pyx: Path) -> None:
        checked = bool(os.environ.get("EDGETRACK_CHECKED"))
        self.pyx, self.cython_name = pyx, f"{package}.{pyx.stem}"
        name = f"{build}_{pyx.stem}"
        super().__init__(
            f"{package}.{name}",
            [str(GENERATED / compiler_target() / f"{name}.c")],
            include_dirs=[str(SOURCES)],
            # Python finds a module's entry point by its file name, which differs between the builds.
            define_macros=[(f"PyInit_{pyx.stem}", f"PyInit_{name}")],
            depends=[str(GENERATED / f"{pyx.stem}.c")],
            extra_compile_args=COMMON_FLAGS + vector_builds()[build] + ["-O1", "-g1", *SANITIZER_FLAGS] * checked,
            extra_link_args=SANITIZER_FLAGS * checked,
        )

    def write_source(self) -> None:
        """A stub gives each build its own object file. It names the flags, so that changing one recompiles."""
        stub = Path(self.sources[0])
        text = f'// {shlex.join(self.extra_compile_args)}\n#include "../{self.pyx.stem}.c"\n'
        if not stub.exists() or stub.read_text() != text:
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text(text)


def extensions(package: str, sources: Iterable[Path]) -> list[VectorBuild]:
    only = os.environ.get("EDGETRACK_MODULES", "").split()
    chosen = [pyx for pyx in sorted(sources) if not only or pyx.stem in only]
    return [VectorBuild(package, build, pyx) for pyx in chosen for build in vector_builds()]


def dependencies(pyx: Path) -> list[Path]:
    """The module, what it includes, and every file of each folder that it cimports from, directly or not."""
    found = [pyx]
    for path in found:
        text = path.read_text(encoding="utf-8")
        named = []
        for package in re.findall(r"^\s*(?:from|cimport) +(\w+)", text, re.MULTILINE):
            named += [SOURCES / f"{package}.pxd", *(SOURCES / package).rglob("*.pxd")]
        for file in re.findall(r'^\s*(?:include|cdef extern from) +"(.+?)"', text, re.MULTILINE):
            named += [path.parent / file, SOURCES / file]
        found += sorted({file for file in named if file.is_file()} - set(found))
    return found


def translate(module: str, pyx: Path) -> None:
    """Run Cython if a source's content has changed. It gets its own process, to free its memory for the compiler."""
    output, stamp = GENERATED / f"{pyx.stem}.c", GENERATED / f"{pyx.stem}.sha256"
    options = ["--module-name", module, "--include-dir", str(SOURCES), "--directive", DIRECTIVES]
    inputs = [Cython.__version__, options, *((str(path), path.read_bytes()) for path in dependencies(pyx))]
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if output.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Translating {pyx}", flush=True)
    GENERATED.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    if subprocess.call([sys.executable, "-m", "cython", *options, "--output-file", output, pyx]):
        sys.exit(f"Cython could not translate {pyx}")
    stamp.write_text(digest)


def job_count() -> int:
    """One job to a core, as far as free memory allows. A Pi Zero 2 has four cores and memory for one."""
    try:
        kilobytes = int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0])
    except (OSError, IndexError):
        return 1
    return max(1, min(len(os.sched_getaffinity(0)), kilobytes // 1024 // MEGABYTES_PER_JOB))


class BuildExtensions(build_ext):
    def run(self) -> None:
        self.parallel = self.parallel or job_count()
        modules = {extension.cython_name: extension.pyx for extension in self.extensions}
        with ThreadPoolExecutor(self.parallel) as pool:
            list(pool.map(translate, modules, modules.values()))
        for extension in self.extensions:
            extension.write_source()
        super().run()


if __name__ == "__main__":
    setup(
        ext_modules=extensions("edgetrack.tracking._native", SOURCES.glob("*.pyx")),
        cmdclass={"build_ext": BuildExtensions},
    )
