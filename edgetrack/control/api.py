"""The routes, as a WSGI application.

The token travels only in a header, never in a cookie, and no reply allows another origin. So a browser adds nothing
to another site's requests, whatever host name that site has pointed at this machine. The view token travels in the
address, for players that can send nothing else, and opens only the video.
"""

import hmac
import json
import re
import threading
import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from importlib import resources
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from edgetrack.commands import IDS, Command, CommandError, UnknownTargetError
from edgetrack.control import bodies
from edgetrack.control.access import view_token
from edgetrack.control.bridge import ControlBridge, Outcome
from edgetrack.control.command_queue import UnavailableError
from edgetrack.control.mjpeg import CONTENT_TYPE, MjpegStream
from edgetrack.control.pictures import Picture
from edgetrack.control.rate_limiter import RateLimiter
from edgetrack.tracking.target import MAX_FILE_BYTES, Target

MAX_VIEWERS, MAX_STREAMS = 4, 4
READS_A_SECOND, CHANGES_A_SECOND, DETECTIONS_A_SECOND = 100, 10, 60
_PLACE_SECONDS = 2.0
_DETECTIONS_PATH = "/api/detections"
_WATCH_PATHS = ("/stream.mjpg", "/still.jpg")
_JSON, _BYTES = "application/json", "application/octet-stream"
_PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_SECURITY_HEADERS = [
    ("Cache-Control", "no-store"),
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


class Reply(NamedTuple):
    body: bytes | MjpegStream
    kind: str = _JSON
    status: int = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


class Request(NamedTuple):
    id: int | None
    name: str
    kind: str
    body: bytes
    query: dict[str, str]


class Api:
    def __init__(self, bridge: ControlBridge, token: str) -> None:
        self._bridge, self._authorization = bridge, f"Bearer {token}".encode()
        self._page = _page_files()
        self._reads, self._changes = RateLimiter(READS_A_SECOND), RateLimiter(CHANGES_A_SECOND)
        self._detections = RateLimiter(DETECTIONS_A_SECOND)
        self._view_token, self._watches = view_token(token).encode(), RateLimiter(CHANGES_A_SECOND)
        self._viewers, self._streams = threading.Semaphore(MAX_VIEWERS), threading.Semaphore(MAX_STREAMS)
        self._places: dict[str, float] = {}
        self._places_lock = threading.Lock()
        self._routes: dict[str, dict[str, Callable[[Request], Reply]]] = {
            "/api/status": {"GET": lambda _: _as_json(bridge.status())},
            "/api/snapshot.jpg": {"GET": lambda _: self._picture(self._snapshot)},
            "/api/view.jpg": {"GET": lambda request: self._picture(Picture.view, request.query.get("viewer"))},
            "/api/hold": {"POST": self._hold},
            "/api/targets": {"POST": self._add, "DELETE": self._drop},
            "/api/targets/ID": {"GET": self._save, "PUT": self._add, "DELETE": self._drop},
            _DETECTIONS_PATH: {"POST": self._take_detections},
            "/api/visits": {"GET": lambda _: _as_json({"visits": bridge.events and bridge.events.latest_visits()})},
            "/api/visits/NAME": {"GET": self._visit_picture},
            "/api/pause": {"POST": lambda _: self._pause(True)},
            "/api/play": {"POST": lambda _: self._pause(False)},
        }

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            reply = self._route(environ)
        except UnknownTargetError as error:
            reply = _error_reply(HTTPStatus.NOT_FOUND, error)
        except CommandError as error:
            reply = _error_reply(HTTPStatus.CONFLICT, error)
        except ValueError as error:
            reply = _error_reply(HTTPStatus.BAD_REQUEST, error)
        except UnavailableError as error:
            reply = _error_reply(HTTPStatus.SERVICE_UNAVAILABLE, error)
        headers = [
            ("Content-Type", reply.kind),
            ("Cross-Origin-Resource-Policy", "cross-origin" if environ["PATH_INFO"] in _WATCH_PATHS else "same-origin"),
            *([("Content-Length", str(len(reply.body)))] if isinstance(reply.body, bytes) else []),
            *reply.headers,
            *_SECURITY_HEADERS,
        ]
        start_response(f"{reply.status:d} {HTTPStatus(reply.status).phrase}", headers)
        if environ["REQUEST_METHOD"] == "HEAD":
            return []
        return [reply.body] if isinstance(reply.body, bytes) else reply.body

    def may_watch(self, query: str) -> bool:
        return hmac.compare_digest(dict(parse_qsl(query)).get("token", "").encode(), self._view_token)

    def is_authorised(self, authorization: str) -> bool:
        return hmac.compare_digest(authorization.encode(), self._authorization)

    def _route(self, environ: WSGIEnvironment) -> Reply:
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        if method in ("GET", "HEAD") and path in self._page:
            return self._page[path]
        if method in ("GET", "HEAD") and path in _WATCH_PATHS:
            return self._watch(method, path, environ.get("QUERY_STRING", ""))
        # Before the rate limit, so that requests without the token do not count against the owner.
        if not self.is_authorised(environ.get("HTTP_AUTHORIZATION", "")):
            reason = "the token is missing or wrong: `edgetrack ctl url` prints the address that has it"
            return _error_reply(HTTPStatus.UNAUTHORIZED, reason, ("WWW-Authenticate", "Bearer"))
        limiter = self._reads if method == "GET" else self._detections if path == _DETECTIONS_PATH else self._changes
        if not limiter.allow():
            reason = f"more than {limiter.rate} such requests a second"
            return _error_reply(HTTPStatus.TOO_MANY_REQUESTS, reason, ("Retry-After", "1"))
        numbered, named = re.fullmatch("/api/targets/(.*)", path), re.fullmatch("/api/visits/(.*)", path)
        methods = self._routes.get("/api/targets/ID" if numbered else "/api/visits/NAME" if named else path)
        if methods is None:
            return _error_reply(HTTPStatus.NOT_FOUND, f"there is no such path; there are {', '.join(self._routes)}")
        if method not in methods:
            allowed = ", ".join(methods)
            return _error_reply(HTTPStatus.METHOD_NOT_ALLOWED, f"this path takes {allowed}", ("Allow", allowed))
        kind = environ.get("CONTENT_TYPE", "").partition(";")[0].strip().lower()
        number, query = _id(numbered[1]) if numbered else None, dict(parse_qsl(environ.get("QUERY_STRING", "")))
        return methods[method](Request(number, named[1] if named else "", kind, environ["wsgi.input"].read(), query))

    def _watch(self, method: str, path: str, query: str) -> Reply:
        """It has limits of its own, so that those who only watch take nothing from the owner."""
        if not self.may_watch(query):
            reason = "the view token is missing or wrong: `edgetrack ctl url --view` prints the address that has it"
            return _error_reply(HTTPStatus.FORBIDDEN, reason)
        with_boxes = dict(parse_qsl(query)).get("boxes") in ("1", "true")
        if not (self._watches.allow() and self._streams.acquire(blocking=False)):
            reason = f"{MAX_STREAMS} others are watching, or there are too many requests"
            return _error_reply(HTTPStatus.TOO_MANY_REQUESTS, reason, ("Retry-After", "1"))
        if (method, path) == ("GET", "/stream.mjpg"):
            return Reply(MjpegStream(self._bridge, with_boxes, self._streams.release), CONTENT_TYPE)
        try:
            if path == "/still.jpg":
                return Reply(self._bridge.picture().view(with_boxes), "image/jpeg")
            return Reply(b"", CONTENT_TYPE)
        finally:
            self._streams.release()

    def _picture(self, encode: Callable[[Picture], bytes], viewer: str | None = None) -> Reply:
        if not (self._has_place(viewer) and self._viewers.acquire(blocking=False)):
            reason = f"{MAX_VIEWERS} others are waiting for a picture"
            return _error_reply(HTTPStatus.TOO_MANY_REQUESTS, reason, ("Retry-After", "1"))
        try:
            picture = self._bridge.picture(viewer)
            return Reply(encode(picture), "image/jpeg", headers=(("Edgetrack-Status", json.dumps(picture.status)),))
        finally:
            self._viewers.release()

    def _has_place(self, viewer: str | None) -> bool:
        """A page keeps its place between its requests, so that one too many is refused, and not each in turn."""
        now = time.monotonic()
        with self._places_lock:
            self._places = {name: seen for name, seen in self._places.items() if now - seen < _PLACE_SECONDS}
            if viewer and (viewer in self._places or len(self._places) < MAX_VIEWERS):
                self._places[viewer] = now
            return not viewer or viewer in self._places

    def _snapshot(self, picture: Picture) -> bytes:
        self._bridge.hold(picture.number)
        return picture.snapshot()

    def _hold(self, request: Request) -> Reply:
        number = bodies.read_hold(request.body)
        self._bridge.hold(number)
        return _as_json({"frame": number})

    def _add(self, request: Request) -> Reply:
        if request.kind == _BYTES:
            Target.from_bytes(request.body)  # A bad file never reaches the loop.
            command = Command("load", request.id, target=request.body)
        else:
            command = bodies.read_pick(request.body, request.id)
        return _as_outcome(self._bridge.command(command))

    def _take_detections(self, request: Request) -> Reply:
        return _as_json({"frame": self._bridge.add_detections(*bodies.read_detections(request.body))})

    def _visit_picture(self, request: Request) -> Reply:
        picture = self._bridge.events and self._bridge.events.picture(request.name)
        return (
            Reply(picture, "image/jpeg") if picture else _error_reply(HTTPStatus.NOT_FOUND, "there is no such picture")
        )

    def _drop(self, request: Request) -> Reply:
        return _as_outcome(self._bridge.command(Command("drop", request.id)))

    def _save(self, request: Request) -> Reply:
        return Reply(self._bridge.target(request.id or 0).to_bytes(), _BYTES)

    def _pause(self, paused: bool) -> Reply:
        self._bridge.pause(paused)
        return _as_json({"paused": paused})


def _page_files() -> dict[str, Reply]:
    files = {}
    for file in (resources.files(__package__) / "page").iterdir():
        if kind := _PAGE_TYPES.get(PurePath(file.name).suffix):
            body = file.read_bytes().replace(b"{MAX_FILE_BYTES}", b"%d" % MAX_FILE_BYTES)
            files["/" + file.name.removesuffix("index.html")] = Reply(body, f"{kind}; charset=utf-8")
    return files


def _as_outcome(outcome: Outcome) -> Reply:
    return _as_json(outcome._asdict() if outcome.warning else {"id": outcome.id})


def _as_json(value: object) -> Reply:
    return Reply(json.dumps(value).encode() + b"\n")


def _error_reply(status: HTTPStatus, reason: object, *headers: tuple[str, str]) -> Reply:
    return _as_json({"error": str(reason)})._replace(status=status, headers=headers)


def _id(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text) or not IDS.includes(int(text)):
        raise ValueError(f"an id is a whole number from {IDS}")
    return int(text)
