"""Make the verifier's training examples.

An example is one target: its first keyframe, two later keyframes, and queries that show it or something else.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgetrack import YUV420
from tuning.frame_cache import CachedClip
from tuning.verifier import crops, sprites
from tuning.verifier.crops import CANVAS, SIDE, Box, Picture
from tuning.verifier.distractors import distractors_in
from tuning.verifier.pictures import made_up_picture
from tuning.verifier.sprites import Pose, Sprite

KEYFRAMES, POSITIVES, NEGATIVES = 3, 4, 3
QUERIES = POSITIVES + NEGATIVES
EXAMPLE = np.dtype(
    [
        ("crops", np.uint8, (KEYFRAMES + QUERIES, SIDE, SIDE, 3)),
        ("corrections", np.float32, (QUERIES, 4)),
        ("visible", np.float32, QUERIES),  # The share of the target that shows; zero for a negative.
        ("is_real", np.bool_),  # Whether its frames are a clip's own.
        ("is_turned", np.bool_),  # Whether the target has turned too far to be known by its looks alone.
    ]
)
_FRAMES_PER_DISTRACTOR_SEARCH = 5
Item = TypeVar("Item")


class Query(NamedTuple):
    crop: Picture
    correction: NDArray[np.float64] = np.zeros(4)
    visible: float = 0.0


class Turn(NamedTuple):
    """How a pasted target turns, in radians, from the first keyframe to the queries."""

    heading: float
    spin: float
    is_long: bool
    """A long body seen from above, whose box changes shape as it turns."""


class Run(NamedTuple):
    """The tracker's boxes from one start, at the frames where they were on the target."""

    numbers: NDArray[np.intp]
    boxes: NDArray[np.float64]


class Material(NamedTuple):
    """What the examples of one clip are made from."""

    clip: CachedClip
    boxes: NDArray[np.float64]
    visible: NDArray[np.intp]
    distractors: dict[int, list[Box]]
    cutouts: list[Sprite]
    textures: list[Picture]
    look_alikes: list[tuple[YUV420, Box]]
    """In other clips."""
    runs: list[Run]


def material_of(clip: CachedClip, random: Generator) -> Material:
    boxes = crops.centred(clip.clip.labels)
    visible = np.flatnonzero(~np.isnan(boxes[:, 0]))
    searched = visible[:: _FRAMES_PER_DISTRACTOR_SEARCH if len(visible) > 150 else 2]
    distractors = {n: found for n in searched if (found := distractors_in(clip.frames[n], boxes[n], random))}
    return Material(clip, boxes, visible, distractors, sprites.cutouts_of(clip), sprites.textures_of(clip), [], [])


