"""The public tracker: it checks its input and calls the core."""

import math
import operator
from collections.abc import Iterable
from typing import Literal, NamedTuple

from edgetrack.tracking import methods
from edgetrack.tracking.boxes import checked_box, in_frame
from edgetrack.tracking.correction import Corrector, TimedBox
from edgetrack.tracking.frames import Box, Frame, frame_size
from edgetrack.tracking.keyframes import Keyframe, has_colour, keyframe_as_frame
from edgetrack.tracking.methods.handover import resumed_engine
from edgetrack.tracking.target import FilePath, Target, rescaled

_DEFAULT_INTERVAL = 1 / 30
_LONGEST_INTERVAL = 60.0


class Result(NamedTuple):
    box: Box
    """(x, y, width, height) in pixels from the top left corner. While lost, only a guess."""
    state: Literal["tracking", "lost"]
    confidence: float
    """From 0 to 1."""
    velocity: tuple[float, float]
    """Of the box's centre, in pixels per second. Zero while lost."""


class Tracker:
    """Follows one object. Trackers share no state, so each thread may run its own.

    `preset` trades speed for accuracy by choosing the number of components, and `components` (4 to 100)
    sets that number directly. The same frames, times and `seed` give the same results on every CPU.
    """

    def __init__(
        self,
        method: str = methods.DEFAULT_METHOD,
        preset: str | None = None,
        components: int | None = None,
        seed: int = 0,
    ) -> None:
        self.method = _one_of("method", method, methods.METHODS)
        preset = _one_of("preset", "balanced" if preset is None else preset, methods.PRESETS)
        if components is None:
            components = methods.preset_components(method, preset)
        self.components = _whole_number("components", components, methods.MIN_COMPONENTS, methods.MAX_COMPONENTS)
        self.seed = _whole_number("seed", seed, 0, methods.MAX_SEED)
        self._engine: methods.Engine | None = None
        self._size = (0, 0)
        self._box: Box = (0, 0, 0, 0)
        self._time: float | None = None
        self._clock = 0.0  # The last frame's time, counted on where none is given.
        self._corrector = Corrector()
        self._resumed: Target | None = None  # Until the next frame shows its size and whether it has colour.
        self._originals: dict[int, Keyframe] = {}

    def __getstate__(self) -> object:
        """For `copy` and `pickle`. A shallow copy would share the engine, and each update would disturb the other."""
        if self._engine:
            raise TypeError("a started tracker cannot be copied: give its target() to another tracker's resume")
        return vars(self)

    def init(self, frame: Frame, box: Iterable[float], time: float | None = None) -> Result:
        """Start on the object in `box`, (x, y, width, height), forgetting any earlier one."""
        size = frame_size(frame)
        box = checked_box(box, size)
        time = checked_time(time)
        engine = methods.new_engine(self.method, self.components, self.seed)
        engine.start(frame, box)
        self._engine, self._size, self._box, self._time = engine, size, box, time
        self._resumed, self._originals = None, {}
        self._clock, self._corrector = time or 0.0, Corrector()
        self._corrector.record(self._clock, box, lost=False)
        return Result(box, "tracking", 1.0, (0.0, 0.0))

    def update(self, frame: Frame, time: float | None = None, *, defer: bool = False) -> Result:
        """Find the object in the next frame.

        `time` is the frame's capture time in seconds, on any clock. Where it is missing or does not
        advance, the frame counts as a thirtieth of a second after the last. With `defer`, the result comes sooner,
        and `catch_up` must follow.
        """
        engine = self._started()
        size = frame_size(frame)
        time = checked_time(time)
        if self._resumed is not None:
            if size != self._size or not has_colour(frame):
                engine = self._learn(self._resumed, size, has_colour(frame))
            self._resumed = None
        if size != self._size:
            raise ValueError(
                "frames must stay {}x{}, the size of the first; got {}x{}. Call init again to change size".format(
                    *self._size, *size
                )
            )
        interval = _DEFAULT_INTERVAL
        if time is not None and self._time is not None and time > self._time:
            interval = min(time - self._time, _LONGEST_INTERVAL)
        self._time, self._clock = time, self._clock + interval if time is None else time
        box, lost, confidence, velocity = engine.step(frame, round(interval * 1e6) or 1, defer)
        self._box = box = self._corrector.record(self._clock, box, lost)
        return Result(box, "lost" if lost else "tracking", confidence, velocity)

    def catch_up(self, frame: Frame) -> None:
        """Do the work that `update(frame, defer=True)` has left. The results are the same as without `defer`."""
        frame_size(frame)
        self._started().catch_up(frame)

    def correct(self, box: Iterable[float], time: float | None = None) -> None:
        """Say where the object was in the frame of this time, up to a second ago, or else in the last frame.

        The next `update` acts on it. One box far from a sound track is doubted, and a second one is believed.
        """
        engine, time = self._with_frames(time)
        box, verdict = self._corrector.fuse(TimedBox(time, checked_box(box, self._size)))
        engine.correct(self._startable(box), verdict)

    def box_at(self, time: float | None = None) -> Box:
        """The box in the frame nearest to this time, up to a second ago: the one to compare a detection with."""
        return self._corrector.box_at(self._with_frames(time)[1])

    def target(self) -> Target:
        """What has been learned so far. This only copies it, so it is cheap enough to call between frames."""
        keyframes = tuple(
            self._originals.get(hash(keyframe), keyframe) for keyframe in self._started().keyframe_pixels()
        )
        return self._resumed or Target(keyframes, self._startable(self._box), self._size)

    def resume(self, target: Target) -> None:
        """In place of `init`: search the coming frames, which may be of any size and kind, for an earlier target."""
        if not isinstance(target, Target):
            raise TypeError(f"resume takes an edgetrack.Target, and load takes a path; got {type(target).__name__}")
        self._learn(target, target.frame_size, in_colour=True)
        self._resumed = target

    def save(self, path: FilePath) -> None:
        """Write the target to a file that only its owner can read. A power cut leaves the old file or the new."""
        self.target().save(path)

    def load(self, path: FilePath) -> None:
        """Resume the target in a file. If that raises, the tracker keeps the target that it had."""
        self.resume(Target.load(path))

    @property
    def blocks(self) -> list[Box]:
        """The rectangles that the components look at, in the last frame's pixels. Only "fields" reports them."""
        x, y, w, h = self._box
        shares: list[Box] = getattr(self._engine, "blocks", list)()
        return [(x + left * w, y + top * h, width * w, height * h) for left, top, width, height in shares]

    @property
    def memory_bytes(self) -> int:
        """The size of this tracker's buffers, all of which `init` allocates."""
        return self._engine.memory_bytes if self._engine else 0

    def time_stages(self) -> None:
        """Time each stage of `update` from zero, until the next `init`."""
        self._started().time_stages()

    @property
    def stage_seconds(self) -> dict[str, float]:
        """Total time in each stage since `time_stages`."""
        return self._started().stage_seconds()

    def _learn(self, target: Target, size: tuple[int, int], in_colour: bool) -> methods.Engine:
        box = in_frame(rescaled(target.box, target.frame_size, size), size)
        frames = [keyframe_as_frame(keyframe, in_colour) for keyframe in target.keyframes]
        engine = resumed_engine(self.method, self.components, self.seed, frames, box)
        self._engine, self._size, self._box, self._time = engine, size, box, None
        self._corrector = Corrector()
        # The engine's keyframes are resampled copies. Saving those would blur a target a little at every restart.
        self._originals = dict(zip(map(hash, engine.keyframe_pixels()), target.keyframes, strict=True))
        return engine

    def _startable(self, box: Box) -> Box:
        """With its centre in the frame, and sides that the core can take."""
        return rescaled(box, self._size, self._size)

    def _with_frames(self, time: float | None) -> tuple[methods.Engine, float]:
        """The engine, which must have seen a frame, and the time that is meant."""
        engine, time = self._started(), checked_time(time)
        if self._resumed:
            raise RuntimeError("the tracker has seen no frame since its target was loaded: call update(frame) first")
        return engine, self._clock if time is None else time

    def _started(self) -> methods.Engine:
        if self._engine is None:
            raise RuntimeError("the tracker has no target: call init(frame, box) or load(path) first")
        return self._engine


def _one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def _whole_number(name: str, value: int, lowest: int, highest: int) -> int:
    accepted = f"{name} must be a whole number from {lowest} to {highest}; got {value!r}"
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(accepted) from None
    if not lowest <= number <= highest:
        raise ValueError(accepted)
    return number


def checked_time(time: float | None) -> float | None:
    if time is None:
        return None
    accepted = "time must be a finite number of seconds, or None; got {!r}"
    try:
        if math.isfinite(time):
            return float(time)
    except TypeError:
        raise TypeError(accepted.format(time)) from None
    raise ValueError(accepted.format(time))
