"""Checks a journalled call again, as the proxy would, and says what that takes which the journal lacks."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
    """A call with its tries. With a `gap`, it can't be checked again."""

    row: Row[Any]
    tries: Sequence[Mapping[str, Any]]
    schema: bytes
    offered: Collection[str]
    gap: Gap | None
    reply: Sequence["Recorded"] = ()
    """If its reply had several calls, all of them."""

    @property
    def tools(self) -> list[str]:
        return [one.row.tool for one in self.reply or [self]]

    def tried_by(
        self,
        tools: Catalog,
        settings: AppSettings,
        arguments: str | None = None,
        read_history: Callable[[], History] = History,
        caller: dict[str, Any] | None = None,
    ) -> Trial:
        """With `arguments`, only those are tried. Without, so are its retries, if it was alone in its reply."""
        row, first = self.row, self.tries[0]
        call = self._call(0)
        if arguments not in (None, call.arguments):
            call = Call(call.name, arguments or "", call.id)
        reply = [call if one.row.id == row.id else one._call(0) for one in self.reply]
        retries = [] if reply or arguments is not None else list(map(self._call, range(1, len(self.tries))))

        known = [one._offer() for one in (*self.reply, self)]
        offered = OfferedTools([*(OfferedTool(name, b"null") for name in {*self.offered} - {*self.tools}), *known])
        strict = frozenset((tool.namespace, tool.name) for tool in known if first.get("strict"))
        prompt = Prompt(offered, read_history, strict_tools=strict)
        if row.answer:
            prompt = Prompt(None, read_history, answer_form=AnswerForm(row.tool, self.schema), wants_json=True)
        checker = Checker(tools, with_profile(settings, from_known_agent=first.get("for_agent", False)))
        then = datetime.fromtimestamp(row.at, UTC)
        return checker.try_in(prompt, call, reply=reply, retries=retries, caller=caller, now=then)

    def _call(self, attempt: int) -> Call:
        kept = self.tries[attempt]
        is_leaked = any(found["repair"] == "leaked-call" for found in _of_attempt(self.row.repairs, attempt + 1))
        return Call(kept["name"], kept["raw"], new_id(), leaked=is_leaked, untyped=frozenset(kept["untyped"]))

    def _offer(self) -> OfferedTool:
        # The journal names a tool with its namespace, and a call need not.
        tool, name = self.row.tool, self.tries[0]["name"]
        if tool.endswith(f".{name}"):
            return OfferedTool(name, self.schema, tool.removesuffix(f".{name}"))
        return OfferedTool(tool, self.schema)


def recorded_in(connection: Connection, rows: Sequence[Row[Any]], *, with_siblings: bool = False) -> list[Recorded]:
    """Those rows, and perhaps the other calls of their replies. Newest first."""
    of_requests = select(calls).where(calls.c.request_id.in_({row.request_id for row in rows})).order_by(calls.c.id)
    related, wanted = connection.execute(of_requests).all(), {row.id for row in rows}
    schemas, sets = schemas_of(connection, related), {row.request_id: row.tool_set for row in related if row.tool_set}
    members = members_of(connection, set(sets.values()))

    replies = defaultdict(list)
    for row in related:
        tries, offered = json.loads(row.arguments or "[]"), members.get(sets.get(row.request_id, ""), ())
        recorded = Recorded(row, tries, schemas.get(row.schema_digest, b"null"), offered, _gap(row, tries, schemas))
        is_of_first_reply = row.source is None and bool(tries)
        replies[(row.request_id, tries[0].get("choice")) if is_of_first_reply else row.id].append(recorded)

    found = []
    for reply in replies.values():
        own = [one for one in reply if one.row.id in wanted]
        gap = next((one.gap for one in reply if one.gap), None)
        listed = reply if own and with_siblings else own
        found += [one._replace(gap=one.gap or gap, reply=reply) if len(reply) > 1 else one for one in listed]
    return sorted(found, key=lambda one: -one.row.id)


def _gap(row: Row[Any], tries: Sequence[Mapping[str, Any]], schemas: dict[str, bytes]) -> Gap | None:
    if not tries:
        return "no-values"
    if any(kept["shortened"] for kept in tries):
        return "shortened"
    faults = _of_attempt(row.faults, 1)
    is_of_reply = any(
        fault["kind"] in _OF_THE_REPLY or fault["fault"] in ("unknown-tool", "refused") for fault in faults
    )
    if is_of_reply or "sent_as" in tries[0] or row.source == "fallback" or row.outcome == "unchecked":
        return "not-about-arguments"
    return None if row.schema_digest in schemas else "no-schema"


def _of_attempt(findings: str, attempt: int) -> list[dict[str, Any]]:
    return [finding for finding in json.loads(findings) if finding["attempt"] == attempt]


def needs_of(condition: Condition) -> set[Need]:
    """What it takes beyond the call and the time."""
    needs: dict[Need, bool] = {
        "history": condition.reads_history,
        "caller": any(expression.reads_caller for expression in condition.expressions),
        "limit": isinstance(condition.test, Limit),
        "service": isinstance(condition.test, Check),
    }
    return {need for need, is_needed in needs.items() if is_needed}


def applying_to(name: str, tools: Catalog, settings: AppSettings) -> Tool | None:
    """All that is registered for a tool, by its name in the journal."""
    found = tools.find(name, name.rpartition(".")[2], app_mode=settings.mode)
    return found.tool if found and settings.mode != "off" else None


def left_out(
    names: Iterable[str],
    tools: Catalog,
    settings: AppSettings,
    given: Collection[Need] = (),
    *,
    or_shadow: bool = False,
) -> list[Condition]:
    """The enforced conditions on these tools that need more than was given."""
    modes = ("enforce", "shadow") if or_shadow else ("enforce",)
    applying = [tool for name in dict.fromkeys(names) if (tool := applying_to(name, tools, settings))]
    conditions = [rule for tool in applying if (tool.policy.mode or settings.mode) in modes for rule in tool.conditions]
    return [rule for rule in conditions if (or_shadow or not rule.is_shadow) and needs_of(rule).difference(given)]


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
