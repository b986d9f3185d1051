"""Who may use the admin API, and for which apps.

A route is closed to apps' tokens unless it takes `AppName`, `AppFilter` or `VisibleApps`, which confine them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.dependencies.models import Dependant
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from proxy.admin.context import Admin, Context
from proxy.admin.origins import is_local, names_loopback
from proxy.config.keys import is_loopback
from proxy.errors import ProxyError
from proxy.http.credentials import is_key
from tool_registry.apps import DEFAULT_APP, App

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Caller:
    """`name` is the token's. An app's token has `apps`; the operator has none, and may do anything."""

    name: str
    apps: tuple[str, ...] | None = None

    @property
    def is_operator(self) -> bool:
        return self.apps is None

    def may_see(self, app: str) -> bool:
        return self.apps is None or app in self.apps


async def guard(request: Request, admin: Context, bearer: _Bearer) -> Caller:
    caller = _identified(request, admin, bearer.credentials.encode("latin-1") if bearer else b"")
    if not caller.is_operator and not _is_confined(request.scope["route"].dependant):
        raise _forbidden("this route needs the server's admin token; an app's token has its tools and its journal")
    return caller


Who = Annotated[Caller, Depends(guard)]


async def _app_name(caller: Who, app: Annotated[str, Query(description="The app.")] = DEFAULT_APP) -> str:
    if not caller.may_see(app):
        raise _not_its_app(caller)
    return app


async def _app_filter(
    caller: Who,
    # PostgreSQL refuses a NUL in a query, and no journalled name holds one.
    app: Annotated[str | None, Query(max_length=256, pattern=r"^[^\x00]*$", description="By default, all.")] = None,
) -> str | None:
    if caller.apps is None:
        return app
    if app is None and len(caller.apps) == 1:
        return caller.apps[0]
    if app not in caller.apps:
        raise _not_its_app(caller)
    return app


async def _own_app_if_any(caller: Who, app: Annotated[str | None, Query(description="The app.")] = None) -> None:
    if app is not None and not caller.may_see(app):
        raise _not_its_app(caller)


def _visible_apps(caller: Who, admin: Context) -> list[App]:
    return [app for app in admin.current_registry().apps.values() if caller.may_see(app.name)]


AppName = Annotated[str, Depends(_app_name)]
AppFilter = Annotated[str | None, Depends(_app_filter)]
"""None, which stands for every app, is what only the operator gets."""
VisibleApps = Annotated[list[App], Depends(_visible_apps)]
FOR_ANY_APP = Depends(_own_app_if_any)
"""For a route that tells nothing of any app."""


def _is_confined(route: Dependant) -> bool:
    return route.call in (_app_name, _app_filter, _visible_apps, _own_app_if_any) or any(
        map(_is_confined, route.dependencies)
    )


def _identified(request: Request, admin: Admin, given: bytes) -> Caller:
    token, apps = admin.settings.admin_token, admin.registry.apps.values()
    if token is not None and is_key(given, token):
        return Caller("admin")
    if holder := _holder_of(given, apps):
        return holder
    if token is not None or any(app.keys.admin_tokens for app in apps):
        raise ProxyError(401, "invalid_admin_token", "send the admin token as `Authorization: Bearer`")
    if not (is_loopback(admin.settings.host) and is_local(request.headers.raw)):
        reason = "with no --admin-token, the admin API answers only direct requests to a server on loopback"
        raise ProxyError(401, "admin_token_not_set", reason)
    return Caller("local")


async def guard_metrics(request: Request, admin: Context) -> None:
    """They name apps, tools and models. A scraper needs no token, but a page gets nothing by DNS rebinding."""
    is_browser = "origin" in request.headers or request.headers.get("user-agent", "").startswith("Mozilla/")
    if names_loopback(request.headers.raw) or not (is_browser or is_loopback(admin.settings.host)):
        return
    token, given = admin.settings.admin_token, request.headers.get("authorization", "").removeprefix("Bearer ")
    if token is None or not is_key(given.encode("latin-1"), token):
        raise _forbidden("under this host name, /metrics needs the server's admin token")


def _holder_of(given: bytes, apps: Iterable[App]) -> Caller | None:
    """Several apps may list one token."""
    names = {app.name: name for app in apps for name, token in app.keys.admin_tokens.items() if is_key(given, token)}
    if not names:
        return None
    return Caller(",".join(sorted(set(names.values()))), tuple(names))


def _not_its_app(caller: Caller) -> ProxyError:
    # The same whether or not the other app exists.
    return _forbidden(f"this token is only for {', '.join(caller.apps or ())}; name the app with ?app= or --app")


def _forbidden(reason: str) -> ProxyError:
    return ProxyError(403, "forbidden", reason)
