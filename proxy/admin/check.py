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
from proxy.repair.cases import Setting, read_setting
from proxy.repair.findings import TOO_COSTLY, Verdict
from proxy.repair.trial import Bench, Trial, result_of, try_call
from tool_registry.budget import OverBudget
from tool_registry.catalog import catalog_of
from tool_registry.errors import InvalidDocument

router = APIRouter(tags=["check"])

_OPTIONS = ("name", "arguments", "tool", *Setting.model_fields)
_EXAMPLE = {"name": "get_weather", "arguments": '{"city": "Oslo", "days": "3",}'}


@router.post("/check", openapi_extra=takes_body(_EXAMPLE, ("json",)))
async def check_call(admin: Context, app: AppName, body: Body) -> Response:
    """Checks against `tool` if it is given, or else against the app's registered tools.

    `tool` is a tool's document, or its YAML as a string.
    `arguments` is the model's text, or an object. It comes back in the same form, or as null if it is invalid.
    `calls` and `messages` are the history, and `parameters` the schema in the request, as in `toolmend test`.
    """
    trial, is_text = await asyncio.to_thread(_read, admin, body, app)
    try:
        verdict = await admin.executor.run(len(body), try_call, trial)
    except OverBudget:
        verdict = Verdict(trial.arguments, faults=[TOO_COSTLY])
    result = result_of(verdict)
    if not is_text and not verdict.faults:
        result["arguments"] = Raw(verdict.arguments.encode())
    return JsonResponse(result)


def _read(admin: Admin, body: bytes, app_name: str) -> tuple[Trial, bool]:
    """Also whether the arguments came as text."""
    fields = _fields(body)
    name, given = envelope.loads(fields["name"]), bytes(fields["arguments"])
    is_text = given.startswith(b'"')
    arguments = envelope.loads(given) if is_text else given.decode(errors="replace")
    setting = read_setting({key: _document(key, fields) for key in Setting.model_fields if key in fields})
    app = admin.current_registry().app(app_name)
    bench = Bench(catalog_of(app), admin.settings.of_app(app.settings).unknown_keys, setting.schema_text)
    if "tool" in fields:
        bench = _with_given_tool(bench, _document("tool", fields), name)
    return bench.trial(name, arguments, setting.history), is_text


def _fields(body: bytes) -> Mapping[str, Any]:
    try:
        fields = envelope.fields(body)
    except (ValueError, RecursionError):
        raise InvalidDocument([("", "expected a JSON object with name and arguments")]) from None
    problems = [(key, "unknown option") for key in fields if key not in _OPTIONS]
    if "name" not in fields or not isinstance(envelope.loads(fields["name"]), str):
        problems.append(("name", "expected a tool's name"))
    if "arguments" not in fields:
        problems.append(("arguments", "is required"))
    if problems:
        raise InvalidDocument(problems)
    return fields


def _document(key: str, fields: Mapping[str, Any]) -> Any:
    try:
        return read_document(bytes(fields[key]))
    except InvalidDocument as error:
        raise error.inside(key) from error


def _with_given_tool(bench: Bench, source: Any, name: str) -> Bench:
    try:
        if isinstance(source, str):
            source = read_document(source.encode(errors="replace"))
        return bench if source is None else bench.with_only(source, name)
    except InvalidDocument as error:
        raise error.inside("tool") from error
