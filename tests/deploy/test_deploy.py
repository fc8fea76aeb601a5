"""What can be checked of the deployment without root. scripts/check-install runs it for real."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")


def set_settings(tmp_path, content, *options):
    file = tmp_path / "edgetrack.toml"
    file.write_bytes(content.encode())
    command = [sys.executable, DEPLOY / "set_settings.py", file, *options]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def dry_run(*options):
    return subprocess.run(["bash", DEPLOY / "install.sh", "--dry-run", *options], capture_output=True, text=True)


def test_only_the_named_lines_of_the_example_settings_change(tmp_path):
    example = (DEPLOY / "edgetrack.toml").read_text()
    options = "--box=-4,2,30,40 --acquire=motion --udp=laptop.local:9 --udp=[::1]:7 --web=0.0.0.0:5080"
    edited = set_settings(tmp_path, example, *options.split()).stdout
    changed = [new for old, new in zip(example.splitlines(), edited.splitlines(), strict=True) if old != new]
    assert changed == [
        'box = ["-4,2,30,40"]',
        'acquire = "motion"',
        'udp = ["laptop.local:9", "[::1]:7"]',
        'web = "0.0.0.0:5080"',
    ]


@pytest.mark.parametrize(
    "content",
    [
        'rate = 15\nudp = [\n  "a:1", # the head\n  "b:2",\n]\n# Keep me\n',
        '\ufeffudp="a:1"\r\nrate = 15\r\n# Keep me\r\n',
        '# Keep me\n#udp = ["a:1"]\nrate = 15',
        "rate = 15\n# Keep me\n\t'udp' = ['a:1']",
    ],
    ids=["several lines", "saved on Windows", "commented out", "quoted key"],
)
def test_edited_settings_keep_their_other_values_and_comments(tmp_path, content):
    edited = set_settings(tmp_path, content, "--udp=c:3").stdout
    assert tomllib.loads(edited) == {"rate": 15, "udp": ["c:3"]}
    assert "# Keep me" in edited


def test_a_value_stays_text(tmp_path):
    value = 'a"\\&|/$(b)\nrate = 1'
    assert tomllib.loads(set_settings(tmp_path, "web = 80\n", f"--web={value}").stdout) == {"web": value}


def test_broken_settings_are_named_with_their_line(tmp_path):
    done = set_settings(tmp_path, "camera = 0\nbox = centre\n", "--udp=a:1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "edgetrack.toml" in done.stderr
    assert "line 2" in done.stderr


@needs_linux
def test_a_wheel_needs_no_compiler(tmp_path):
    wheel = tmp_path / "edgetrack-1-py3-none-any.whl"
    wheel.touch()
    assert " gcc " in dry_run().stdout
    plan = dry_run(f"--wheel={wheel}").stdout
    assert str(wheel) in plan
    assert " gcc " not in plan


@needs_linux
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--udp"], "--udp needs a value"),
        (["--udp", "--box", "none"], "--udp needs a value"),
        (["--upd", "a:1"], "unknown option --upd"),
        (["--purge"], "--purge goes with --uninstall"),
        (["--uninstall", "--box", "none"], "--uninstall takes no"),
        (["--wheel", "missing.whl"], "missing.whl is not a wheel file"),
    ],
)
def test_bad_options_stop_the_installer_before_its_first_step(options, message):
    done = dry_run(*options)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@needs_linux
def test_the_installer_runs_from_any_folder_name(tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "my copy (2)" / "deploy")
    plan = subprocess.check_output(["bash", "install.sh", "--dry-run"], cwd=tmp_path / "my copy (2)/deploy", text=True)
    assert f"a build of {(tmp_path / 'my copy (2)').resolve()} " in plan
