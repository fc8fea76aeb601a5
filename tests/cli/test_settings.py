import re
import tomllib
from pathlib import Path

import pytest
from app_support import ROOT

from edgetrack.cli import arguments
from edgetrack.cli.config import MAX_FILE_BYTES
from edgetrack.pipeline.settings import DEFINITIONS, Settings, SettingsError, flag
from edgetrack.sources.base import SourceError
from edgetrack.sources.camera import Camera

SHIPPED = ROOT / "deploy" / "edgetrack.toml"


def parse(*argv):
    return arguments.parse([str(word) for word in argv])[0]


def values_of(settings):
    return {key: getattr(settings, key) for key in DEFINITIONS}


@pytest.fixture
def stored(tmp_path):
    def read(content, *argv):
        file = tmp_path / "site.toml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse("--config", file, *argv)

    return read


def test_the_shipped_file_sets_four_keys():
    assert list(tomllib.loads(SHIPPED.read_text())) == ["camera", "acquire", "udp", "web"]
    assert values_of(parse("--config", SHIPPED)) == values_of(
        Settings(camera=0, acquire="center", udp=(("127.0.0.1", 5005),), web=("127.0.0.1", 5080))
    )


def test_the_shipped_file_shows_every_setting_with_its_default_or_a_valid_example():
    shown = tomllib.loads("\n".join(re.findall(r"^#?(\w+ = .*)$", SHIPPED.read_text(), re.MULTILINE)))
    assert list(shown) == list(DEFINITIONS)
    for key, definition in DEFINITIONS.items():
        default = getattr(Settings, key)
        assert definition.read(shown[key]) == default or default in (None, ()), key


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "command.md").read_text().partition("## Settings")[2].partition("\n#")[0]
    assert re.findall(r"^\| `(--[\w-]+)", manual, re.MULTILINE) == [flag(key) for key in DEFINITIONS]


def test_flags_and_file_mean_the_same(stored):
    flags = (
        "--camera 1 --box -5,10.5,40,30 --size 320x240 --rate 60 --hflip --exposure 2000 --gain 2.5 --focus 0 "
        "--udp [::1]:9 --udp pi.local:5005 --udp-format binary --preset fast --seed 18446744073709551615"
    )
    from_flags = parse(*flags.split())
    assert values_of(from_flags) == values_of(
        stored(
            "camera = 1\nbox = [-5, 10.5, 40, 30]\nsize = [320, 240]\nrate = 60\nhflip = true\nexposure = 2000\n"
            'gain = 2.5\nfocus = 0\nudp = ["[::1]:9", "pi.local:5005"]\nudp_format = "binary"\npreset = "fast"\n'
            "seed = 18446744073709551615"
        )
    )
    assert (from_flags.box, from_flags.udp) == (((-5, 10.5, 40, 30),), (("::1", 9), ("pi.local", 5005)))


def test_flags_win(stored):
    file = 'camera = 0\nbox = [1, 2, 3, 4]\nload = "a"\n'
    file += 'hflip = true\nudp = ["a:1"]\ncomponents = 9\nseed = 4\nexposure = 100'
    assert values_of(
        stored(file, "--no-hflip", "--box", "none", "--udp", "b:2", "--preset", "fast", "--exposure", "auto")
    ) == values_of(Settings(camera=0, udp=(("b", 2),), preset="fast", seed=4))
    demo = stored(file, "--demo")
    assert (demo.demo, demo.camera) == (True, None)


def test_a_files_size_and_rate_stay_with_its_kind_of_source(stored):
    assert values_of(stored("camera = 0\nsize = [320, 240]\nrate = 60", "--replay", "a.mp4")) == values_of(
        Settings(replay=Path("a.mp4"))
    )
    assert stored('replay = "a.yuv"\nsize = [320, 240]', "--replay", "b.yuv").size == (320, 240)


@pytest.mark.parametrize("address", ["rtsp://127.0.0.1//a", "usb:0"])
def test_a_live_address_is_kept_as_written(stored, address):
    assert stored(f'replay = "{address}"').replay == address


@pytest.mark.parametrize("limit", ["1500MB", "1.5 GB", "1.5g"])
def test_a_limit_as_people_type_it(limit):
    assert parse("--demo", "--record", "a", "--record-limit", limit).record_limit == 1_500_000_000


@pytest.mark.parametrize("box", ['"1,2,3,4"', '"1, 2, 3, 4"', '"1 2\t3 4"', '"(1, 2, 3, 4)"', "[1.0, 2, 3, 4]"])
def test_a_box_as_people_type_it(stored, box):
    assert stored(f"demo = true\nbox = {box}").box == ((1, 2, 3, 4),)


def test_several_boxes_and_either_spelling_of_centre(stored):
    from_flags = parse("--demo", "--box", "1,2,3,4", "--box", "-5,6,7,8", "--acquire", "centre")
    assert values_of(from_flags) == values_of(
        stored('demo = true\nbox = [[1, 2, 3, 4], "-5,6,7,8"]\nacquire = "center"')
    )
    assert from_flags.box == ((1, 2, 3, 4), (-5, 6, 7, 8))


