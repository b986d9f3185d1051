"""Checks a journalled call again, as the proxy would, and says what that takes which the journal lacks."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, select

from proxy.config.app_settings import AppSettings, with_profile
from proxy.core.checker import Checker, Trial
from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools, Prompt
from proxy.core.model.reply import Call, new_id
from proxy.journal.schemas import schemas_of
from proxy.journal.turn_stats import members_of
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.conditions import Condition, conditions_of
from tool_registry.policy import Check, Limit
from tool_registry.storage.tables import calls
from tool_registry.tool import Tool

Need = Literal["history", "caller", "limit", "service"]
Gap = Literal["no-values", "shortened", "no-schema", "not-about-arguments"]
GAPS: dict[Gap, str] = {
    "no-values": "Their arguments were not kept. Run with --journal values.",
    "shortened": "Their arguments were too long to be kept whole.",
    "no-schema": "The schema that their request offered was not kept.",
    "not-about-arguments": "Their outcome did not turn on their arguments: they were cut off, ruled out or unchecked.",
}
_OF_GROUNDING = {"grounded", "grounded_links", "on_fail", "message"}
_OF_THE_REPLY = ("truncated", "leaked", "choice", "stopped-short", "empty")


class Recorded(NamedTuple):
    """A call's first attempt. With a `gap`, it can't be checked again."""

    row: Row[Any]
    first: Mapping[str, Any]
    schema: bytes
    offered: Collection[str]
    gap: Gap | None

    def tried_by(
        self,
        tools: Catalog,
        settings: AppSettings,
        arguments: str | None = None,
        read_history: Callable[[], History] = History,
        caller: dict[str, Any] | None = None,
    ) -> Trial:
        row, first = self.row, self.first
        call = Call(first["name"], first["raw"], new_id(), untyped=frozenset(first["untyped"]))
        call.leaked = any(repair["repair"] == "leaked-call" for repair in _of_first_attempt(row.repairs))
        if arguments not in (None, call.arguments):
            call = Call(call.name, arguments or "", call.id)
        # The journal names a tool with its namespace, and a call need not.
        namespace = row.tool.removesuffix(f".{call.name}") if row.tool.endswith(f".{call.name}") else ""
        own = OfferedTool(row.tool.removeprefix(f"{namespace}."), self.schema, namespace)
        offered = OfferedTools([*(OfferedTool(name, b"null") for name in self.offered if name != row.tool), own])
        prompt = Prompt(offered, read_history, strict_tools=frozenset([(namespace, own.name)] * first.get("strict", 0)))
        if row.answer:
            prompt = Prompt(None, read_history, answer_form=AnswerForm(row.tool, self.schema), wants_json=True)
        checker = Checker(tools, with_profile(settings, from_known_agent=first.get("for_agent", False)))
        return checker.try_in(prompt, call, caller=caller, now=datetime.fromtimestamp(row.at, UTC))


def recorded_in(connection: Connection, rows: Sequence[Row[Any]]) -> list[Recorded]:
    schemas = schemas_of(connection, rows)
    of_requests = select(calls.c.request_id, calls.c.tool_set).where(
        calls.c.request_id.in_({r.request_id for r in rows})
    )
    sets = {request: digest for request, digest in connection.execute(of_requests) if digest}
    members = members_of(connection, set(sets.values()))
    found = []
    for row in rows:
        first = json.loads(row.arguments)[0] if row.arguments else {}
        offered = members.get(sets.get(row.request_id, ""), ())
        found.append(Recorded(row, first, schemas.get(row.schema_digest, b"null"), offered, _gap(row, first, schemas)))
    return found


def _gap(row: Row[Any], first: Mapping[str, Any], schemas: dict[str, bytes]) -> Gap | None:
    if not first:
        return "no-values"
    if first["shortened"]:
        return "shortened"
    faults = _of_first_attempt(row.faults)
    is_of_reply = any(
        fault["kind"] in _OF_THE_REPLY or fault["fault"] in ("unknown-tool", "refused") for fault in faults
    )
    if is_of_reply or "sent_as" in first or row.outcome == "unchecked":
        return "not-about-arguments"
    return None if row.schema_digest in schemas else "no-schema"


def _of_first_attempt(findings: str) -> list[dict[str, Any]]:
    return [finding for finding in json.loads(findings) if finding["attempt"] == 1]


def needs_of(condition: Condition) -> set[Need]:
    """What it takes beyond the call and the time."""
    reads_caller = any("caller" in expression.variables for expression in condition.expressions)
    needs: dict[Need, bool] = {
        "history": condition.reads_history,
        "caller": reads_caller,
        "limit": isinstance(condition.test, Limit),
        "service": isinstance(condition.test, Check),
    }
    return {need for need, is_needed in needs.items() if is_needed}


def left_out(trial: Trial, tools: Catalog, settings: AppSettings, given: Collection[Need] = ()) -> list[Condition]:
    """The conditions in `tools` that could have changed what the app gets, and need more than was given."""
    item = trial.item
    names = [f"{item.tool.namespace}.{item.name}".removeprefix("."), item.name] if item.tool else []
    found = tools.find(*names, app_mode=settings.mode) if names else tools.tools.get(item.name)
    if found is None or item.mode != "enforce":
        return []
    return [rule for rule in found.tool.conditions if not rule.is_shadow and needs_of(rule).difference(given)]


def knowable(tools: Catalog, given: Collection[Need] = ()) -> Catalog:
    """The same tools, less the conditions that need more than is given."""
    return Catalog(
        {name: Registration(_knowable(entry.tool, given), entry.version) for name, entry in tools.tools.items()}
    )


def _knowable(tool: Tool, given: Collection[Need]) -> Tool:
    lacking = {rule.name for rule in tool.conditions if needs_of(rule).difference(given)}
    if not lacking:
        return tool
    document = tool.document()
    policy, names = document["policy"], (rule.name for rule in conditions_of(tool.name, tool.policy))
    # A condition with no name of its own is known by its place.
    for kind in tool.policy.tests:
        named = [test | {"name": next(names)} for test in policy.get(kind, ())]
        policy[kind] = [test for test in named if test["name"] not in lacking]
    for field, options in policy.get("fields", {}).items():
        if not lacking.isdisjoint((f"grounded:{field}", f"grounded_links:{field}")):
            policy["fields"][field] = {key: options[key] for key in options.keys() - _OF_GROUNDING}
    if "max_repeats" in lacking:
        del policy["max_repeats"]
    return Tool.model_validate(document)
