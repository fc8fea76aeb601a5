"""--mavlink, against pymavlink and MAVSDK."""

import contextlib
import math
import os
import select
import signal
import socket
import sys
import time

import numpy as np
import pytest
from app_support import PATIENCE_SECONDS, Receiver, free_port, python, wait_until
from control_support import free_tcp_port, serving
from mavlink_support import CAMERA, Peer, mavlink, udp_peer

from edgetrack.cli.main import main

SQUARE = [40 / 320, 60 / 240, 80 / 320, 100 / 240]
STATUS = "CAMERA_TRACKING_IMAGE_STATUS"
ACCEPTED, REJECTED, DENIED, UNSUPPORTED = range(4)
POINT, RECTANGLE, STOP, INTERVAL, REQUEST = 2004, 2005, 2010, 511, 512


def corners(status):
    return [status.rec_top_x, status.rec_top_y, status.rec_bottom_x, status.rec_bottom_y]


def shows(peer, box):
    return peer.next(STATUS, lambda status: corners(status) == pytest.approx(box, abs=0.03))


@contextlib.contextmanager
def camera(folder, *options):
    with udp_peer() as peer, serving(folder, "--mavlink", peer.address, *options) as running:
        running.status()
        peer.next("HEARTBEAT")
        yield peer, running


def test_a_ground_station_finds_the_camera_picks_sees_the_loss_and_stops_and_it_is_recorded(tmp_path):
    live, again, recording = tmp_path / "live.csv", tmp_path / "again.csv", tmp_path / "a.etrec"
    options = "--stream", f"rtp://127.0.0.1:{(port := free_port())}", "--output", live, "--record", recording
    with camera(tmp_path, *options) as (peer, running):
        peer.component(7, 1).heartbeat_send(mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 4)
        heartbeat, to = peer.next("HEARTBEAT", lambda each: each.get_srcSystem() == 7), (7, CAMERA)
        assert (heartbeat.type, heartbeat.autopilot, heartbeat.get_srcComponent()) == (30, 8, CAMERA)
        for asked in (REQUEST, 259), (521, 1):
            assert peer.command(*asked, to=(0, 0)) == ACCEPTED
            information = peer.next("CAMERA_INFORMATION")
            assert (information.flags, information.resolution_h) == (256 + 512 + 1024, 320)
        assert peer.command(REQUEST, 269, to=to) == ACCEPTED
        video = peer.next("VIDEO_STREAM_INFORMATION")
        assert (video.type, video.uri, video.hfov, video.encoding) == (1, str(port), 62, 1)

        assert peer.command(RECTANGLE, *SQUARE, math.nan, to=to) == ACCEPTED
        assert (shows(peer, SQUARE).tracking_status, peer.heard[-1].tracking_mode) == (1, 2)
        running.set_scene("[]")
        assert all(map(math.isnan, corners(peer.next(STATUS, lambda status: status.tracking_status == 0))))
        running.set_scene("[[200, 120]]")
        running.status()
        assert peer.command(POINT, 220 / 320, 140 / 240, 0, to=to) == ACCEPTED
        assert shows(peer, [200 / 320, 0.5, 0.75, 160 / 240]).tracking_mode == 1
        assert [(target["id"], target["origin"]) for target in running.status()["targets"]] == [(1, "mavlink")]
        assert peer.command(STOP, to=to) == ACCEPTED
        assert running.ids() == []
        peer.next(STATUS, lambda status: status.tracking_status == 0)
        running.process.send_signal(signal.SIGTERM)
        assert running.process.wait(PATIENCE_SECONDS) == 0
    assert main(["--replay", str(recording), "--output", str(again)]) == 0
    assert again.read_bytes() == live.read_bytes()


def test_every_command_for_the_camera_is_answered_and_none_for_others(tmp_path):
    with camera(tmp_path, "--box", "40,60,40,40") as (peer, running):
        for others in (1, 1), (2, CAMERA), (1, 0):
            peer.station.command_long_send(*others, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0, *[0] * 7)
        for command, result in [
            ((REQUEST, 260), UNSUPPORTED),
            ((REQUEST, 269), UNSUPPORTED),
            ((REQUEST, math.nan), UNSUPPORTED),
            ((2000,), UNSUPPORTED),
            ((INTERVAL, 275, math.nan), DENIED),
            ((POINT, 1.5, 0.5, 0), DENIED),
            ((POINT, math.nan, 0.5, 0), DENIED),
            ((RECTANGLE, 0.5, 0.5, 0.5, 0.5), DENIED),
        ]:
            assert peer.command(*command) == result, command
        peer.station.command_int_send(1, CAMERA, 0, STOP, 0, 0, *[0] * 7)
        assert peer.next("COMMAND_ACK").result == ACCEPTED
        assert peer.command(REQUEST, 275) == ACCEPTED
        assert (peer.next(STATUS).tracking_status, running.ids()) == (0, [1])  # It is someone else's target.
        running.set_scene("down")
        wait_until(lambda: running.ask("GET", "/api/status").json()["state"] == "camera_down")
        assert peer.command(RECTANGLE, *SQUARE) == REJECTED