class ExampleMaker:
    def __init__(self, materials: list[Material], random: Generator) -> None:
        self.materials, self.random = materials, random
        self.pictures = [picture for material in materials for picture in material.textures]
        self.pictures += [made_up_picture(random) for _ in range(len(self.pictures) // 7)]
        self.occluders = [sprites.jointed_shape(self.pictures, random, [0])[0] for _ in range(1500)]
        self.occluders += [self._card() for _ in range(600)]
        self.occluders += [sprite for material in materials for sprite in material.cutouts[::4]]

    def example(self) -> tuple:
        kind = self.random.choice(7, p=[0.48, 0.13, 0.19, 0.11, 0.06, 0.02, 0.01])
        material = self._pick(self.materials)
        heading, spin, is_long = 0.0, self.random.normal(0, self.random.choice([0.03, 0.2, 1.5])), self._chance(0.15)
        if is_long:
            heading, spin = self.random.choice([0, self.random.uniform(0, np.pi)]), self.random.normal(0, 2.5)
        turn = Turn(heading, spin, is_long)
        if kind == 0:
            keyframes, queries = (
                self._tracked(material) if material.runs and self._chance(0.3) else self._real(material)
            )
        elif kind == 1:
            keyframes, queries = self._pasted(self._cutout_poses(material), turn)
        elif kind == 2:
            change = self.random.choice([0, 0.3, 0.6, 1.2])
            keyframes, queries = self._pasted(
                sprites.jointed_shape(self.pictures, self.random, [change * t for t in (0, 0.5, 0.85, 1)]), turn
            )
        elif kind == 3:
            keyframes, queries = self._pasted([self._card()] * 4, turn)
        elif kind == 4:
            keyframes, queries = self._scenery()
        else:
            keyframes, queries = self._most_of_a_frame(material) if kind == 5 else self._noise()
        self._vary_keyframes(keyframes, queries)
        pictures, corrections, visible = zip(*queries, strict=True)
        return (*keyframes, *pictures), corrections, visible, kind == 0, kind in (1, 2, 3) and abs(spin) > 0.6

    def _vary_keyframes(self, keyframes: list[Picture], queries: list[Query]) -> None:
        """At first there are no later keyframes. And one may show the wrong thing, which must not vouch for itself."""
        draw = self.random.random()
        if self._chance(0.03):  # A covered lens.
            queries[POSITIVES] = Query(self._blank(1)[0])
        if draw < 0.2:
            keyframes[1:] = keyframes[0], keyframes[0]
        elif draw < 0.29 and not queries[-1].visible:
            keyframes[2] = cv2.GaussianBlur(
                np.roll(queries[-1].crop, self.random.integers(-1, 2, 2), (0, 1)), (3, 3), 0.5
            )

    def _card(self) -> Sprite:
        if self._chance(0.35):
            canvas = self._pick(self._pick(self.materials).cutouts).pixels[..., :3].copy()
        else:
            canvas = sprites.random_texture(self.pictures, self.random).canvas(np.array([0, 0, 1.0, 1.0]))
        return sprites.card(canvas, self._chance(0.4))

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[self.random.integers(len(items))]

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _framing(self) -> NDArray[np.float64]:
        """People draw boxes loosely, or on a part. The verifier must keep to the first box's way. A factor for w, h."""
        if self._chance(0.8):
            return np.ones(4)
        return np.array([1, 1, *np.exp(self.random.uniform(-0.35, 0.7) + self.random.normal(0, 0.1, 2))])

    def _occlude(self, canvas: Picture, box: Box, truth: Box, fully: bool) -> float:
        """Paste something over the target, or beside it. Return the share of its box that still shows."""
        size = truth[2:] * self.random.uniform(1.4, 3, 2) if fully else truth[2:] * self.random.uniform(0.6, 2.2, 2)
        direction = self.random.normal(size=2)
        offset = direction / abs(direction).max() * self.random.uniform(0, 0.15 if fully else 0.45) * (size + truth[2:])
        occluder = self._pick(self.occluders)
        if self._chance(0.25):
            occluder = _recoloured(occluder, _mean_in_box(canvas))
        pose = Pose(occluder, truth[:2] + offset, np.diag(size * 0.8))
        opacity = sprites.paste(canvas, box, pose)
        low, high = (
            np.clip(((truth[:2] + side * truth[2:] / 2 - box[:2]) / box[2:] + 1) * CANVAS / 2, 0, CANVAS).astype(int)
            for side in (-0.9, 0.9)
        )
        covered = opacity[low[1] : high[1], low[0] : high[0]]
        return 1 - float(covered.mean()) if covered.size else 0.0

    def _positive(
        self, canvas: Picture, box: Box, truth: Box, frame: YUV420 | None = None, occlusion: float = 0.2
    ) -> Query:
        visible = self._occlude(canvas, box, truth, False) if self._chance(occlusion) else 1.0
        crop = crops.crop_of(crops.blurred(canvas, self.random), box, frame)
        return Query(crop, crops.correction(box, truth), visible)

    def _real(self, material: Material) -> tuple[list[Picture], list[Query]]:
        random, frames, visible = self.random, material.clip.frames, material.visible
        is_part, drift = self._chance(0.22), crops.Drift(random)
        boxes = (
            crops.part_of(material.boxes, crops.random_part(random)) if is_part else material.boxes * self._framing()
        )
        first = random.integers(len(visible))
        # A part keeps its place in the labelled box only while the pose lasts.
        now = first + random.integers(-25, 26) if is_part or self._chance(0.3) else random.integers(len(visible))
        recent = now + np.sign(first - now) * min(np.exp(random.uniform(1, 4.2)), abs(first - now))
        radians = random.normal(0, 0.1) * self._chance(0.3)

        def number(position: float) -> int:
            return visible[min(max(int(position), 0), len(visible) - 1)]

        def crop(n: int, box: Box) -> Picture:
            return crops.crop_of(crops.canvas_of(frames[n], box, radians), box, frames[n])

        keyframes = [crop(number(first), boxes[number(first)])]
        for n in number(first + (recent - first) * random.random()), number(recent):
            box = drift.keyframe_box(boxes[n])
            keyframes.append(
                self._positive(crops.canvas_of(frames[n], box, radians), box, boxes[n], frames[n], 0.05).crop
            )
        queries = []
        for _ in range(POSITIVES):
            n = number(now + random.integers(-4, 5))
            box = drift.query_box(boxes[n])
            queries.append(self._positive(crops.canvas_of(frames[n], box), box, boxes[n], frames[n]))
        return keyframes, queries + [self._negative(material, boxes, now, keyframes[0]) for _ in range(NEGATIVES)]

    def _tracked(self, material: Material) -> tuple[list[Picture], list[Query]]:
        """The boxes are the tracker's own, whose errors are less even than any jitter."""
        random, run = self.random, self._pick(material.runs)
        now = random.integers(len(run.numbers))
        recent = now - min(np.exp(random.uniform(1, 3.5)), now)

        def query(position: float, spread: float, occlusion: float) -> Query:
            index = min(max(int(position), 0), len(run.numbers) - 1)
            n, box = run.numbers[index], crops.jittered(run.boxes[index], random, spread)
            frame = material.clip.frames[n]
            return self._positive(crops.canvas_of(frame, box), box, material.boxes[n], frame, occlusion)

        keyframes = [query(position, 0, 0).crop for position in (0, recent * random.random(), recent)]
        queries = [query(now + random.integers(-2, 9), 0.03, 0.1) for _ in range(POSITIVES)]
        position = np.searchsorted(material.visible, run.numbers[now])
        queries += [self._negative(material, material.boxes, position, keyframes[0]) for _ in range(NEGATIVES)]
        return keyframes, queries

    def _negative(self, material: Material, boxes: NDArray[np.float64], position: int, keyframe: Picture) -> Query:
        """From about this position among the visible frames. `boxes` are the target's, which may be a part."""
        random, draw = self.random, self.random.random()
        n = material.visible[np.clip(position + random.integers(-20, 21), 0, len(material.visible) - 1)]
        if draw < 0.5 and material.distractors:
            n = min(material.distractors, key=lambda searched: abs(searched - n))
            box = crops.jittered(self._pick(material.distractors[n]), random, 0.04)
            box[2:] *= np.minimum(boxes[n, 2:] / material.boxes[n, 2:], 1)
        elif draw < 0.65:
            box = crops.box_beside(boxes[n], random)
        elif draw < 0.8:
            return self._covered(material.clip.frames[n], boxes[n])
        else:
            return self._other_target(material, keyframe)
        return Query(crops.crop_of(crops.canvas_of(material.clip.frames[n], box), box, material.clip.frames[n]))

    def _covered(self, frame: YUV420, truth: Box) -> Query:
        """The target's surroundings without the target: under an occluder, or under nearby background."""
        box = crops.query_box(truth, self.random)
        canvas = crops.canvas_of(frame, box)
        if self._chance(0.5):
            visible = self._occlude(canvas, box, truth, True)
            return Query(crops.crop_of(canvas, box, frame), crops.correction(box, truth), visible)
        direction = self.random.normal(size=2)
        away = box + np.r_[direction / abs(direction).max() * truth[2:] * self.random.uniform(1.3, 4), 0, 0]
        middle = ((truth[:2] - box[:2]) / box[2:] + 1) * CANVAS / 2
        reach = truth[2:] / box[2:] * CANVAS / 4 * self.random.uniform(1.1, 1.6)
        mask = np.zeros((CANVAS, CANVAS), np.float32)
        cv2.rectangle(mask, (middle - reach).astype(int), (middle + reach).astype(int), 1, cv2.FILLED)
        mask = cv2.blur(mask, (self.random.integers(1, 7),) * 2)
        return Query(crops.crop_of(cv2.blendLinear(crops.canvas_of(frame, away), canvas, mask, 1 - mask), box, frame))

    def _other_target(self, own: Material, keyframe: Picture) -> Query:
        """Half of them have the keyframe's mean colour, so that colour alone does not tell them apart."""
        if own.look_alikes and self._chance(0.6):
            frame, box = self._pick(own.look_alikes)
            box = crops.jittered(box, self.random, 0.04)
            return Query(crops.crop_of(crops.canvas_of(frame, box), box, frame))
        other = self._pick([material for material in self.materials if material is not own] or [own])
        n = self._pick(other.visible)
        box = (crops.box_beside if other is own else crops.query_box)(other.boxes[n], self.random)
        canvas = crops.canvas_of(other.clip.frames[n], box)
        if self._chance(0.5):
            canvas = cv2.add(canvas, (*(_mean_in_box(keyframe) - _mean_in_box(canvas)), 0))
        return Query(crops.crop_of(canvas, box, other.clip.frames[n]))

    def _cutout_poses(self, material: Material) -> list[Sprite]:
        first, now = self.random.integers(len(material.cutouts), size=2)
        now = first + (now - first) // self.random.integers(1, 4)
        recent = now + np.sign(first - now) * self.random.integers(2)
        return [material.cutouts[n] for n in (first, (first + recent) // 2, recent, now)]

    def _companion(self, target: Sprite) -> Pose:
        """Something that moves with the target but is no part of it, such as the hand that holds it, or its shadow."""
        sprite, size = self._pick(self.occluders), np.exp(self.random.uniform(-0.3, 0.9, 2))
        direction = crops.rotation(self.random.uniform(0, 2 * np.pi))[0]
        place = direction * (1 + size) * self.random.uniform(0.3, 0.55)
        return Pose(_recoloured(sprite, _mean_of(target)) if self._chance(0.5) else sprite, place, np.diag(size))

    def _pasted(self, stages: list[Sprite], turn: Turn) -> tuple[list[Picture], list[Query]]:
        """`stages` are the target at the first keyframe, at the two later ones, and at the queries."""
        random, framing, drift = self.random, self._framing(), crops.Drift(self.random)
        stretch = np.exp(random.normal(0, random.choice([0.2, 0.2, 0.55]), 2))
        lines = Pose(sprites.overlay(random), np.zeros(2), np.diag(stretch)) if self._chance(0.1) else None
        squeeze = random.normal(0, random.choice([0.15, 0.15, 0.4]), 2)
        if turn.is_long:
            stretch = np.exp(random.uniform(0.2, 0.7) * np.array([1, -1]))
        elif self._chance(0.17):
            part = crops.random_part(random) * 1.3
            stages = [stage._replace(outline=stage.outline * part[2:] / 1.3 + part[:2]) for stage in stages]
        companion = self._companion(stages[0]) if self._chance(0.3) else None
        background = first_background = sprites.random_texture(self.pictures, random)
        travel = random.normal(0, random.choice([0.05, 0.5, 3]), 2)

        def pose_of(sprite: Sprite, progress: float) -> Pose:
            axes = crops.rotation(turn.heading + turn.spin * progress + random.normal(0, 0.03))
            axes = axes * stretch * np.exp(squeeze * progress)
            return Pose(sprite, travel * progress, axes * 0.8)

        def canvas_of(box: Box, pose: Pose | None) -> Picture:
            canvas = background.canvas(box)
            if pose and self._chance(0.1):  # A neighbour of the same kind, which must not pull the box.
                beside = crops.box_beside(pose.box(), random)[:2]
                sprites.paste(
                    canvas, box, pose._replace(centre=beside + (pose.centre - beside) * random.uniform(0, 0.4))
                )
            if pose and companion:
                sway = crops.rotation(random.normal(0, 0.25))
                place = pose.centre + pose.axes @ sway @ companion.centre
                sprites.paste(canvas, box, Pose(companion.sprite, place, pose.axes @ sway @ companion.axes))
            if pose:
                sprites.paste(canvas, box, pose)
            if lines:
                sprites.paste(canvas, box, lines)
            return canvas

        keyframes = []
        for sprite, progress in zip(stages, (0, 0.5, random.uniform(0.7, 1)), strict=False):
            pose = pose_of(sprite, progress)
            box = drift.keyframe_box(pose.box() * framing) if progress else pose.box() * framing
            keyframes.append(crops.crop_of(crops.blurred(canvas_of(box, pose), random)))
            if self._chance(0.15):
                background = sprites.random_texture(self.pictures, random)
        queries = []
        for _ in range(NEGATIVES):
            pose, draw = pose_of(stages[3], random.uniform(0.8, 1)), random.random()
            box = crops.query_box(pose.box() * framing, random)
            if draw < 0.1:
                canvas = canvas_of(box, None)
            elif draw < 0.2:  # Where the target was at first, whose background a loose keyframe shows too.
                box = crops.query_box(pose_of(stages[0], 0).box() * framing, random)
                background, present = first_background, background
                canvas, background = canvas_of(box, None), present
            elif draw < 0.35:
                canvas = canvas_of(box, pose)
                visible = self._occlude(canvas, box, pose.box() * framing, True)
                queries.append(Query(crops.crop_of(canvas), crops.correction(box, pose.box() * framing), visible))
                continue
            elif draw < 0.5:
                canvas = canvas_of(crops.box_beside(pose.box() * framing, random), pose)
            else:
                other = self._pick(self.occluders)
                pose = pose._replace(sprite=other if draw < 0.7 else _recoloured(other, _mean_of(stages[3])))
                canvas = canvas_of(crops.query_box(pose.box() * framing, random), pose)
            queries.append(Query(crops.crop_of(crops.blurred(canvas, random))))
        for _ in range(POSITIVES):
            pose = pose_of(stages[3], random.uniform(0.95, 1.05))
            truth = pose.box() * framing
            box = drift.query_box(truth)
            queries.insert(0, self._positive(canvas_of(box, pose), box, truth))
            if self._chance(0.2):
                background = sprites.random_texture(self.pictures, random)
        return keyframes, queries

    def _scenery(self) -> tuple[list[Picture], list[Query]]:
        """The target is any textured part of a picture, with no outline of its own."""
        random, truth, drift = self.random, np.array([0, 0, 1.0, 1.0]), crops.Drift(self.random)
        while True:
            scene = sprites.random_texture(self.pictures, random)
            first = crops.crop_of(scene.canvas(truth))
            core = first[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4, 0].astype(int)
            if min(abs(np.diff(core, axis=axis)).mean() for axis in range(2)) > 3:
                break
        later = [crops.crop_of(scene.canvas(drift.keyframe_box(truth), random.normal(0, 0.05))) for _ in range(2)]
        boxes = [drift.query_box(truth) for _ in range(POSITIVES)]
        queries = [self._positive(scene.canvas(box, random.normal(0, 0.06)), box, truth) for box in boxes]
        queries += [Query(crops.crop_of(scene.canvas(crops.box_beside(truth, random)))) for _ in range(NEGATIVES)]
        return [first, *later], queries

    def _most_of_a_frame(self, material: Material) -> tuple[list[Picture], list[Query]]:
        """The frame's edges are all that surrounds the target."""
        frame, drift = self._pick(material.clip.frames), crops.Drift(self.random)
        size = np.array(frame.y.shape[::-1])
        truth = np.r_[size / 2, size * self.random.uniform(0.7, 1.3, 2).clip(max=1)]
        boxes = [truth, drift.keyframe_box(truth), drift.keyframe_box(truth)]
        keyframes = [crops.crop_of(crops.canvas_of(frame, box), box, frame) for box in boxes]
        boxes = [drift.query_box(truth) for _ in range(POSITIVES)]
        queries = [self._positive(crops.canvas_of(frame, box), box, truth, frame) for box in boxes]
        return keyframes, queries + [self._other_target(material, keyframes[0]) for _ in range(NEGATIVES)]

    def _noise(self) -> tuple[list[Picture], list[Query]]:
        """A box drawn on nothing. No query shows a target."""
        pictures = self._blank(KEYFRAMES + QUERIES)
        return pictures[:KEYFRAMES], [Query(picture) for picture in pictures[KEYFRAMES:]]

    def _blank(self, count: int) -> list[Picture]:
        level, spread = self.random.uniform((-30, 118, 118), (285, 138, 138)), self.random.uniform(0, 5)
        noise = self.random.normal(level, spread * np.array([1, 0.3, 0.3]), (count, SIDE, SIDE, 3))
        return list(noise.round().clip(1, 255).astype(np.uint8))


def _mean_in_box(picture: Picture) -> NDArray[np.float64]:
    margin = len(picture) // 4
    return picture[margin:-margin, margin:-margin].mean(axis=(0, 1))


def _mean_of(sprite: Sprite) -> NDArray[np.float64]:
    return np.array(cv2.mean(sprite.pixels, sprite.pixels[..., 3] >> 7)[:3])


def _recoloured(sprite: Sprite, mean: NDArray[np.float64]) -> Sprite:
    """With the target's mean colour, so that colour alone does not tell them apart."""
    return sprite._replace(pixels=cv2.add(sprite.pixels, (*(mean - _mean_of(sprite)), 0)))
