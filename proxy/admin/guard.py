"""Who may use the admin API."""

import ipaddress
import secrets
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from proxy.admin.context import Context
from proxy.errors import ProxyError

_FORWARDING = ("forwarded", "via", "x-real-ip", "true-client-ip", "cf-connecting-ip")

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def guard(request: Request, admin: Context, bearer: _Bearer) -> None:
    token = admin.settings.admin_token
    if token is not None:
        if not bearer or not secrets.compare_digest(bearer.credentials.encode("latin-1"), token.encode()):
            raise ProxyError(401, "invalid_admin_token", "send the admin token as `Authorization: Bearer`")
    elif not (_is_loopback(admin.settings.host) and _is_local(request)):
        reason = "with no --admin-token, the admin API answers only direct requests to a server on loopback"
        raise ProxyError(401, "admin_token_not_set", reason)


def _is_local(request: Request) -> bool:
    """A web page can reach loopback too: by DNS rebinding, which shows in Host, or openly, which shows in Origin."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if any(name in _FORWARDING or name.startswith("x-forwarded-") for name in request.headers):
        return False
    try:
        return _is_loopback(urlsplit(f"//{host}").hostname or "") and origin in (None, f"http://{host}")
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
