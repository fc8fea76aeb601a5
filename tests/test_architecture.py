"""Imports run one way, down the layers. Those inside functions and for type checking count too."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest
from app_support import output_of

import edgetrack

PACKAGE = Path(edgetrack.__file__).parent
# From the bottom up. A part may import those in the layers below, but not the others in its own.
LAYERS = [
    {"tracking"},
    {"__init__", "system"},
    {"commands", "media", "acquire", "pointing"},
    {"sources", "outputs", "targets"},
    {"recording", "control"},
    {"pipeline"},
    {"evaluation", "doctor"},
    {"cli"},
    {"__main__"},
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(("edgetrack", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def part_of(module):
    return [*module.split("."), "__init__"][1]


def imports_in(source, package):
    """The modules of edgetrack that the source names. `from a import b` names a.b if that is a module, or else a."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base for alias in node.names}
    return {name for name in names if name.partition(".")[0] == "edgetrack"}


def imports_of(module):
    path = MODULES[module]
    return imports_in(path.read_text(), module if path.stem == "__init__" else module.rpartition(".")[0])


def test_every_form_of_import_is_seen():
    source = "import edgetrack.cli\ndef f():\n from edgetrack import commands, Tracker\n from ..pipeline import loop"
    assert imports_in(source, "edgetrack.sources") == (
        {"edgetrack", "edgetrack.cli", "edgetrack.commands", "edgetrack.pipeline.loop"}
    )


def test_every_part_has_a_layer():
    assert set(map(part_of, MODULES)) == set(LEVELS)


@pytest.mark.parametrize("part", sorted(LEVELS))
def test_a_part_imports_only_itself_and_lower_layers(part):
    wrong = [
        f"{module} imports {name}"
        for module in MODULES
        if part_of(module) == part
        for name in imports_of(module)
        if part_of(name) != part and LEVELS[part_of(name)] >= LEVELS[part]
    ]
    assert not wrong


def test_tracking_imports_no_other_part():
    imported = {name for module in MODULES if part_of(module) == "tracking" for name in imports_of(module)}
    assert set(map(part_of, imported)) == {"tracking"}


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: imports_of(module) - {module} for module in MODULES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(MODULES)


def loaded_by(program):
    """The modules that the program loads beyond numpy's and the standard library's."""
    listing = "print(*(m for m in set(sys.modules) - before if m.partition('.')[0] not in sys.stdlib_module_names))"
    printed = output_of(
        "-c", f"import sys, numpy.typing, fake_picamera2; before = set(sys.modules); {program}; {listing}"
    )
    # Cython's modules register a shared runtime, and Python 3.15 leaves one of its own modules off its list.
    no_libraries = "cython_runtime", "_cython_", "_missing_stdlib_info"
    return {name for name in printed.splitlines()[-1].split() if not name.startswith(no_libraries)}


def test_importing_edgetrack_loads_only_tracking():
    loaded = loaded_by("import edgetrack")
    assert {".".join(name.split(".")[:2]) for name in loaded} == {"edgetrack", "edgetrack.tracking"}


def test_a_plain_camera_run_loads_no_other_library_and_no_optional_part():
    argv = ["--camera", "--box", "10,10,40,40", "--frames", "2"]
    camera = "fake_picamera2.install().sensors[0].scene = lambda _, w, h: numpy.zeros((h, w), 'uint8')"
    loaded = loaded_by(f"{camera}; from edgetrack.cli.main import main; assert main({argv}) == 0")
    assert {name.partition(".")[0] for name in loaded} == {"edgetrack", "picamera2", "libcamera"}
    assert not {part_of(name) for name in loaded} & {"recording", "evaluation", "doctor"}
    assert not {name for name in loaded if name.startswith("edgetrack.control.")}
