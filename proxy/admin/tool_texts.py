"""What an editor shows of the registry: texts, diffs, examples and deleted tools."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from proxy.admin.context import Admin, Context, JsonResponse
from proxy.admin.examples import example_for
from proxy.admin.guard import AppName
from proxy.config.tool_text import form_of, lines_between, text_in
from proxy.config.writing import Format
from proxy.times import iso
from tool_registry.budget import OverBudget
from tool_registry.errors import NotFound
from tool_registry.storage.history import APP_SETTINGS, KILL_SWITCH, Version, reading
from tool_registry.tool import Tool

router = APIRouter(tags=["tools"])


@router.get("/tools/{name}/text")
def get_text(admin: Context, name: str, app: AppName, format: Format = "yaml", version: int | None = None) -> Response:
    """The live version, or another, as text that `PUT` takes back. Numbers are exactly as stored.

    It is `as_written` if that was kept, unless it is YAML and JSON is asked for.
    """
    if version is None:
        version = admin.current_registry().tool(app, name).version
    entry = _version(admin, app, name, version)
    if entry.document is None:
        raise NotFound(f"version {version} of the tool {name!r} is its deletion")
    live = admin.registry.app(app).tools.get(name)
    text = text_in(entry, format)
    form = {"format": form_of(text), "as_written": text == entry.text}
    return JsonResponse({"text": text, **form, "version": version, "file": live and live.file})


@router.get("/tools/{name}/diff")
def get_diff(
    admin: Context,
    name: str,
    app: AppName,
    start: Annotated[int, Query(alias="from")],
    to: Annotated[int | None, Query(description="By default, the newest.")] = None,
    format: Format = "yaml",
) -> Response:
    """The lines of two versions, each marked as the same, added or removed. A deletion has none."""
    before, after = _version(admin, app, name, start), _version(admin, app, name, to)
    lines = lines_between(before, after, format)
    return JsonResponse({"from": before.version, "to": after.version, "lines": lines})


@router.get("/tools/{name}/example")
async def get_example(admin: Context, name: str, app: AppName) -> Response:
    """Made-up arguments. They are not `valid` if none were found that meet the tool's rules."""
    registry = await asyncio.to_thread(admin.current_registry)
    return JsonResponse(await example_of(registry.tool(app, name).tool, admin))


@router.get("/deleted-tools")
def list_deleted_tools(admin: Context, app: AppName) -> Response:
    """A rollback to `restore_version` brings one back."""
    live = admin.current_registry().app(app).tools
    with reading(admin.database) as history:
        deletions = [entry for entry in history.newest(app=app) if entry.document is None]
    hidden = (APP_SETTINGS, KILL_SWITCH, *live)
    deleted = sorted((entry for entry in deletions if entry.name not in hidden), key=lambda entry: entry.name)
    return JsonResponse({"data": list(map(_deletion, deleted))})


async def example_of(tool: Tool, admin: Admin) -> dict[str, Any]:
    try:
        arguments, is_valid = await admin.executor.run(len(tool.source), example_for, tool)
    except OverBudget:
        arguments, is_valid = "{}", False
    return {"name": tool.name, "arguments": arguments, "valid": is_valid}


def _version(admin: Admin, app: str, name: str, version: int | None) -> Version:
    for entry in admin.current_registry().versions(app, name):
        if version in (None, entry.version):
            return entry
    raise NotFound(f"the tool {name!r} has no version {version}")


def _deletion(entry: Version) -> dict[str, Any]:
    return {
        "name": entry.name,
        "version": entry.version,
        "deleted_at": iso(entry.created_at),
        "author": entry.author,
        "restore_version": entry.version - 1,
    }
