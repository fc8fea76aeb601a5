"""Choose between the builds of the compiled core. All come from one source and give the same results."""

import functools
import importlib
import os
from types import ModuleType


@functools.cache
def _build() -> str:
    choice = os.environ.get("EDGETRACK_VECTOR") or "auto"
    if choice not in ("auto", "baseline"):
        raise ValueError(f"EDGETRACK_VECTOR must be auto or baseline; got {choice!r}")
    cpu = importlib.import_module(f"{__name__}.baseline_cpu")
    if not cpu.runs_baseline_build():
        raise RuntimeError("edgetrack needs SSSE3 on x86-64. In a virtual machine, pass the host's CPU type through")
    return "wide" if choice == "auto" and cpu.runs_wide_build() else "baseline"


def load(module: str) -> ModuleType:
    """Import the fastest build of a compiled module that this CPU can run."""
    return importlib.import_module(f"{__name__}.{_build()}_{module}")


def vector_path() -> str:
    """The vector instructions in use: "avx2", "ssse3", "neon" or "scalar"."""
    return str(load("cpu").vector_path())
