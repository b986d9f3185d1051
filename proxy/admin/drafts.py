"""Tries a tool's text before it is saved."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from pydantic import ValidationError

from proxy.admin.context import Admin, Context, Document, JsonResponse, takes_body
from proxy.admin.guard import AppName
from proxy.admin.periods import Period
from proxy.admin.tool_texts import example_of
from proxy.config.documents import read_document
from proxy.config.places import Places
from proxy.config.tool_text import form_of, text_in
from proxy.config.writing import changed_lines
from proxy.journal.replays import Replay
from tool_registry import policy
from tool_registry import tool as stored
from tool_registry.apps import Registration
from tool_registry.catalog import catalog_of
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool
from tool_registry.lint import lint

router = APIRouter(prefix="/drafts", tags=["tools"])

_BODY = takes_body({"text": "name: ping\nparameters: {type: object}\n"}, ("json",))


class _Draft(policy.Document):
    """`name` is that of the tool that is being edited, which the text may leave out."""

    text: str
    name: str | None = None

    def tool(self) -> stored.Tool:
        return read_tool(read_document(self.text.encode(errors="replace")), self.name)


def _draft(document: Document) -> _Draft:
    try:
        return _Draft.model_validate(document)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error


Draft = Annotated[_Draft, Depends(_draft)]


@router.post("/check", openapi_extra=_BODY)
async def check_draft(admin: Context, app: AppName, draft: Draft) -> Response:
    """The errors and lint of a tool's YAML or JSON, each with its line, and its diff from the live tool."""
    report, tool = await asyncio.to_thread(_report, admin, app, draft)
    example = (await example_of(tool, admin))["arguments"] if tool else None
    return JsonResponse(report | {"example": example})


@router.post("/replay", openapi_extra=_BODY)
async def replay_draft(admin: Context, app: AppName, window: Period, draft: Draft) -> Response:
    """How the tool's journalled calls would end now, and how under the draft."""
    found = (await asyncio.to_thread(admin.current_registry)).app(app)
    replay = await asyncio.to_thread(lambda: Replay(found, draft.tool(), admin.settings.of_app(found.settings)))
    calls, skipped = await asyncio.to_thread(replay.read, admin.database, replace(window, app=app))
    return JsonResponse(await replay.run(calls, skipped, admin.executor))


def _report(admin: Admin, app: str, draft: _Draft) -> tuple[dict[str, Any], stored.Tool | None]:
    found, places = admin.current_registry().app(app), Places(draft.text)
    tools = found.tools
    try:
        tool = draft.tool()
    except InvalidDocument as error:
        findings = {"errors": places.located(error.problems), "warnings": [], "diff": None}
        return {"ok": False, **_state(draft.name, tools), **findings}, None
    others = catalog_of(found).beside(tool.name)
    warnings = [finding.shown() | places.of_argument(finding.path) for finding in lint(tool, others)]
    before = text_in(admin.registry.versions(app, tool.name)[0], form_of(draft.text)) if tool.name in tools else ""
    findings = {"errors": [], "warnings": warnings, "diff": changed_lines(before, draft.text.replace("\r\n", "\n"))}
    return {"ok": True, **_state(tool.name, tools), **findings}, tool


def _state(name: str | None, tools: Mapping[str, Registration]) -> dict[str, Any]:
    live = tools.get(name) if name else None
    return {"name": name, "exists": live is not None, "version": live and live.version}
