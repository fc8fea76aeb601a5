"""Load the compiled test probes. They are built into the checkout, so edgetrack itself may be installed anywhere."""

import functools
import importlib.util
import sysconfig
from pathlib import Path
from types import ModuleType

import pytest

from edgetrack.tracking import _native

_FOLDER = Path(__file__).parents[2] / "build" / "probes" / "edgetrack_probes"
_BUILDS = ["baseline", "wide"] if _native.load("cpu").runs_wide_build() else ["baseline"]
_BUILD_IN_USE = _native.load("cpu").__name__.rpartition(".")[2].removesuffix("_cpu")


def load_probe(module: str) -> ModuleType:
    """tests/probes/MODULE.pyx, in the vector build that the tracker uses."""
    return _load(module, _BUILD_IN_USE)


def in_each_build(module: str) -> pytest.MarkDecorator:
    """Run a test once for each vector build that this CPU can run, passing the module as `probe`."""
    return pytest.mark.parametrize("probe", [_load(module, build) for build in _BUILDS], ids=_BUILDS)


@functools.cache
def _load(module: str, build: str) -> ModuleType:
    path = _FOLDER / f"{build}_{module}{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not path.exists():
        raise ImportError(f"{path} is missing: run scripts/test, or python scripts/build_probes.py")
    spec = importlib.util.spec_from_file_location(f"{_FOLDER.name}.{build}_{module}", path)
    probe = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(probe)
    return probe
