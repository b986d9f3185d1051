"""The registry's tools."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from proxy.admin.context import Body, Context, Document, IfMatch, JsonResponse, takes_body, versioned
from proxy.admin.guard import AppName
from proxy.admin.writes import Editing
from proxy.config.documents import read_document
from proxy.config.tool_text import text_of
from proxy.config.writing import as_text
from proxy.times import iso
from tool_registry.apps import FILE_VERSION, Registration
from tool_registry.catalog import catalog_of
from tool_registry.editor import Written
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool, read_tools
from tool_registry.lint import lint
from tool_registry.tool import Tool

router = APIRouter(prefix="/tools", tags=["tools"])

Prune = Annotated[bool, Query(description="Also delete the app's other stored tools.")]
Exact = Annotated[bool, Query(description="Any change of the text makes a new version.")]

_EXAMPLE = {
    "name": "get_weather",
    "parameters": {"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}},
}


@router.get("")
def list_tools(admin: Context, app: AppName) -> Response:
    tools = admin.current_registry().app(app).tools
    return JsonResponse({"data": [_shown(tools[name], app) for name in sorted(tools)]})


@router.put("", openapi_extra=takes_body([_EXAMPLE]))
def put_tools(
    editor: Editing, app: AppName, document: Document, if_match: IfMatch = None, prune: Prune = False
) -> Response:
    """Registers several tools: all of them, or none."""
    tools = [] if prune and document == [] else read_tools(document)
    if if_match is not None and (prune or len(tools) > 1):
        raise InvalidDocument([("If-Match", "names one version, and so goes with one tool")])
    if prune:
        written, deleted = editor.replace_tools(app, tools)
    else:
        written, deleted = editor.put_tools(app, tools, if_match), []
    shown = [written_tool(*pair, app) for pair in zip(tools, written, strict=True)]
    return JsonResponse({"data": shown, "deleted": deleted})


@router.get("/{name}")
def get_tool(admin: Context, name: str, app: AppName) -> Response:
    registration = admin.current_registry().tool(app, name)
    others = catalog_of(admin.registry.app(app)).beside(name)
    return versioned(_shown(registration, app) | _warnings(registration.tool, others), registration.version)


@router.get("/{name}/applied")
def get_applied(admin: Context, name: str, app: AppName) -> Response:
    """The other registrations that apply to a tool of this name by their `match`. It need not be registered."""
    found = admin.current_registry().app(app)
    applied = []
    for other in catalog_of(found).beside(name):
        patterns = [pattern for pattern in other.match if fnmatchcase(name, pattern)]
        shown = _shown(found.tools[other.name], app) | _warnings(other)
        applied.append(shown | {"matched_by": patterns, "text": as_text(other.document())})
    return JsonResponse({"data": applied})


@router.put("/{name}", openapi_extra=takes_body(_EXAMPLE), responses={201: {"description": "The tool is new."}})
def put_tool(
    editor: Editing, name: str, app: AppName, body: Body, if_match: IfMatch = None, exact: Exact = False
) -> Response:
    """Takes JSON or YAML, in the OpenAI, Anthropic or MCP form, and keeps the text with its comments.

    The same content and comments make no new version.
    """
    tool = read_tool(read_document(body), name)
    written = editor.put_tool(app, tool, text_of(body, exact=exact), if_match)
    return versioned(written_tool(tool, written, app), written.version, 201 if written.created else 200)


@router.delete("/{name}", status_code=204)
def delete_tool(editor: Editing, name: str, app: AppName, if_match: IfMatch = None) -> None:
    """The history stays, so a rollback brings the tool back."""
    editor.delete_tool(app, name, if_match)


@router.get("/{name}/versions")
def list_versions(admin: Context, name: str, app: AppName) -> Response:
    """Oldest first."""
    versions = [
        {
            "version": entry.version,
            "updated_at": iso(entry.created_at) if entry.created_at else None,
            "author": entry.author,
            "deleted": entry.document is None,
            **(entry.document or {"name": name}),
        }
        for entry in reversed(admin.registry.versions(app, name))
    ]
    return JsonResponse({"data": versions})


@router.post("/{name}/rollback", openapi_extra=takes_body({"version": 1}))
def roll_back(editor: Editing, name: str, app: AppName, document: Document, if_match: IfMatch = None) -> Response:
    """Makes a new version with the content of an old one."""
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int:
        raise InvalidDocument([("version", 'expected a whole number, as in {"version": 1}')])
    tool, written = editor.rollback(app, name, version, if_match)
    return versioned(written_tool(tool, written, app), written.version)


def written_tool(tool: Tool, written: Written, app: str) -> dict[str, Any]:
    return tool.document() | {"app": app, "version": written.version, "write": _result(written)} | _warnings(tool)


def _result(written: Written) -> str:
    if written.created:
        return "created"
    return "updated" if written.changed else "unchanged"


def _shown(registration: Registration, app: str) -> dict[str, Any]:
    return registration.tool.document() | {
        "app": app,
        "version": registration.version,
        "source": "file" if registration.version == FILE_VERSION else "api",
        "updated_at": registration.updated_at and iso(registration.updated_at),
        "author": registration.author,
        "file": registration.file,
    }


def _warnings(tool: Tool, others: Sequence[Tool] = ()) -> dict[str, Any]:
    return {"warnings": [finding.shown() for finding in lint(tool, others)]}