def test_the_status_comes_at_the_rate_asked(tmp_path):
    with camera(tmp_path, "--box", "40,60,40,40") as (peer, _):
        for microseconds, counts in (50_000, range(15, 23)), (-1, [0]):
            assert peer.command(INTERVAL, 275, microseconds) == ACCEPTED
            peer.next("HEARTBEAT")
            peer.heard.clear()
            peer.next("HEARTBEAT")
            assert sum(message.get_type() == STATUS for message in peer.heard) in counts


def test_garbage_and_a_flood_stop_neither_the_boxes_nor_the_answers(tmp_path):
    random = np.random.default_rng(0)
    with Receiver() as receiver, camera(tmp_path, "--udp", receiver.address) as (peer, running):
        pick = peer.station.command_long_encode(1, CAMERA, RECTANGLE, 0, *SQUARE, 0, 0, 0).pack(peer.station)
        for _ in range(40):
            for data in random.bytes(300), b"\xfd" * 9000, pick[:-5], pick[:12] + b"x" + pick[13:], pick * 3, b"":
                peer.write(data)
            time.sleep(0.005)
        peer.next("COMMAND_ACK", lambda answer: answer.result == REJECTED)
        peer.next("HEARTBEAT")
        peer.next("HEARTBEAT")
        peer.write(pick[:-5])
        assert peer.command(REQUEST, 259) == ACCEPTED
        assert running.ids() == [1]
        frames = [message["frame"] for message in receiver.waiting()]
    assert frames == list(range(len(frames)))


def test_a_serial_port_works_and_its_end_stops_no_box(tmp_path):
    pytest.importorskip("serial")
    ours, theirs = os.openpty()
    peer = Peer(
        lambda: os.read(ours, 4096) if select.select([ours], [], [], 1)[0] else b"", lambda data: os.write(ours, data)
    )
    with serving(tmp_path, "--mavlink", f"{os.ttyname(theirs)},921600", "--mavlink-system", 3) as running:
        running.status()
        peer.next("HEARTBEAT")
        assert peer.command(RECTANGLE, *SQUARE, to=(3, CAMERA)) == ACCEPTED
        shows(peer, SQUARE)
        os.close(ours)
        os.close(theirs)
        assert "tracking goes on" in running.process.stderr.readline()
        assert running.status()["state"] == "tracking"


def test_a_tcp_link_is_made_when_its_server_comes_up_and_again_after_a_hang_up():
    port = free_tcp_port()
    with python("-m", "edgetrack", "--demo", "--mavlink", f"tcp:127.0.0.1:{port}", "--output", "/dev/null") as process:
        assert "is down" in process.stderr.readline()
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(PATIENCE_SECONDS)
            for _ in range(2):
                with server.accept()[0] as link:
                    link.settimeout(PATIENCE_SECONDS)
                    assert Peer(lambda link=link: link.recv(4096), link.sendall).command(REQUEST, 259) == ACCEPTED
        process.send_signal(signal.SIGTERM)
        assert "TCP" not in process.stdout.read()


def test_mavsdk_lists_the_camera_and_tracks(tmp_path):
    mavsdk = pytest.importorskip("mavsdk")
    from mavsdk.plugins.camera import Camera

    port = free_port()
    with (
        mavsdk.Mavsdk(mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION)) as client,
        Receiver() as video,
        serving(tmp_path, "--mavlink", f"udpout:127.0.0.1:{port}", "--stream", f"rtp://{video.address}") as running,
    ):
        client.add_any_connection(f"udpin://127.0.0.1:{port}")
        wait_until(client.get_systems)
        plugin = Camera(client.get_systems()[0])
        wait_until(lambda: plugin.camera_list().cameras)
        assert [(each.component_id, each.model_name) for each in plugin.camera_list().cameras] == [
            (CAMERA, "edgetrack")
        ]
        wait_until(lambda: plugin.get_video_stream_info(CAMERA).settings.uri == str(video.port))
        plugin.track_rectangle(CAMERA, 0.1, 0.2, 0.3, 0.5)
        running.wait_for(1, [32, 48, 64, 72])
        plugin.track_point(CAMERA, 60 / 320, 80 / 240, 0.1)
        running.wait_for(1, [40, 60, 40, 40])
        plugin.track_stop(CAMERA)
        assert running.ids() == []


