"""The limits of the WSGI application, without a server."""

import io
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from app_support import report, wait_until
from control_support import idle_bridge, scene

from edgetrack.media.capture import Capture

simplejpeg = pytest.importorskip("simplejpeg")
pytest.importorskip("waitress")

from edgetrack.control import api  # noqa: E402
from edgetrack.control.pictures import Picture  # noqa: E402


def call(application, method, path, token="secret", query=""):
    statuses = []
    environ = {"REQUEST_METHOD": method, "PATH_INFO": path, "HTTP_AUTHORIZATION": f"Bearer {token}"}
    application(
        environ | {"QUERY_STRING": query, "wsgi.input": io.BytesIO()}, lambda status, _: statuses.append(status)
    )
    return int(statuses[0][:3])


def test_rates_are_limited_and_a_stranger_does_not_use_them_up(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    application = api.Api(idle_bridge(), "secret")
    assert {call(application, "POST", "/api/pause", "wrong") for _ in range(100)} == {401}
    assert [call(application, "POST", "/api/pause") for _ in range(100)].count(409) == pytest.approx(30, abs=1)
    assert [call(application, "GET", "/api/status") for _ in range(400)].count(200) == pytest.approx(300, abs=1)
    assert call(application, "POST", "/api/pause") == 429
    now[0] += 1
    assert call(application, "POST", "/api/pause") == 409


def test_viewers_are_limited():
    control = idle_bridge()
    application = api.Api(control, "secret")
    with ThreadPoolExecutor(api.MAX_VIEWERS) as pool:
        waiting = [pool.submit(call, application, "GET", "/api/view.jpg") for _ in range(api.MAX_VIEWERS)]
        wait_until(lambda: len(control._picture_requests) == api.MAX_VIEWERS)
        assert call(application, "GET", "/api/view.jpg") == 429
        control.send(report()._replace(capture=Capture(scene(), 0)))
    assert {each.result() for each in waiting} == {200}


def test_a_fifth_page_is_refused_until_one_of_the_four_has_left(monkeypatch):
    now, control = [1000.0], idle_bridge()
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(control, "picture", lambda _: Picture(0, Capture(scene(), 0), {}))
    application = api.Api(control, "secret")

    def answers(viewers):
        now[0] += 1.2
        return [call(application, "GET", "/api/view.jpg", query=f"viewer={name}") for name in viewers]

    assert answers("abcde") == [200] * 4 + [429]
    assert answers("eabc") == [429] + [200] * 3
    assert answers("eabc") == [200] * 4
