"""Choosing a target with nobody there, on generated scenes. A scene is a function from seconds to grey levels."""

import numpy as np
import pytest
from scenes import KINDS, demo_frames, overlap

import edgetrack
from edgetrack.acquire import Centre, Motion
from edgetrack.acquire.background import Background

RATE = 15
HEIGHT, WIDTH = 240, 320
ROWS, COLUMNS = np.ogrid[:HEIGHT, :WIDTH]
NOISE = np.random.default_rng(0).normal(size=(2 * HEIGHT, 2 * WIDTH)).astype(np.float32)
WORLD = demo_frames(1, seed=3, size=(3 * WIDTH, 2 * HEIGHT))[0][0][:, :, 1].astype(np.float32)
SKIN = demo_frames(1, seed=4, target=(200, 200))[0][0][20:220, 60:260, 1]
GROUND = WORLD[:HEIGHT, :WIDTH]
WALL = np.full_like(GROUND, 150)


def first_choice(acquirer, scene, seconds=8, noise=2, rate=RATE, seed=0):
    """The time and box of the first choice, or None."""
    generator = np.random.default_rng(seed)
    for time in np.arange(0, seconds, 1 / rate):
        top, left = generator.integers(HEIGHT, size=2)
        levels = scene(time) + noise * NOISE[top : top + HEIGHT, left : left + WIDTH]
        if box := acquirer.offer(levels.clip(0, 255).astype(np.uint8), time):
            return time, box
    return None


def with_mover(levels, box, skin=SKIN):
    x, y, w, h = map(round, box)
    levels = levels.copy()
    if x + w > 0 and x < WIDTH:
        levels[y : y + h, max(x, 0) : x + w] = skin[:h, max(-x, 0) : min(w, WIDTH - x)]
    return levels


def shaken(time, reach):
    top, left = (round(reach * (1 + np.sin(pace * time))) for pace in (23, 31))
    return WORLD[top : top + HEIGHT, left : left + WIDTH]


def branch(time, reach, period, calm_until=0):
    """A leafy bough that hangs from the top edge."""
    bend = reach * np.sin(2 * np.pi * max(time - calm_until, 0) / period) * (ROWS / 110) ** 2
    across = np.abs(COLUMNS - 250 - bend)
    return np.where((across < 2) & (ROWS < 110) | (np.hypot(across, ROWS - 100) < 14), 20, GROUND)


def lit(time, gain, softness, radius=35, ground=GROUND):
    """A disc of shadow or light that crosses the frame."""
    inside = ((radius - np.hypot(COLUMNS - 60 * (time - 2), ROWS - 120)) / softness).clip(0, 1)
    return ground * (1 + (gain - 1) * inside)


NOTHING_MOVES = {
    "dusk": lambda time: GROUND * (1 - time / 9),
    "lights off and on": lambda time: GROUND * (0.03 if 3 < time < 5 else 1),
    "glare": lambda time: GROUND * (2.2 if time > 3 else 1),
    "a lamp in one corner": lambda time: GROUND + (time > 3) * 90 * np.exp(-np.hypot(COLUMNS - 60, ROWS - 60) / 60),
    "flicker": lambda time: GROUND * (1 + 0.3 * np.sin(40 * time)),
    "rolling bands": lambda time: GROUND * (1 + 0.3 * np.sin(ROWS / 25 - 2 * time)),
    "a cloud's edge": lambda time: GROUND * (1 - 0.5 * ((60 * (time - 2) - COLUMNS) / 40).clip(0, 1)),
    "a hard shadow": lambda time: lit(time, 0.5, 1),
    "a soft shadow": lambda time: lit(time, 0.6, 20, 50),
    "a soft shadow on a wall": lambda time: lit(time, 0.6, 20, 50, WALL),
    "a torch": lambda time: lit(time, 1.4, 6),
    "a blinking sign": lambda time: with_mover(GROUND, (100, 100, 40, 40)) if time % 1 < 0.5 else GROUND,
    "slight shake": lambda time: shaken(time, 1),
    "hard shake": lambda time: shaken(time, 8),
    "a knock": lambda time: np.roll(GROUND, 25 * (time > 3), axis=1),
    "a slow pan": lambda time: np.roll(WORLD[:HEIGHT], -round(10 * time), axis=1)[:, :WIDTH],
    "a fast pan": lambda time: np.roll(WORLD[:HEIGHT], -round(70 * time), axis=1)[:, :WIDTH],
    "a branch": lambda time: branch(time, 12, 1.5),
    "a branch in a gale": lambda time: branch(time, 30, 2),
    "a branch in a sudden gust": lambda time: branch(time, 18, 2.5, calm_until=3),
}


