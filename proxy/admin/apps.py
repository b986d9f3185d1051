"""Apps: each has its own tools, upstream and settings."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from proxy.admin.context import Admin, Context, Document, IfMatch, JsonResponse, takes_body, versioned
from proxy.admin.guard import VisibleApps, Who
from proxy.admin.writes import Editing
from proxy.config.app_settings import AppSettings, check_app_name, read_app_settings
from proxy.http.secrecy import without_secrets
from proxy.times import iso
from tool_registry.apps import App
from tool_registry.errors import DeclaredInFile, InvalidDocument

router = APIRouter(prefix="/apps", tags=["apps"])

_ADDED = ("name", "version", "source")
_ADDRESSES = ("upstream", "approval_webhook")


@router.get("")
def list_apps(caller: Who, apps: VisibleApps) -> Response:
    """An app's token gets the names of its own apps, without their settings, and the `scope` is then `apps`."""
    if caller.is_operator:
        return JsonResponse({"data": list(map(_shown, apps)), "scope": "server"})
    return JsonResponse({"data": list(map(_named, apps)), "scope": "apps"})


@router.get("/{app}")
def get_app(admin: Context, app: str) -> Response:
    """The app's own settings. The rest are the server's."""
    found = admin.current_registry().app(app)
    return versioned(_shown(found), found.version)


@router.put("/{app}", openapi_extra=takes_body({"max_retries": 1}), responses={201: {"description": "The app is new."}})
def put_app(admin: Context, editor: Editing, app: str, document: Document, if_match: IfMatch = None) -> Response:
    """Replaces all of the app's settings. `PATCH` changes some."""
    settings = read_app_settings(_settings_in(document, app, admin))
    written = editor.put_app(app, settings, if_match)
    return versioned(_shown(App(app, settings, written.version)), written.version, 201 if written.created else 200)


@router.patch("/{app}", openapi_extra=takes_body({"mode": "shadow"}))
def patch_app(admin: Context, editor: Editing, app: str, document: Document, if_match: IfMatch = None) -> Response:
    """Changes the settings that are named. Null gives one back to the server.

    Of an app that a file declares, only the kill switch can be set: `{"mode": "off"}`, undone by `{"mode": null}`.
    """
    changes = _settings_in(document, app, admin)
    declared = admin.registry.declared.get(app)
    if declared and declared.in_file:
        editor.set_kill_switch(app, off=_switches_off(changes, declared, admin), if_match=if_match)
        return get_app(admin, app)
    settings, written = editor.revise_app(app, partial(_merged, changes), if_match)
    return versioned(_shown(App(app, settings, written.version)), written.version)


@router.delete("/{app}", status_code=204)
def delete_app(editor: Editing, app: str, if_match: IfMatch = None) -> None:
    """Deletes its tools too. The app `default` keeps its tools, and goes back to the server's settings."""
    editor.delete_app(app, if_match)


def _settings_in(document: Any, app: str, admin: Admin) -> dict[str, Any]:
    check_app_name(app)
    if not isinstance(document, dict):
        raise InvalidDocument([("", "expected an object of settings")])
    if document.get("name", app) != app:
        raise InvalidDocument([("name", f"the document says {document['name']!r} but the URL says {app!r}")])
    settings = {key: value for key, value in document.items() if key not in _ADDED}
    # What was read can be written back, though its key was hidden.
    stored = admin.current_registry().apps.get(app)
    for name in _ADDRESSES:
        if stored and name in stored.settings and settings.get(name) == _shown(stored)[name]:
            settings[name] = stored.settings[name]
    return settings


def _merged(changes: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    unset = {name for name, value in changes.items() if value is None and name in AppSettings.model_fields}
    # Only the changes are checked: during an upgrade, a newer replica may have stored settings that this one lacks.
    checked = read_app_settings({name: value for name, value in changes.items() if name not in unset})
    return {name: value for name, value in (stored | checked).items() if name not in unset}


def _switches_off(changes: dict[str, Any], declared: App, admin: Admin) -> bool:
    mode = _merged(changes, {}).get("mode")
    declared_mode = admin.settings.of_app(declared.settings).mode
    if changes.keys() != {"mode"} or mode not in ("off", None, declared_mode):
        raise DeclaredInFile(
            f"the app {declared.name!r} is declared in a file; change it there. "
            "Here its mode can only be set to off, and unset again"
        )
    return mode == "off"


def _named(app: App) -> dict[str, Any]:
    return {"name": app.name, "version": app.version, "source": "file" if app.in_file else "api"}


def _shown(app: App) -> dict[str, Any]:
    shown = {"name": app.name, **app.settings, **_named(app)}
    for name in filter(shown.get, _ADDRESSES):
        shown[name] = without_secrets(shown[name], app.keys.upstream_key)
    if app.kill_switch:
        shown["kill_switch"] = {"author": app.kill_switch.author, "since": iso(app.kill_switch.since)}
    return shown
