import os
import shutil
import signal
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from app_support import PATIENCE_SECONDS, calling, in_namespace, python, report, wait_until
from control_support import scene

import edgetrack
from edgetrack.commands import Command
from edgetrack.media.capture import Capture
from edgetrack.pipeline import target_saver
from edgetrack.pipeline.target_saver import TargetSaver
from edgetrack.pipeline.target_store import Origin, TargetSet, TargetStore
from edgetrack.pipeline.track_manager import TrackManager

ORIGIN = Origin([False, False], 0, [(40, 60, 40, 40)], [])
NO_BOX = {"choice": []}


def following(*lefts):
    manager = TrackManager(edgetrack.Tracker, [Command("add", box=(left, 60, 40, 40)) for left in lefts])
    manager.update(Capture(scene((40, 60), (140, 60)), 0))
    return manager


def target_set(*lefts):
    manager = following(*lefts)
    return TargetSet({number: manager.tracker(number).target() for number in manager.results}, manager.last_id, {})


def opened(folder, **changes):
    return closing(TargetStore(folder, ORIGIN._replace(**changes)))


def save(folder, *lefts, **changes):
    with opened(folder, **changes) as store:
        store.load()
        store.write(target_set(*lefts))


def resumed(folder, **changes):
    with opened(folder, **changes) as store:
        return {command.id: edgetrack.Target.from_bytes(command.target).box[0] for command in store.load()}


def test_targets_come_back_under_their_ids_and_dropped_ones_do_not(tmp_path):
    assert resumed(tmp_path) == {}
    save(tmp_path, 40, 140)
    assert resumed(tmp_path) == {1: 40, 2: 140}
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "targets").iterdir()} == {0o600}
    save(tmp_path, 140)
    assert resumed(tmp_path) == {1: 140}


def test_an_unchanged_target_is_not_written_again(tmp_path):
    save(tmp_path, 40)
    before = {path: path.stat().st_ino for path in (tmp_path / "targets").iterdir()}
    save(tmp_path, 40)
    assert {path: path.stat().st_ino for path in before} == before


def test_each_origin_keeps_its_own_targets(tmp_path):
    origins = [{}, {"view": [True, False]}, {"source": 1}, {"choice": [(1, 2, 3, 4)]}, {"loaded": [7]}]
    for number, changes in enumerate(origins):
        assert resumed(tmp_path, **changes) == {}
        save(tmp_path, 40 + number, **changes)
    assert [resumed(tmp_path, **changes) for changes in origins] == [{1: 40 + number} for number in range(5)]
    assert (tmp_path / "targets" / "5").stat().st_mode & 0o777 == 0o700


def test_without_a_box_the_views_last_targets_go_on_and_stay_that_boxs(tmp_path):
    save(tmp_path, 40)
    save(tmp_path, 41, choice=[(1, 2, 3, 4)])
    assert resumed(tmp_path, **NO_BOX) == {1: 41}
    save(tmp_path, 40)
    assert resumed(tmp_path, **NO_BOX) == {1: 40}
    save(tmp_path, 40, 140, **NO_BOX)
    assert resumed(tmp_path) == {1: 40, 2: 140}


def test_targets_picked_without_a_box_come_back_after_a_run_with_one(tmp_path):
    save(tmp_path, 140, **NO_BOX)
    save(tmp_path, 40)
    assert resumed(tmp_path, **NO_BOX) == {1: 140}


@pytest.mark.parametrize("is_first_start", [True, False])
def test_two_runs_with_one_directory_keep_their_targets_apart(tmp_path, is_first_start):
    if not is_first_start:
        save(tmp_path, 40)
    with opened(tmp_path) as first, opened(tmp_path) as second:
        first.load()
        assert not second.load()
        first.write(target_set(40, 41))
        second.write(target_set(140))
        second.write(target_set())
    assert sorted(path.name for path in tmp_path.rglob("*.target")) == ["1.target", "2.target"]


def test_a_folder_that_was_deleted_is_written_anew(tmp_path):
    with opened(tmp_path) as store:
        store.write(target_set(40))
        shutil.rmtree(tmp_path / "targets")
        store.write(target_set(40))
    assert resumed(tmp_path) == {1: 40}


def test_a_later_formats_folder_is_left_alone(tmp_path):
    save(tmp_path, 40)
    (tmp_path / "targets" / "index.json").write_text('{"version": 2}')
    save(tmp_path, 140)
    assert edgetrack.Target.load(tmp_path / "targets" / "1.target").box[0] == 40
    assert resumed(tmp_path) == {1: 140}


@pytest.mark.parametrize(("name", "rest"), [("1.target", {2: 140}), ("index.json", {1: 40, 2: 140})])
def test_a_damaged_file_is_named_and_kept_and_the_rest_resume(tmp_path, caplog, name, rest):
    save(tmp_path, 40, 140)
    path = tmp_path / "targets" / name
    path.write_bytes(damaged := path.read_bytes()[:-5])
    assert resumed(tmp_path) == rest
    assert f"it is kept as {path}.damaged" in caplog.text
    save(tmp_path, 40)
    path.write_bytes(b"damaged again")
    resumed(tmp_path)
    assert Path(f"{path}.damaged").read_bytes() == damaged


def seconds_of_saves(origin, seconds_of_commands):
    manager, seconds = following(40), []
    with closing(TargetSaver(mock.Mock(), manager)) as saver:
        manager.tracker(1).target = lambda: seconds.append(second)
        for second in range(7500):
            commands = (Command("add", origin=origin),) * (second in seconds_of_commands)
            saver.send(report(captured=second)._replace(commands=commands))
    return seconds


def test_saves_are_rare():
    assert seconds_of_saves("api", {0, 10}) == [0, 10, 70, 3670, 7270]
    assert seconds_of_saves("restart", {0}) == [0, 3600, 7200]
    assert len(seconds_of_saves("acquire", range(0, 7500, 15))) <= 2 * 13


def die_while_saving(folder, step):
    setattr(os, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    save(Path(folder), 140)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_kill_9_in_mid_save_leaves_the_earlier_target(tmp_path, step):
    save(tmp_path, 40)
    with python("-c", calling(die_while_saving, str(tmp_path), step)) as child:
        assert child.wait(PATIENCE_SECONDS) == -signal.SIGKILL
    assert resumed(tmp_path) == {1: 40}
    assert sorted(os.listdir(tmp_path / "targets")) == ["1.target", "index.json"]


def save_on_a_bad_disk(folder):
    """Runs on a disk of its own, which is mended as soon as the failure is logged."""
    target_saver.RETRY_SECONDS = 0.01
    target_saver.log.addFilter(lambda _: os.system(f"mount -o remount,rw,size=1m {folder}") == 0)
    with closing(TargetSaver(TargetStore(Path(folder), ORIGIN), manager := following(40))) as saver:
        saver.send(report()._replace(commands=manager.take_applied()))
        wait_until(Path(folder, "targets", "1.target").exists)
    print(resumed(Path(folder)))


@pytest.mark.parametrize(
    ("options", "reason"), [("ro,size=2m", "Read-only file system"), ("nr_blocks=1", "No space left")]
)
def test_a_bad_disk_is_reported_and_the_target_saved_once_it_mends(tmp_path, options, reason):
    disk = in_namespace("mount", f"mount -t tmpfs -o {options} small {tmp_path}")
    with python("-c", calling(save_on_a_bad_disk, str(tmp_path)), prefix=disk) as child:
        out, err = child.communicate(timeout=2 * PATIENCE_SECONDS)
    assert reason in err
    assert out == "{1: 40.0}\n"
