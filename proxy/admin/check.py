"""Tries a call with no model."""

import asyncio
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Response
from msgspec import Raw

from proxy.admin.context import Admin, Body, Context, JsonResponse, takes_body
from proxy.admin.guard import AppName
from proxy.config.documents import read_document
from proxy.dialects import envelope
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import TOO_COSTLY, Verdict
from proxy.repair.trial import result_of, spec_for_trial, try_call
from tool_registry.budget import OverBudget
from tool_registry.errors import InvalidDocument
from tool_registry.tool import UnknownKeys

router = APIRouter(tags=["check"])

_EXAMPLE = {"name": "get_weather", "arguments": '{"city": "Oslo", "days": "3",}'}


@router.post("/check", openapi_extra=takes_body(_EXAMPLE, ("json",)))
async def check_call(admin: Context, body: Body, app: AppName) -> Response:
    """Checks against `tool` if it is given, or else against the app's registered tools.

    `tool` is a tool's document, or its YAML as a string.
    `arguments` is the model's text, or an object. It comes back in the same form, or as null if it is invalid.
    """
    name, given, tools = await asyncio.to_thread(_read, admin, body, app)
    is_text = given.startswith(b'"')
    arguments = envelope.loads(given) if is_text else given.decode(errors="replace")
    try:
        verdict = await admin.executor.run(len(body), try_call, name, arguments, tools)
    except OverBudget:
        verdict = Verdict(arguments, faults=[TOO_COSTLY])
    result = result_of(verdict)
    if not is_text and not verdict.faults:
        result["arguments"] = Raw(verdict.arguments.encode())
    return JsonResponse(result)


def _read(admin: Admin, body: bytes, app_name: str) -> tuple[str, bytes, dict[str, ToolSpec]]:
    fields = _fields(body)
    name = envelope.loads(fields["name"])
    app = admin.current_registry().app(app_name)
    unknown_keys = admin.settings.of_app(app.settings).unknown_keys
    given = _given_tool(bytes(fields.get("tool", b"null")), name, unknown_keys)
    if given:
        tools = {given.name: given}
    else:
        tools = {key: ToolSpec(key, tool=entry.tool, unknown_keys=unknown_keys) for key, entry in app.tools.items()}
    return name, bytes(fields["arguments"]), tools


def _fields(body: bytes) -> Mapping[str, Any]:
    try:
        fields = envelope.fields(body)
    except (ValueError, RecursionError):
        raise InvalidDocument([("", "expected a JSON object with name and arguments")]) from None
    problems = [(key, "unknown option") for key in fields if key not in ("name", "arguments", "tool")]
    if "name" not in fields or not isinstance(envelope.loads(fields["name"]), str):
        problems.append(("name", "expected a tool's name"))
    if "arguments" not in fields:
        problems.append(("arguments", "is required"))
    if problems:
        raise InvalidDocument(problems)
    return fields


def _given_tool(document: bytes, name: str, unknown_keys: UnknownKeys | None) -> ToolSpec | None:
    try:
        source = read_document(document)
        if isinstance(source, str):
            source = read_document(source.encode(errors="replace"))
        if source is None:
            return None
        return spec_for_trial(source, name, unknown_keys)
    except InvalidDocument as error:
        raise error.inside("tool") from error
