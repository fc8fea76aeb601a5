"""Compile each module of cython_src once per vector build. See docs/architecture.md."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("cython_src")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
}
# Wrapping integers and unfused floats are what make every CPU give the same bits.
COMMON_FLAGS = ["-O3", "-g0", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-Wno-unused-function"]
CHECKED_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def vector_builds() -> dict[str, list[str]]:
    """Ask the compiler for the target: the kernel's name is wrong on 32-bit Pi systems and in cross builds."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    target = subprocess.check_output([*compiler, "-dumpmachine"], text=True)
    if target.startswith("x86_64"):
        return {"baseline": ["-mssse3"], "wide": ["-mavx2"]}
    if target.startswith("arm") and "eabi" in target:
        return {"baseline": [], "wide": ["-march=armv7-a", "-mfpu=neon"]}
    return {"baseline": []}


def extensions(build: str, vector_flags: list[str]) -> list[Extension]:
    checked = bool(os.environ.get("EDGETRACK_CHECKED"))
    only = os.environ.get("EDGETRACK_MODULES", "").split()
    modules = [
        Extension(
            f"edgetrack.tracking._native.{build}_{source.stem}",
            [str(source)],
            include_dirs=[str(SOURCES)],
            depends=[str(SOURCES / "common/vector.h")],
            extra_compile_args=COMMON_FLAGS + vector_flags + (["-O1", "-g1", *CHECKED_FLAGS] if checked else []),
            extra_link_args=CHECKED_FLAGS if checked else [],
        )
        for source in sorted([*SOURCES.glob("*.pyx"), *Path("tests/probes").glob("*.pyx")])
        if not only or source.stem in only
    ]
    return cythonize(modules, build_dir=f"build/{build}", include_path=[str(SOURCES)], compiler_directives=DIRECTIVES)


setup(ext_modules=[module for build, flags in vector_builds().items() for module in extensions(build, flags)])
