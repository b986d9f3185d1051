"""Tries a call, or an answer, with no model."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from msgspec import Raw

from proxy.admin.context import Admin, Body, Context, JsonResponse, takes_body
from proxy.admin.guard import AppName
from proxy.admin.rehearsal import Rehearsal, Rehearsed
from proxy.config.documents import read_document
from proxy.config.places import Places
from proxy.dialects import envelope
from proxy.repair.cases import Setting, read_setting
from proxy.repair.findings import Call
from proxy.repair.trial import Bench, result_of
from proxy.session.endings import GONE_OUT
from tool_registry.catalog import catalog_of
from tool_registry.errors import InvalidDocument

router = APIRouter(tags=["check"])

_OPTIONS = ("name", "arguments", "tool", "history", *Setting.model_fields)
_EXAMPLE = {"name": "get_weather", "arguments": '{"city": "Oslo", "days": "3",}'}


class _Asked(NamedTuple):
    rehearsal: Rehearsal
    is_text: bool
    """Whether the arguments came as text."""
    problems: list[dict[str, Any]]
    """Of the given tool's schema."""


@router.post("/check", openapi_extra=takes_body(_EXAMPLE, ("json",)))
async def check_call(admin: Context, body: Body, app: AppName) -> Response:
    """Does what the proxy would, under the app's settings: with `tool` if it is given, or else with the app's tools.

    `tool` is a tool's document, or its YAML as a string.
    `arguments` is the model's text, or an object. It comes back in the same form as the app gets it, or as null.
    With `answer`, it is a reply's text, and is checked as a structured answer.
    `calls` and `messages` are the history, and `parameters` the schema in the request, as in `toolmend test`.
    `history` is the first two as YAML text, or a list of `calls` alone.
    """
    asked = await asyncio.to_thread(_read, admin, body, app)
    return JsonResponse(_result(await asked.rehearsal.run(admin.executor), asked))


def _result(found: Rehearsed, asked: _Asked) -> dict[str, Any]:
    delivered = found.delivered
    arguments: str | Raw | None = None
    if delivered and found.ending in GONE_OUT:
        arguments = delivered.arguments if asked.is_text else Raw(delivered.arguments.encode())
    return result_of(found.verdict, asked.rehearsal.settings.language) | {
        "arguments": arguments,
        "mode": found.mode,
        "ending": found.ending,
        "delivered": delivered and {"name": delivered.name, "arguments": delivered.arguments},
        "feedback": found.feedback,
        "problems": asked.problems or _unreadable(found),
    }


def _unreadable(found: Rehearsed) -> list[dict[str, Any]]:
    reason = found.verdict.unreadable
    return Places("").located([("parameters", reason)]) if reason else []


def _read(admin: Admin, body: bytes, app_name: str) -> _Asked:
    fields = _fields(body)
    name, given = envelope.loads(fields["name"]), bytes(fields["arguments"])
    is_text = given.startswith(b'"')
    arguments = envelope.loads(given) if is_text else given.decode(errors="replace")
    setting = _setting(fields)
    app = admin.current_registry().app(app_name)
    settings = admin.settings.of_app(app.settings)
    bench = Bench(catalog_of(app), settings.unknown_keys, setting.schema_text)
    source = _document("tool", fields) if "tool" in fields else None
    bench = _with_given_tool(bench, source, name)
    problems = bench.problems_for(is_answer=setting.answer)
    if setting.answer:
        bench.require_form(name)
    rehearsal = Rehearsal(Call(name, arguments), setting.answer, bench, setting.history, settings)
    return _Asked(rehearsal, is_text, Places(source if isinstance(source, str) else "").located(problems))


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


def _setting(fields: Mapping[str, Any]) -> Setting:
    given = {key: _document(key, fields) for key in Setting.model_fields if key in fields}
    source = _document("history", fields) if "history" in fields else None
    try:
        history = _read_if_text(source) or {}
        if not isinstance(history, dict) or "name" in history:
            history = {"calls": [history] if isinstance(history, dict) else history}
        read_setting(history)
    except InvalidDocument as error:
        raise error.inside("history") from error
    return read_setting(history | given)


def _document(key: str, fields: Mapping[str, Any]) -> Any:
    try:
        return read_document(bytes(fields[key]))
    except InvalidDocument as error:
        raise error.inside(key) from error


def _read_if_text(source: Any) -> Any:
    return read_document(source.encode(errors="replace")) if isinstance(source, str) else source


def _with_given_tool(bench: Bench, source: Any, name: str) -> Bench:
    try:
        source = _read_if_text(source)
        return bench if source is None else bench.with_only(source, name)
    except InvalidDocument as error:
        raise error.inside("tool") from error
