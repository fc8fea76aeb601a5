"""Keep clients without the token from using up the server's connections or its threads."""

import collections
from typing import Any

from waitress.channel import HTTPChannel

from edgetrack.control.api import Api

MAX_CONNECTIONS = 32


def channel_class(api: Api) -> type[HTTPChannel]:
    """For waitress's server."""

    class Channel(HTTPChannel):  # type: ignore[misc]
        has_token = False

        def __init__(self, server: Any, *arguments: Any, **options: Any) -> None:
            super().__init__(server, *arguments, **options)
            if len(server.active_channels) > MAX_CONNECTIONS:
                _close_one([each for each in server.active_channels.values() if not (each is self or each.has_token)])

        def service(self) -> None:
            request = self.requests[0]
            is_owner = api.is_authorised(request.headers.get("AUTHORIZATION", ""))
            if not is_owner:  # Many requests at once, with the answers left unread, would hold a thread.
                request.headers["CONNECTION"] = "close"
            # A viewer keeps its place only while it is being served.
            self.has_token = is_owner or (not request.error and api.may_watch(request.query))
            super().service()
            self.has_token = is_owner

    return Channel


def _close_one(channels: list[Any]) -> None:
    """The oldest, of the host that has the most."""
    counts = collections.Counter(channel.addr[0] for channel in channels)
    if channels:
        min(channels, key=lambda channel: (-counts[channel.addr[0]], channel.creation_time)).handle_close()
