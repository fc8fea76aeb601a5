"""Keep the passwords in URLs out of messages and files."""

import re

URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
# A path collapses the two slashes, and a password may hold spaces and quotes.
_URL_IN_TEXT = re.compile(
    r"\b([a-z][a-z0-9+.-]{1,20}):/+((?:.{0,300}@)?[^\s/]\S*?)(?=['\"\]:;,]{0,4}(?:\s|$))", re.IGNORECASE
)
_BARE_LOGIN = re.compile(r"(?<![^\s'\"=])[^\s'\"=/:]+:(?!/)\S{0,300}@")
_CREDENTIAL = re.compile(r"(?<![a-z])(?:user(?:name)?|usr|pass(?:word|wd)?|pwd|token|auth)=[^&/_]*", re.IGNORECASE)


def public_name(address: str) -> str:
    """Fit to print or store. Of a URL only the host is left, as cameras take passwords in the path and query too."""
    url = URL.match(address)
    if not url:
        return address
    login, _, rest = url[2].rpartition("@")
    host = re.match(r"(?:[\w.-]*|\[[0-9a-f:.]+\])(?::[0-9]+)?(?=[/?#]|$)", rest, re.IGNORECASE)
    # After a slash or a question mark, the @ may be inside a password, and what follows it no host.
    return f"{url[1]}://{host[0] if host and not re.search('[/?#]', login) else '...'}"


def without_credentials(address: str) -> str:
    """The same for one channel, whoever logs in to it. It is not fit to print."""
    return _CREDENTIAL.sub("", re.sub(r"://[^/]*@", "://", address, count=1))


def redacted(message: str) -> str:
    """For an error that may quote what the user typed, wherever they typed it."""
    return _BARE_LOGIN.sub("...@", _URL_IN_TEXT.sub(lambda url: public_name(f"{url[1]}://{url[2]}"), message))