@pytest.mark.parametrize("name", NOTHING_MOVES)
def test_motion_ignores(name):
    assert first_choice(Motion(), NOTHING_MOVES[name]) is None


@pytest.mark.parametrize("name", ["a soft shadow", "a soft shadow on a wall", "a hard shadow"])
def test_noise_does_not_give_a_shadow_an_outline(name):
    assert first_choice(Motion(), NOTHING_MOVES[name], noise=7, rate=20, seed=3) is None


def test_motion_ignores_the_noise_of_a_dark_room():
    assert first_choice(Motion(), lambda time: GROUND / 5, noise=20) is None


def test_motion_ignores_a_landmark_that_a_turning_camera_passes():
    world = with_mover(GROUND, (250, 100, 30, 30), np.full_like(SKIN, 255)) / 2 + WORLD[-HEIGHT:, :WIDTH] / 4
    assert first_choice(Motion(), lambda time: np.roll(world, -round(25 * time), axis=1)) is None


def test_motion_leaves_a_string_out_of_the_box():
    def scene(time):
        x = round(50 * time)
        return with_mover(with_mover(WALL, (x + 18, 0, 6, 150), np.zeros_like(SKIN)), (x, 150, 42, 42), SKIN // 3)

    time, box = first_choice(Motion(), scene)
    assert overlap(box, (50 * time, 150, 42, 42)) > 0.8


def assert_takes_mover(ground, size=(40, 40), speed=60, skin=SKIN, **options):
    def box_at(time):
        return speed * (time - 2.5) - size[0], 225 - size[1], *size

    time, box = first_choice(Motion(), lambda time: with_mover(ground(time), box_at(time), skin), 14, **options)
    assert overlap(box, box_at(time)) > 0.6
    assert box_at(time)[0] < WIDTH / 2


@pytest.mark.parametrize(
    ("size", "speed"), [((12, 12), 40), ((40, 40), 10), ((40, 40), 300), ((24, 90), 60), ((140, 160), 80)]
)
def test_motion_boxes_a_mover_of_any_size_and_speed(size, speed):
    assert_takes_mover(lambda time: GROUND, size, speed)


@pytest.mark.parametrize("name", ["dusk", "flicker", "slight shake", "a branch"])
def test_motion_sees_a_mover_in_spite_of(name):
    assert_takes_mover(NOTHING_MOVES[name])


@pytest.mark.parametrize("ground", [GROUND, WALL], ids=["ground", "wall"])
def test_a_plain_dark_mover_is_not_taken_for_a_shadow(ground):
    assert_takes_mover(lambda time: ground, skin=np.full_like(SKIN, 40))


@pytest.mark.parametrize(("rate", "noise"), [(4, 2), (60, 2), (RATE, 8)])
def test_motion_works_at_any_rate_and_in_noise(rate, noise):
    assert_takes_mover(lambda time: GROUND, rate=rate, noise=noise)


@pytest.mark.parametrize("kind", KINDS)
def test_motion_takes_a_target_that_was_there_from_the_start(kind):
    motion, (frames, boxes) = Motion(), demo_frames(120)
    choices = ((index, motion.offer(KINDS[kind](frames[index]), index / 30)) for index in range(0, 120, 2))
    index, box = next(choice for choice in choices if choice[1])
    assert overlap(box, boxes[index]) > 0.7


def test_motion_gives_its_box_in_the_pixels_of_a_large_frame():
    motion = Motion()
    for step in range(60):
        frame = np.full((1080, 1920), 90, np.uint8)
        frame[500:700, 20 * step : 20 * step + 100] = 200
        if box := motion.offer(frame, step / RATE):
            break
    assert overlap(box, (20 * step, 500, 100, 200)) > 0.75


def test_centre_waits_for_the_exposure():
    time, box = first_choice(Centre(), lambda time: GROUND * min(time, 1))
    assert 1.4 < time < 1.7
    assert box == (130, 90, 60, 60)


def test_centre_does_not_wait_for_ever():
    assert first_choice(Centre(), NOTHING_MOVES["flicker"])[0] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("acquirer", [Centre, Motion])
def test_a_reset_or_a_clock_that_starts_again_equals_a_fresh_start(acquirer):
    def scene(time):
        return with_mover(GROUND, (50 * time, 100, 40, 40))

    used = acquirer()
    first = first_choice(used, scene)
    assert first_choice(used, scene) == first
    used.reset()
    frame = scene(first[0] + 0.1).astype(np.uint8)
    assert used.offer(frame, first[0] + 0.1) is None


@pytest.mark.parametrize("acquirer", [Centre, Motion])
def test_frames_may_have_any_size_and_change_it(acquirer):
    acquirer, generator, time = acquirer(), np.random.default_rng(0), 0
    for shape in [(1, 1), (2, 900), (900, 3, 3), (7, 5, 1), (241, 323)]:
        for _ in range(25):
            time += 0.1
            frame = generator.integers(256, size=shape, dtype=np.uint8)
            if box := acquirer.offer(frame, time):
                edgetrack.Tracker().init(frame, box)
    with pytest.raises(TypeError, match="uint8"):
        acquirer.offer(GROUND, time)
    with pytest.raises(ValueError, match="must have pixels"):
        acquirer.offer(np.zeros((0, 4), np.uint8), time)


def perched(time, lands=3.0, pecks=True, place=(150, 100)):
    """A bird flies in within 0.2 seconds, and then only bobs its head."""
    if time < lands:
        return GROUND
    away = 200 * max(1 - (time - lands) / 0.2, 0)
    x, y = place[0] - away, max(place[1] - away / 2, 0)
    body = with_mover(GROUND, (x, y, 34, 24), SKIN // 5)
    return with_mover(body, (x + 28, y - 6 + 12 * (pecks and time % 0.6 < 0.2), 12, 12), SKIN // 5)


@pytest.mark.parametrize("rate", [10, 30])
def test_motion_takes_a_bird_that_lands_at_once_and_then_pecks(rate):
    time, box = first_choice(Motion(), perched, rate=rate)
    assert time < 4.8
    assert overlap(box, (150, 94, 40, 30)) > 0.6


def test_motion_ignores_a_thing_that_is_put_down_and_the_gap_that_one_leaves():
    def taken_away(time):
        flutter = with_mover(GROUND, (160, 104 + 6 * (time % 0.4 < 0.2), 6, 6), np.zeros_like(SKIN))
        return with_mover(GROUND, (150, 100, 34, 24), SKIN // 5) if time < 4 else flutter

    assert first_choice(Motion(), lambda time: perched(9, pecks=False) if time > 3 else GROUND) is None
    assert first_choice(Motion(), taken_away) is None


def test_motion_takes_a_thing_that_is_waved_about_and_not_the_arm():
    def box_at(time):
        return 120 + 30 * np.sin(3.1 * time), 100 + 16 * np.sin(4.7 * time), 36, 36

    def scene(time):
        x, y, _, _ = box_at(time)
        arm = with_mover(WALL, (x + 30, y + 12, 190, 12), np.full_like(SKIN, 110))
        return with_mover(arm, box_at(time), SKIN // 3)

    time, box = first_choice(Motion(), scene)
    assert overlap(box, box_at(time)) > 0.5


def test_motion_sees_only_its_region_and_gives_boxes_in_the_frame():
    def scene(time):
        return with_mover(with_mover(GROUND, (60 * time - 100, 20, 50, 50)), (40 * time, 160, 20, 20), SKIN // 4)

    time, box = first_choice(Motion((60, 130, 200, 90)), scene)
    assert overlap(box, (40 * time, 160, 20, 20)) > 0.6


def test_the_strongest_change_is_the_held_thing_and_not_the_sleeve_at_the_edge():
    wall = np.full((90, 120), 200, np.float32)
    background, levels = Background(wall, 0), wall.copy()
    for step in range(1, 30):
        background.compare(wall, step / 10)
    levels[:14, 50:64], levels[14:36, 55:59], levels[36:50, 50:64] = 20, 150, 100
    background.compare(levels, 3)
    assert background.strongest(np.s_[0:50, 50:64]) == pytest.approx((57, 43), abs=3)
