"""The file through which a server tells its owner where it listens and what its token is."""

import fcntl
import hmac
import json
import os
import re
import secrets
import socket
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

from edgetrack.control import ControlError
from edgetrack.tracking.private_files import write_atomically

SERVICE_FOLDER = Path("/var/lib/edgetrack")
_VERSION = 1
_MAX_BYTES = 2**12
_TOKEN = re.compile(r"[\w-]{22,100}", re.ASCII)
_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Access(NamedTuple):
    host: str
    port: int
    token: str

    @classmethod
    def from_url(cls, url: str) -> "Access":
        parts = urlsplit(url.strip())
        token = parts.fragment.removeprefix("token=")
        if parts.scheme != "http" or not parts.hostname or not _TOKEN.fullmatch(token):
            raise ValueError("must be the whole address that `edgetrack ctl url` prints, in quotes")
        return cls(parts.hostname, parts.port or 80, token)

    @property
    def local_host(self) -> str:
        return _LOOPBACK_OF_WILDCARD.get(self.host, self.host)

    @property
    def site(self) -> str:
        """The page's address without the token, which is safe to log."""
        host = f"{socket.gethostname().partition('.')[0]}.local" if self.host in _LOOPBACK_OF_WILDCARD else self.host
        return f"http://[{host}]:{self.port}/" if ":" in host else f"http://{host}:{self.port}/"

    @property
    def url(self) -> str:
        """A browser never sends the fragment, so the token stays out of logs and referrers."""
        return f"{self.site}#token={self.token}"

    def view_url(self, with_boxes: bool) -> str:
        return f"{self.site}stream.mjpg?token={view_token(self.token)}" + "&boxes=1" * with_boxes


def view_token(token: str) -> str:
    """It can only watch. It changes with the token, which cannot be worked out from it."""
    return hmac.new(token.encode(), b"view", "sha256").hexdigest()[:32]


def without_tokens(message: str) -> str:
    """A token is told from a long name by its mix of capitals and small letters, and a view token by its digits."""
    return re.sub(r"(?<![\w/.-])(?:(?=[\w-]*[A-Z])(?=[\w-]*[a-z])[\w-]{22,}|[0-9a-f]{32})(?![\w/.-])", "TOKEN", message)


def user_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "edgetrack")


def announce(folder: Path, host: str, port: int) -> tuple[Access, BinaryIO]:
    """Return the access, and a file whose lock tells clients that the server is running, until it is closed.

    The token outlives a restart, so that a bookmark does, unless someone else could have read it.
    """
    path = folder / f"web-{port}.json"
    try:
        with path.open("rb") as file:
            earlier = None if os.fstat(file.fileno()).st_mode & 0o077 else _read(file)
    except (FileNotFoundError, ValueError):
        earlier = None
    access = Access(host, port, earlier.token if earlier else secrets.token_urlsafe(16))
    if access != earlier:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, json.dumps({"version": _VERSION, **access._asdict()}).encode())
    lock = path.open("rb")
    fcntl.flock(lock, fcntl.LOCK_EX)
    return access, lock


def find(folder: Path | None = None, port: int | None = None) -> Access:
    """The running server that this user started, or else the service's."""
    for place in [folder] if folder else [user_folder(), SERVICE_FOLDER]:
        try:
            names = sorted(name for name in os.listdir(place) if re.fullmatch(rf"web-{port or '[0-9]+'}\.json", name))
            running = [access for name in names if (access := _if_running(place / name))]
        except FileNotFoundError:
            continue
        except PermissionError:
            raise ControlError(f"only its owner can read the token in {place}", "run this with sudo") from None
        except (OSError, ValueError) as error:
            raise ControlError(f"cannot read the token in {place}: {error}") from None
        if len(running) > 1:
            ports = " or ".join(str(access.port) for access in running)
            raise ControlError("several are running", f"choose one with --port {ports}")
        if running:
            return running[0]
    raise ControlError("found no running edgetrack with --web; for one elsewhere, give --url or --state-directory")


def _if_running(path: Path) -> Access | None:
    """Once a server has gone, anyone may take its port, and must not be sent the token."""
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _read(file)
    return None


def _read(file: BinaryIO) -> Access:
    match json.loads(file.read(_MAX_BYTES)):
        case {"version": version, "host": str(host), "port": int(port), "token": str(token)}:
            if version == _VERSION and _TOKEN.fullmatch(token):
                return Access(host, port, token)
    raise ValueError(f"{file.name} is damaged, or of another version")
