"""Nothing is overwritten or shown by accident."""

import cv2
import numpy as np
import pytest
from app_support import python, write_clip

from edgetrack.cli.main import main
from edgetrack.system.urls import redacted

URL = "rtsp://user:se cret@127.0.0.1/live?key=secret"
TOKEN = "k3-Zq_81aBcDeFgHiJkLmN"


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("edgetrack.control.access.SERVICE_FOLDER", tmp_path)
    monkeypatch.delenv("EDGETRACK_URL", raising=False)


@pytest.mark.parametrize("output", ["--output", "--record"])
@pytest.mark.parametrize(
    "victim", ["site.toml", "clip/1.png", "link.png", "state/targets/1.target", "state/web-80.json"]
)
def test_overwrite_spares_every_input(tmp_path, capsys, output, victim):
    for folder in "clip", "state/targets":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / victim).write_text("precious")
    (tmp_path / "site.toml").write_text('replay = "clip"\nstate_directory = "state"')
    for name in "clip/1.png", "link.png":
        cv2.imwrite(name, np.zeros((8, 8), np.uint8))
    (tmp_path / "clip/2.png").symlink_to("../link.png")
    before = (tmp_path / victim).read_bytes()
    assert main(["--config", "site.toml", output, victim, "--overwrite"]) == 2
    assert "choose another name" in capsys.readouterr().err
    assert (tmp_path / victim).read_bytes() == before


def test_an_overwritten_recording_is_private_even_from_those_who_had_it_open(tmp_path):
    path = tmp_path / "a.etrec"
    path.write_bytes(b"old")
    path.chmod(0o666)
    with path.open("rb") as onlooker:
        assert main(["--demo", "--frames", "2", "--record", str(path), "--overwrite"]) == 0
        assert onlooker.read() == b"old"
    assert (path.stat().st_mode & 0o777, path.read_bytes()[:9]) == (0o600, b"edgetrack")


@pytest.mark.parametrize(
    "argv",
    [
        [URL],
        ["user:secret@127.0.0.1/live"],
        [f"--url={URL}"],
        ["--config", URL],
        ["--demo", "--udp", URL],
        ["--demo", "--load", URL],
        ["--demo", "--output", URL],
        ["--config", "list.toml"],
        ["eval", URL],
        ["bench", URL],
        ["listen", URL],
        ["doctor", URL],
    ],
)
def test_a_url_in_the_wrong_place_is_refused_without_its_password(tmp_path, capsys, argv):
    (tmp_path / "list.toml").write_text(f'replay = ["{URL}"]')
    assert main(argv) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert "cret" not in line


@pytest.mark.parametrize("secret", [TOKEN, f"http://127.0.0.1:5080/#token={TOKEN}"])
@pytest.mark.parametrize("before", ["", "status", "drop", "add", "--port", "--token", "--url x"])
def test_ctl_does_not_echo_a_token_in_the_wrong_place(capsys, before, secret):
    assert main(["ctl", *before.split(), secret]) == 2
    assert TOKEN[:8] not in capsys.readouterr().err


@pytest.mark.parametrize(
    "message",
    ["cannot read /home/me@work/a.mp4: no such file", "use 192.168.1.20:5005 or [::1]:5005", "rtsp://cam:554"],
)
def test_other_messages_are_left_as_they_are(message):
    assert redacted(message) == message


def test_overwrite_spares_a_clip_that_is_standard_input(tmp_path):
    write_clip("clip.avi")
    before, redirect = (tmp_path / "clip.avi").read_bytes(), ["sh", "-c", 'exec "$@" < clip.avi', "sh"]
    with python("-m", "edgetrack", "--replay", "-", "--video", "clip.avi", "--overwrite", prefix=redirect) as child:
        assert "the clip itself" in child.stderr.read()
    assert (tmp_path / "clip.avi").read_bytes() == before
