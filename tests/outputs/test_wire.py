import json
import re
import struct
import time

import pytest
from app_support import RESULT, ROOT, report

from edgetrack.outputs import wire

MANUAL = (ROOT / "docs/wire-format.md").read_text()
BINARY = (ROOT / "docs/formats.md").read_text().partition("## The binary datagram")[2].partition("\n## ")[0]


def test_json_is_what_the_manual_shows(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1800000000.25)
    shown = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert json.loads(wire.encode_json(report(frame=90), run=1804289383, seq=90, latency=0.012)) == shown


def test_binary_fields_lie_where_the_manual_says():
    datagram = wire.encode_binary(report(frame=90), run=7, seq=91, latency=0.012)
    codes = {"char": "c", "uint8": "B", "uint16": "H", "uint32": "I", "float32": "f"}
    found, end = {}, 0
    for offset, kind, count, name in re.findall(r"^\| (\d+) \| (\w+)(?:\[(\d)\])? \| `(\w+)`", BINARY, re.MULTILINE):
        assert int(offset) == end
        layout = struct.Struct(f"<{count}{codes[kind]}")
        found[name], end = layout.unpack_from(datagram, end), end + layout.size
    assert end == len(datagram)
    assert found.pop("offset") == pytest.approx((-0.25, -0.453125))
    assert found == {
        "magic": (b"E", b"T"),
        "version": (1,),
        "state": (1,),
        "run": (7,),
        "seq": (91,),
        "frame": (90,),
        "time": (3000,),
        "latency": (12000,),
        "size": (320, 240),
        "id": (1,),
        "confidence": (875,),
        "box": RESULT.box,
        "velocity": RESULT.velocity,
    }


@pytest.mark.parametrize(
    ("state", "target"),
    [("tracking", RESULT), ("lost", RESULT._replace(state="lost")), ("no_target", None), ("camera_down", None)],
)
def test_both_forms_tell_the_states_apart(state, target):
    as_json, as_binary = (wire.decode(encode(report(3, target, state), 5, 6, 0.5)) for encode in wire.ENCODERS.values())
    assert as_json["state"] == state
    assert [each["state"] for each in as_json["targets"]] == ([state] if target else [])
    del as_json["unix_time"]
    for each in as_binary["targets"]:
        each["offset"] = [round(number, 4) for number in each["offset"]]
    assert as_binary == as_json


def test_years_of_running_and_huge_boxes_still_fit():
    old = report(frame=2**32 + 5, target=RESULT._replace(box=(-65536.0,) * 4, velocity=(-1e12, -1e12)))
    assert len(wire.encode_json(old, 2**31 - 1, 2**32 - 1, 1e6)) < 1400
    assert wire.decode(wire.encode_binary(old, 2**31 - 1, 2**32 - 1, 1e6))["frame"] == 5


def test_eight_targets_fit_one_datagram_and_each_has_its_own_state():
    wide = RESULT._replace(box=(-1000.0, -1000.0, 3840.0, 2160.0), velocity=(-9999.0, -9999.0))
    targets = {65528 + place: wide._replace(state="lost" if place == 2 else "tracking") for place in range(8)}
    crowd = report(10**9, targets)._replace(size=(3840, 2160), focal=219_990.0)
    as_json, as_binary = (encode(crowd, 2**31 - 1, 10**9, 0.5) for encode in wire.ENCODERS.values())
    assert len(as_json) < 1400
    assert len(as_binary) == 64 + 7 * 40
    assert struct.unpack_from("<IH", as_binary, 64 + 40) == (2, 65530)
    for datagram in (as_json, as_binary):
        decoded = {each["id"]: (each["state"], tuple(each["box"])) for each in wire.decode(datagram)["targets"]}
        assert decoded == {number: (result.state, result.box) for number, result in targets.items()}


@pytest.mark.parametrize("datagram", [b"", b"ET", b"\xff\xfe\xfd", b"[1]", b'{"version":2}', b"ET\x01\x09" + bytes(60)])
def test_anything_else_is_refused(datagram):
    with pytest.raises(ValueError, match="not an edgetrack datagram"):
        wire.decode(datagram)
