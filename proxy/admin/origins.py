"""Tells a program on this machine from a web page in its browser, which can reach loopback too."""

from urllib.parse import urlsplit

from proxy.config.keys import is_loopback
from proxy.http.headers import Headers, header

_FORWARDING = (b"forwarded", b"via", b"x-real-ip", b"true-client-ip", b"cf-connecting-ip")


def is_local(headers: Headers) -> bool:
    """A page shows in Host if it came by DNS rebinding, and else in Origin or Sec-Fetch-Site."""
    if any(name in _FORWARDING or name.startswith(b"x-forwarded-") for name, _ in headers):
        return False
    is_own_origin = header(headers, b"origin") in (b"", b"http://" + header(headers, b"host"))
    is_own_site = header(headers, b"sec-fetch-site") in (b"", b"none", b"same-origin")
    return is_own_origin and is_own_site and names_loopback(headers)


def names_loopback(headers: Headers) -> bool:
    try:
        return is_loopback(urlsplit("//" + header(headers, b"host").decode()).hostname or "")
    except ValueError:
        return False
