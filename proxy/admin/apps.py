"""Apps: each has its own tools, upstream and settings."""

from typing import Any

from fastapi import APIRouter, Response

from proxy.admin.context import Context, Document, IfMatch, JsonResponse, takes_body, versioned
from proxy.config.app_settings import check_app_name, read_app_settings
from tool_registry.apps import App
from tool_registry.errors import InvalidDocument

router = APIRouter(prefix="/apps", tags=["apps"])

_ADDED = ("name", "version", "source")


@router.get("")
def list_apps(admin: Context) -> Response:
    return JsonResponse({"data": list(map(_shown, admin.current_registry().apps.values()))})


@router.get("/{app}")
def get_app(admin: Context, app: str) -> Response:
    """The app's own settings. The rest are the server's."""
    found = admin.current_registry().app(app)
    return versioned(_shown(found), found.version)


@router.put("/{app}", openapi_extra=takes_body({"max_retries": 1}), responses={201: {"description": "The app is new."}})
def put_app(admin: Context, app: str, document: Document, if_match: IfMatch = None) -> Response:
    check_app_name(app)
    if isinstance(document, dict):
        if document.get("name", app) != app:
            raise InvalidDocument([("name", f"the document says {document['name']!r} but the URL says {app!r}")])
        document = {key: value for key, value in document.items() if key not in _ADDED}
    settings = read_app_settings(document)
    written = admin.registry.put_app(app, settings, if_match)
    return versioned(_shown(App(app, settings, written.version)), written.version, 201 if written.created else 200)


@router.delete("/{app}", status_code=204)
def delete_app(admin: Context, app: str, if_match: IfMatch = None) -> None:
    """Deletes its tools too. The app `default` keeps its tools, and goes back to the server's settings."""
    admin.registry.delete_app(app, if_match)


def _shown(app: App) -> dict[str, Any]:
    return {"name": app.name, **app.settings, "version": app.version, "source": "file" if app.in_file else "api"}
