"""Tries a call, or an answer, with no model."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from msgspec import Raw

from proxy.admin.context import Admin, Body, Context, JsonResponse, takes_body
from proxy.admin.guard import AppName
from proxy.config.app_settings import with_profile
from proxy.config.cases import Circumstances, read_circumstances
from proxy.config.documents import read_document
from proxy.config.places import Places
from proxy.core.checker import Checker, Trial
from proxy.core.model.settings import Language
from proxy.dialects import envelope
from proxy.executor.steps import in_steps
from proxy.journal.calls import newest_calls
from proxy.journal.filters import CallFilter
from proxy.journal.rechecks import Need, Recorded, knowable, left_out, needs_of, recorded_in
from tool_registry.catalog import catalog_of
from tool_registry.errors import InvalidDocument, NotFound
from tool_registry.forms import read_form
from tool_registry.policy import Policy
from tool_registry.soundness import NOT_AN_OBJECT, problems_of

router = APIRouter(tags=["check"])

_OPTIONS = ("name", "arguments", "tool", "history", "call", *Circumstances.model_fields)
_EXAMPLE = {"name": "get_weather", "arguments": '{"city": "Oslo", "days": "3",}'}


class _Asked(NamedTuple):
    try_call: Callable[[], Trial]
    language: Language
    is_text: bool
    """Whether the arguments came as text."""
    problems: list[dict[str, Any]]
    """Of the given tool's schema."""
    lacks: Callable[[Trial], list[dict[str, Any]]]
    is_recorded: bool


@router.post("/check", openapi_extra=takes_body(_EXAMPLE, ("json",)))
async def check_call(admin: Context, body: Body, app: AppName) -> Response:
    """Does what the proxy would, under the app's settings: with the app's tools, and `tool` among them.

    `tool` is a tool's document, or its YAML as a string.
    `arguments` is the model's text, or an object. It comes back in the same form as the app gets it, or as null.
    With `answer`, it is a reply's text, and is checked as a structured answer.
    `calls` and `messages` are the history, and `parameters` the schema in the request, as in `toolmend test`.
    `caller` and `now` say who asks, and when. No service is asked and no limit is read; `not_checked` names those.
    `history` is the first two as YAML text, or a list of `calls` alone.
    `call` is the `number` of a journalled call, whose request's schema, tools and time then apply.
    `lacks` says what the proxy would have had, and this check had not. With `call`, the outcome is then `unchecked`.
    """
    asked = await asyncio.to_thread(_read, admin, body, app)
    trial = await in_steps(admin.executor.run_slow, asked.try_call, aside=asyncio.to_thread)
    result = trial.as_json(asked.language)
    result["lacks"] = asked.lacks(trial)
    if result["lacks"] and asked.is_recorded:
        result |= {"outcome": "unchecked", "arguments": None, "ending": None, "delivered": None, "feedback": None}
    if result["arguments"] and not asked.is_text:
        result["arguments"] = Raw(result["arguments"].encode())
    reason = trial.item.verdict.schema_problem
    result["problems"] = asked.problems or Places("").located([("parameters", reason)] if reason else [])
    return JsonResponse(result)


