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
    return "wide" if choice == "auto" and cpu.runs_wide_build() else "baseline"


def load(module: str) -> ModuleType:
    """Import the fastest build of a compiled module that this CPU can run."""
    return importlib.import_module(f"{__name__}.{_build()}_{module}")


def vector_path() -> str:
    """The vector instructions in use: "avx2", "sse2", "neon" or "scalar"."""
    return str(load("cpu").vector_path())