class Gimbal:
    """An autopilot that manages a gimbal, which turns the fake camera."""

    def __init__(self, peer, running):
        self._peer, self._running, self._sender = peer, running, peer.component(1, 1)
        self.angles, self.in_control = np.array([20.0, -10.0]), (0, 0)
        self.target = self.angles + np.array([-12, 4])

    def run_until(self, condition):
        while not condition():
            self._sender.heartbeat_send(mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 4)
            self._take(self._peer.next())
            (cos_yaw, cos_pitch), (sin_yaw, sin_pitch) = (f(np.radians(self.angles) / 2) for f in (np.cos, np.sin))
            attitude = cos_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * sin_pitch, sin_yaw * cos_pitch
            self._sender.gimbal_device_attitude_status_send(0, 0, 0, 32, attitude, 0, 0, 0, 0)
            self._sender.gimbal_manager_status_send(0, 0, 1, *self.in_control, 0, 0)
            x, y = (np.tan(np.radians(self.target - self.angles)) * (265, -265) + (140, 100)).round().astype(int)
            self._running.set_scene(f"[[{x}, {y}]]")

    def _take(self, message):
        if message.get_type() == "COMMAND_LONG":
            assert (message.command, message.param1) in [(REQUEST, 280), (REQUEST, 281), (1001, 1), (1001, -3)]
            if message.command == REQUEST:
                self._sender.gimbal_manager_information_send(0, 0, 1, 0, 0, -1.5, 0.4, -2, 2)
            else:
                self.in_control = (1, CAMERA) if message.param1 == 1 else (0, 0)
        elif message.get_type() == "GIMBAL_MANAGER_SET_PITCHYAW" and self.in_control == (1, CAMERA):
            step = np.degrees([message.yaw, message.pitch]) - self.angles
            assert abs(step).max() < 8
            self.angles += 0.4 * step


def test_a_gimbal_is_taken_steered_from_where_it_was_left_to_its_pilot_and_given_back(tmp_path):
    with camera(tmp_path, "--gimbal") as (peer, running):
        gimbal = Gimbal(peer, running)
        gimbal.run_until(lambda: len(peer.heard) > 1)
        running.status()
        running.ask("POST", "/api/targets", {"box": [84, 81, 40, 40]})
        gimbal.run_until(lambda: abs(gimbal.angles - gimbal.target).max() < 0.5)
        gimbal.in_control = (255, 190)
        for step in range(3):
            if step == 1:  # A detector's target takes the place of the pick.
                running.ask("DELETE", "/api/targets")
                detections = {"detections": [{"box": [140, 100, 40, 40]}]}
                wait_until(lambda body=detections: running.ask("POST", "/api/detections", body) and running.ids())
            peer.heard.clear()
            gimbal.run_until(lambda: any(message.get_type() == "HEARTBEAT" for message in peer.heard))
        assert {message.get_type() for message in peer.heard} <= {"HEARTBEAT", STATUS}
        running.ask("PUT", "/api/targets/2", {"box": running.status()["targets"][0]["box"]})
        gimbal.run_until(lambda: gimbal.in_control == (1, CAMERA))
        running.ask("DELETE", "/api/targets")
        gimbal.run_until(lambda: gimbal.in_control == (0, 0))


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (f"--mavlink {sys.executable}", 2, "not a file"),
        ("--mavlink udpout:127.0.0.1", 2, "such as udpout:"),
        ("--gimbal", 2, "needs --mavlink"),
        ("--mavlink udpout:127.0.0.1:14550 --gimbal", 2, "needs --fov"),
        ("--mavlink /dev/absent", 1, "cannot open the MAVLink link"),
    ],
)
def test_settings_that_cannot_work_are_refused(capsys, options, code, message):
    assert main(["--demo", *options.split()]) == code
    assert message in capsys.readouterr().err


def test_without_pymavlink_one_line_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pymavlink", None)
    assert main(["--demo", "--mavlink", "udpout:127.0.0.1:14550", "--check"]) == 1
    assert "pip install pymavlink" in capsys.readouterr().err
