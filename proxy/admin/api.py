"""Mounts the admin routes, behind the guard, with one shape for their errors."""

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from proxy.admin import approvals, apps, calls, check, drafts, journal, limits, tool_texts, tools
from proxy.admin.context import Admin, JsonResponse
from proxy.admin.guard import guard
from proxy.dialects.known import DIALECTS
from proxy.errors import ProxyError
from tool_registry.errors import (
    DatabaseUnavailable,
    DeclaredInFile,
    Forbidden,
    InvalidDocument,
    NotFound,
    RegistryError,
    StaleVersion,
)

_STATUSES: dict[type[Exception], tuple[int, str]] = {
    Forbidden: (403, "forbidden"),
    NotFound: (404, "not_found"),
    DeclaredInFile: (409, "declared_in_file"),
    StaleVersion: (412, "stale_version"),
    DatabaseUnavailable: (503, "database_unavailable"),
}


def mount_admin(api: FastAPI, admin: Admin) -> None:
    api.state.admin = admin
    for module in (tools, tool_texts, drafts, apps, check, calls, journal, approvals, limits):
        api.include_router(module.router, prefix="/admin", dependencies=[Depends(guard)])
    for kind in (ProxyError, RegistryError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _error_response)
    api.add_exception_handler(ClientDisconnect, _client_left)


async def _client_left(request: Request, error: Exception) -> Response:
    """Nobody reads this; it keeps a traceback out of the log."""
    return Response(status_code=499)


async def _error_response(request: Request, error: Exception) -> JsonResponse:
    problem = _as_proxy_error(request, error)
    headers = {"www-authenticate": "Bearer"} if problem.status == 401 else getattr(error, "headers", None)
    return JsonResponse(DIALECTS[0].error_body(problem), problem.status, headers)


def _as_proxy_error(request: Request, error: Exception) -> ProxyError:
    if isinstance(error, RequestValidationError):
        error = InvalidDocument((problem["loc"][1:], problem["msg"]) for problem in error.errors())
    if isinstance(error, InvalidDocument):
        problems = [{"place": place, "message": message} for place, message in error.problems[:100]]
        return ProxyError(422, "invalid_document", str(error)[:4000], problems=problems)
    if isinstance(error, HTTPException):
        return _routing_error(request, error)
    if isinstance(error, ProxyError):
        return error
    return ProxyError(*_STATUSES[type(error)], str(error))


def _routing_error(request: Request, error: HTTPException) -> ProxyError:
    message = error.detail
    meant_for_a_model = request.method == "POST" and not request.url.path.startswith("/admin")
    if error.status_code == 404 and meant_for_a_model:
        message += "; does base_url end in /v1?"
    return ProxyError(error.status_code, "no_such_route", message)
