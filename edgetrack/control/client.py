"""A client of the API. It uses no proxy and follows no redirect, so the token goes to one address only."""

import contextlib
import http.client
import json
import logging
from typing import Any

from edgetrack.control import ControlError
from edgetrack.control.access import Access
from edgetrack.tracking.boxes import Point
from edgetrack.tracking.frames import Box

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15


class Client:
    def __init__(self, access: Access) -> None:
        self._access = access

    def status(self) -> Any:
        return json.loads(self._request("GET", "status")[0])

    def snapshot(self) -> tuple[bytes, Any]:
        """A JPEG, and the status of its frame."""
        picture, headers = self._request("GET", "snapshot.jpg")
        return picture, json.loads(headers["Edgetrack-Status"])

    def add(
        self, pick: Box | Point, frame: int | None = None, number: int | None = None, label: str | None = None
    ) -> int:
        fields = {"point" if len(pick) == 2 else "box": pick, "frame": frame} | ({"label": label} if label else {})
        return self._new_target(number, json.dumps(fields).encode(), "application/json")

    def load(self, target: bytes, number: int | None = None) -> int:
        return self._new_target(number, target, "application/octet-stream")

    def save(self, number: int) -> bytes:
        return self._request("GET", f"targets/{number}")[0]

    def drop(self, number: int | None) -> None:
        """None drops every target."""
        self._request("DELETE", "targets" if number is None else f"targets/{number}")

    def pause(self, paused: bool) -> None:
        self._request("POST", "pause" if paused else "play")

    def _new_target(self, number: int | None, body: bytes, kind: str) -> int:
        method, path = ("POST", "targets") if number is None else ("PUT", f"targets/{number}")
        answer = json.loads(self._request(method, path, body, {"Content-Type": kind})[0])
        if "warning" in answer:
            log.warning("%s", answer["warning"])
        return int(answer["id"])

    def _request(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[bytes, http.client.HTTPMessage]:
        access = self._access
        headers = {"Authorization": f"Bearer {access.token}", **(headers or {})}
        try:
            with contextlib.closing(
                http.client.HTTPConnection(access.local_host, access.port, TIMEOUT_SECONDS)
            ) as link:
                link.request(method, f"/api/{path}", body, headers)
                with link.getresponse() as reply:
                    data = reply.read()
        except (OSError, http.client.HTTPException) as error:
            raise ControlError(f"no answer from {access.site}: {error}") from None
        if reply.headers["Server"] != "edgetrack":
            raise ControlError(f"what answers at {access.site} is not edgetrack")
        if reply.status != http.HTTPStatus.OK:
            is_ours = reply.headers["Content-Type"] == "application/json"
            raise ControlError(json.loads(data)["error"] if is_ours else reply.reason)
        return data, reply.headers
