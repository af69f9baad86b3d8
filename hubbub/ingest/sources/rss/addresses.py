"""Validates feed URLs, and keeps untrusted ones away from the server's own network."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from hubbub.errors import InvalidInputError

MAX_URL_LENGTH = 2000
# Their last 32 bits are an IPv4 address: mapped, compatible, translated and NAT64.
_IPV4_EMBEDDING_NETWORKS = tuple(
    map(ipaddress.IPv6Network, ("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96"))
)


def validate_feed_url(url: str) -> str:
    """Return `url` without its fragment, or raise `InvalidInputError`."""
    url = url.strip().partition("#")[0]
    with suppress(ValueError):
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise InvalidInputError("A feed URL must not contain a user name or password.")
        is_clean = url.isprintable() and " " not in url and len(url.encode()) <= MAX_URL_LENGTH
        if is_clean and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InvalidInputError(
        f"{url[:100]!r} is not a feed URL. Expected one such as https://news.example/feed.xml, "
        f"of up to {MAX_URL_LENGTH:,} characters."
    )


def check_public_host(url: str) -> None:
    """Reject a host that is private by its spelling. The fetcher checks resolved addresses."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):  # also accepts 127.1 and 0x7f000001
        host = socket.inet_ntoa(socket.inet_aton(host))
    try:
        is_public = is_public_address(host)
    except ValueError:
        is_public = "." in host and not host.endswith((".localhost", ".local", ".internal"))
    if not is_public:
        raise InvalidInputError(
            f"The host {host!r} is a private or loopback address. Only the command line can add "
            "such a feed: 'hubbub feeds add URL'."
        )


def is_public_address(address: str) -> bool:
    """Raises ValueError if `address` is not an IP address."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _IPV4_EMBEDDING_NETWORKS):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast
