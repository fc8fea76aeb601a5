"""Keep clients without the token from using up the server's connections or its threads."""

import collections
from collections.abc import Callable
from typing import Any

from waitress.channel import HTTPChannel

MAX_CONNECTIONS = 32


def channel_class(is_authorised: Callable[[str], bool]) -> type[HTTPChannel]:
    """For waitress's server. `is_authorised` is given a request's Authorization header."""

    class Channel(HTTPChannel):  # type: ignore[misc]
        has_token = False

        def __init__(self, server: Any, *arguments: Any, **options: Any) -> None:
            super().__init__(server, *arguments, **options)
            if len(server.active_channels) > MAX_CONNECTIONS:
                _close_one([each for each in server.active_channels.values() if not (each is self or each.has_token)])

        def service(self) -> None:
            headers = self.requests[0].headers
            self.has_token = is_authorised(headers.get("AUTHORIZATION", ""))
            if not self.has_token:  # Many requests at once, with the answers left unread, would hold a thread.
                headers["CONNECTION"] = "close"
            super().service()

    return Channel


def _close_one(channels: list[Any]) -> None:
    """The oldest, of the host that has the most."""
    counts = collections.Counter(channel.addr[0] for channel in channels)
    if channels:
        min(channels, key=lambda channel: (-counts[channel.addr[0]], channel.creation_time)).handle_close()
