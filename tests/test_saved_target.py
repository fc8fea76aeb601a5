import os
import random
import signal
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, in_namespace, python, wait_until

from edgetrack import YUV420, saved_target
from edgetrack.saved_target import SavedTarget

BOX = (1.5, 2.0, 10.0, 12.0)
SIZE = (160, 120)
BUFFER = np.random.default_rng(0).integers(0, 256, (180, 256), dtype=np.uint8)
GREY = BUFFER[:120, :160]


def save(folder, frame=GREY, box=BOX):
    saved = SavedTarget(folder, {"box": "centre"})
    saved.save(frame, box)
    saved._writer.join(PATIENCE_SECONDS)
    return saved.path


def load(folder):
    return SavedTarget(folder, {"box": "centre"}).load(SIZE)


@pytest.mark.parametrize("frame", [GREY, np.dstack([GREY, ~GREY, GREY]), YUV420.from_buffer(BUFFER, 160)])
def test_each_kind_of_frame_comes_back_and_only_its_owner_can_see_it(tmp_path, frame):
    assert load(tmp_path / "state") is None
    assert save(tmp_path / "state", frame).stat().st_mode & 0o777 == 0o600
    loaded, box = load(tmp_path / "state")
    assert (type(loaded), box) == (type(frame), BOX)
    np.testing.assert_equal(loaded, frame)


def test_any_damage_is_reported_and_the_file_set_aside(tmp_path, caplog):
    path, generator = save(tmp_path), random.Random(0)
    good = path.read_bytes()
    places = [*range(120), *generator.sample(range(len(good)), 20)]
    flipped = [good[:at] + bytes([good[at] ^ 1 << generator.randrange(8)]) + good[at + 1 :] for at in places]
    for damaged in [*flipped, *(good[:at] for at in places), good.replace(b"target 1", b"target 2")]:
        caplog.clear()
        path.write_bytes(damaged)
        assert load(tmp_path) is None
        assert f"cannot use the saved target {path}" in caplog.text
        assert not path.exists()
        assert (tmp_path / "target.damaged").read_bytes() == damaged


def die_while_saving(folder, step):
    setattr(os, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    save(Path(folder), box=(5, 5, 5, 5))


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_kill_9_in_mid_save_leaves_the_earlier_target(tmp_path, step):
    save(tmp_path)
    with python("-c", f"import test_saved_target as t; t.die_while_saving('{tmp_path}', '{step}')") as child:
        assert child.wait(PATIENCE_SECONDS) == -signal.SIGKILL
    assert load(tmp_path)[1] == BOX
    save(tmp_path)
    assert os.listdir(tmp_path) == ["target"]


def save_on_a_bad_disk(folder):
    """Runs on a disk of its own, which is mended as soon as the failure is logged."""
    saved_target.RETRY_SECONDS = 0.01
    with closing(SavedTarget(Path(folder), {"box": "centre"})) as saved:
        saved_target.log.addFilter(lambda _: os.system(f"mount -o remount,rw,size=1m {folder}") == 0)
        saved.save(GREY, BOX)
        wait_until(saved.path.exists)
    print(load(Path(folder))[1])


@pytest.mark.parametrize(
    ("options", "reason"), [("ro,size=2m", "Read-only file system"), ("nr_blocks=1", "No space left")]
)
def test_a_bad_disk_is_reported_and_the_target_saved_once_it_mends(tmp_path, options, reason):
    disk = in_namespace("mount", f"mount -t tmpfs -o {options} small {tmp_path}")
    with python("-c", f"import test_saved_target as t; t.save_on_a_bad_disk('{tmp_path}')", prefix=disk) as child:
        out, err = child.communicate(timeout=2 * PATIENCE_SECONDS)
    assert reason in err
    assert out == f"{BOX}\n"
