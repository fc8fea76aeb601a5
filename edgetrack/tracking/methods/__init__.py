"""The tracking methods, and how many components each preset gives them."""

import importlib
from collections.abc import Sequence
from typing import Protocol, TypeAlias

from edgetrack.tracking.frames import Box, Frame
from edgetrack.tracking.keyframes import Keyframe

DEFAULT_METHOD = "fields"
PRESETS = ("fast", "balanced", "accurate")
MIN_COMPONENTS, MAX_COMPONENTS = 4, 100
MAX_SEED = 2**64 - 1

# Each method's module in this package, and its component count under each preset.
_METHOD_TABLE = {
    "fields": ("fields", (12, 30, 76)),
    "gramil": ("gramil", (25, 50, 100)),
    "mil": ("boosted", (25, 50, 100)),
    "wmil": ("boosted", (8, 15, 30)),
    "iwmil": ("boosted", (8, 15, 30)),
}
METHODS = tuple(_METHOD_TABLE)

AGREES, DISPUTES, OVERRULES = 1, 2, 3
"""What a detection says of the track, as in cython_src/common/motion.pxd."""

Step: TypeAlias = tuple[Box, bool, float, tuple[float, float]]
"""The box, whether the target is lost, the confidence and the velocity."""


class Engine(Protocol):
    """One track in the compiled core. It trusts its input: only `Tracker` may call it."""

    @property
    def memory_bytes(self) -> int: ...

    def start(self, frame: Frame, box: Box) -> None: ...

    def step(self, frame: Frame, microseconds: int, defer: bool = False) -> Step: ...

    def catch_up(self, frame: Frame) -> None:
        """Do what a step on this frame has deferred."""

    def correct(self, box: Box, verdict: int) -> None:
        """A detection puts the target in this box. The next step acts on it."""

    def keyframe_pixels(self) -> list[Keyframe]:
        """Pictures of the target, oldest first."""

    def resume(self, keyframes: Sequence[Frame], box: Box) -> None:
        """In place of `start`: learn the target from its keyframes. It is then lost, and was last seen at `box`."""

    def time_stages(self) -> None: ...

    def stage_seconds(self) -> dict[str, float]: ...


def preset_components(method: str, preset: str) -> int:
    return _METHOD_TABLE[method][1][PRESETS.index(preset)]


def new_engine(method: str, components: int, seed: int) -> Engine:
    module = importlib.import_module(f"{__name__}.{_METHOD_TABLE[method][0]}")
    engine: Engine = module.new_engine(method, components, seed)
    return engine