@pytest.mark.parametrize(
    ("key", "lowest", "highest"), [("rate", 0.1, 1000), ("exposure", 1, 10**7), ("gain", 1, 256), ("focus", 0, 100)]
)
def test_the_command_and_the_library_have_the_same_limits_for_a_camera(key, lowest, highest):
    for value in (lowest, highest):
        assert getattr(parse("--camera", f"{flag(key)}={value}"), key) == value
        Camera(**{key: value})
    for value in (lowest - 0.05, highest + 1):
        with pytest.raises(SettingsError):
            parse("--camera", f"{flag(key)}={value}")
        with pytest.raises(SourceError):
            Camera(**{key: value})


def test_a_file_saved_on_windows_reads_the_same(stored):
    assert values_of(stored(b"\xef\xbb\xbf" + SHIPPED.read_bytes().replace(b"\n", b"\r\n"))) == values_of(
        parse("--config", SHIPPED)
    )


def test_paths_in_a_file_start_from_its_folder(stored, tmp_path):
    settings = stored('replay = "clips/a.mp4"\noutput = "-"\nload = ["a.target"]')
    assert settings.load == (tmp_path / "a.target",)
    assert (settings.replay, settings.output) == (tmp_path / "clips" / "a.mp4", Path("-"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "names no source"),
        ("compnents = 5", "unknown key 'compnents'; did you mean components"),
        ('udp-format = "json"', "did you mean udp_format"),
        ('preset = "acurate"', "preset must be one of .*did you mean accurate"),
        ("components = 500", "components must be .*the nearest is 100"),
        ("components = 5.5", "components must be a whole number"),
        ("camera = true", "camera must be a whole number .*not true"),
        ("rate = nan", "rate must be a number"),
        ('hflip = "yes"', "hflip must be true or false"),
        ('focus = "near"', "focus must be auto or a number"),
        ('box = "centre"', "box must be .*did you mean acquire center"),
        ("web = 70000", "web must be none or a whole number"),
        ("box = [1, 2, 0, 4]", "box must be"),
        ("box = [1, 2, inf, 4]", "box must be"),
        ("box = [1, 2, 3]", "box must be"),
        ("size = [641, 480]", "size must be"),
        ('replay = "C:\\new\\take.mp4"', "write / between folders"),
        ("udp = [" + '"a:1",' * 33 + "]", "at most 32"),
        ("[camera]\nrate = 30", "no .sections."),
        ("[tracker]\nseed = 3", "no .sections."),
        ("camera = 0\ndemo = true", "not camera and demo"),
        ("camera = 0\nmethod = fields", "not valid TOML.*line 2"),
        ("camera = 0".encode("utf-16"), "save it as UTF-8"),
        pytest.param("box = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (MAX_FILE_BYTES + 1), "too large", id="large"),
    ],
)
def test_a_bad_file_is_named_with_the_key_and_the_fix(stored, content, message):
    with pytest.raises(SettingsError, match=rf"site\.toml.*{message}"):
        stored(content)


@pytest.mark.parametrize(
    "address", ["host", "5005", ":5005", "host:0", "host:65536", "::1:5005", "a..b:1", "192.168.20:1", "udp://a:1"]
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(SettingsError, match="--udp must be HOST:PORT"):
        parse("--demo", "--udp", address)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("--seed 1", "choose a source"),
        ("--demo --camera", "not --camera and --demo"),
        ("--demo --hflip", "--hflip works only with --camera"),
        ("--demo --rate 5", "--rate works only with --camera or --replay"),
        ("--camera --start 5", "--start works only with --replay"),
        ("--camera --rate 0.05", "camera's rate must be a number from 0.1 to 1000"),
        ("--demo --stream tcp://127.0.0.1:5600", "udp:// or rtp:// and then HOST:PORT"),
        ("--demo --stream udp://127.0.0.1", "HOST:PORT with a port"),
        ("--replay a --start 5 --end 4", "comes before the start"),
        ("--demo --show-components", "needs --video"),
        ("--demo --record a --record-limit 500", "with its unit"),
        ("--demo --video a.mp4 --show-components --method mil", "only with the method fields"),
        ("--demo --output seen.MP4", "did you mean --video"),
        ("--demo --box 0.2,0.2,0.1,0.1", "must be in pixels"),
        ("--camera /dev/video0", "to --replay"),
        ("--demo --presett fast", "did you mean --preset"),
        ("lisen", "did you mean listen"),
        ("clip.mp4", "did you mean --replay"),
        ("--demo --box 1 2 3 4", "without spaces"),
        ("--demo" + " --box 1,2,3,4" * 9, "at most 8 targets"),
        ("--config absent.toml", "cannot read absent.toml"),
    ],
)
def test_a_bad_flag_says_what_to_do(argv, message):
    with pytest.raises(SettingsError, match=message):
        parse(*argv.split())