def _read(admin: Admin, body: bytes, app_name: str) -> _Asked:
    fields = _fields(body)
    name, written = envelope.loads(fields["name"]), bytes(fields["arguments"])
    is_text = written.startswith(b'"')
    arguments = envelope.loads(written) if is_text else written.decode(errors="replace")
    given = _circumstances(fields)
    app = admin.current_registry().app(app_name)
    settings = admin.settings.of_app(app.settings)
    tools, schema, problems = catalog_of(app), given.schema_text, []

    source = _document("tool", fields) if "tool" in fields else None
    try:
        if (document := _read_if_text(source)) is not None:
            has_name = isinstance(document, dict) and ("name" in document or "function" in document)
            tool = read_form(document, None if has_name else name)
            # A schema that could not be registered is still tried, as a request's would be.
            if unsound := problems_of(tool):
                if tool.policy != Policy():
                    raise InvalidDocument(unsound)
                tool, schema = tool.model_copy(update={"parameters": None}), json.dumps(tool.parameters).encode()
                problems = InvalidDocument(unsound).problems
            tools = tools.with_draft(tool)
    except InvalidDocument as error:
        raise error.inside("tool") from error

    # Unlike a call's arguments, an answer need not be an object.
    problems = [(place, why) for place, why in problems if not (given.answer and why == NOT_AN_OBJECT)]
    known: list[Need] = ["caller"] if given.caller is not None else []
    known += ["history"] if not fields.keys().isdisjoint(("history", "calls", "messages")) else []
    recorded, gap = _recorded(admin, app_name, fields, name, given), None
    if recorded and not recorded.gap:
        recorded = recorded if schema == b"null" else recorded._replace(schema=schema)
        # To take the conversation for empty would blame a call for what the journal lacks.
        try_call = partial(
            recorded.tried_by, knowable(tools, known), settings, arguments, given.read_history, given.caller
        )
    else:
        gap = recorded and recorded.gap
        try_call = partial(
            Checker(tools, with_profile(settings)).try_call, name, arguments, schema=schema, **given.options
        )

    def lacks(trial: Trial) -> list[dict[str, Any]]:
        item = trial.item
        open_rules = left_out(recorded.tools if recorded else [item.name], tools, settings, known, or_shadow=True)
        # A denial stands, whatever else is missing.
        if any(fault.denies and fault.rule not in open_rules for fault in item.verdict.faults):
            return []
        by_need: defaultdict[str, list[str]] = defaultdict(list, {gap: []} if gap else {})
        has_no_schema = item.spec and item.spec.schema == b"null" and item.spec.tool and not item.spec.tool.schemas
        if has_no_schema and not recorded and not item.verdict.faults:
            by_need["parameters"] = []
        for rule in open_rules:
            for need in needs_of(rule).difference(known):
                by_need[need].append(rule.name)
        return [{"what": what, "rules": rules} for what, rules in sorted(by_need.items())]

    located = Places(source if isinstance(source, str) else "").located(problems)
    return _Asked(try_call, settings.language, is_text, located, lacks, recorded is not None)


def _recorded(admin: Admin, app: str, fields: Mapping[str, Any], name: str, given: Circumstances) -> Recorded | None:
    """None unless `call` is given, and is one of this name."""
    number = envelope.loads(fields["call"]) if "call" in fields else None
    if number is None:
        return None
    if type(number) is not int or not 0 <= number < 2**63:
        raise InvalidDocument([("call", "expected the number of a journalled call")])
    with admin.database.read() as connection:
        found = recorded_in(connection, newest_calls(connection, CallFilter(app=app, numbers=[number]), 1))
    if not found:
        raise NotFound(f"the journal has no call {number}")
    is_the_same = (found[0].row.tool, bool(found[0].row.answer)) == (name, given.answer)
    return found[0] if is_the_same else None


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


def _circumstances(fields: Mapping[str, Any]) -> Circumstances:
    given = {key: _document(key, fields) for key in Circumstances.model_fields if key in fields}
    try:
        if "parameters" in given:
            given["parameters"] = _read_if_text(given["parameters"])
    except InvalidDocument as error:
        raise error.inside("parameters") from error
    source = _document("history", fields) if "history" in fields else None
    try:
        history = _read_if_text(source) or {}
        if not isinstance(history, dict) or "name" in history:
            history = {"calls": [history] if isinstance(history, dict) else history}
        read_circumstances(history)
    except InvalidDocument as error:
        raise error.inside("history") from error
    return read_circumstances(history | given)


def _document(key: str, fields: Mapping[str, Any]) -> Any:
    try:
        return read_document(bytes(fields[key]))
    except InvalidDocument as error:
        raise error.inside(key) from error


def _read_if_text(source: Any) -> Any:
    return read_document(source.encode(errors="replace")) if isinstance(source, str) else source
