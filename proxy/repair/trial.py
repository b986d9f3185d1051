"""Tries one call with no model, for `POST /admin/check`, `toolmend check` and `toolmend test`."""

import json
from dataclasses import dataclass, replace
from typing import Any

from proxy.repair.check import check
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import fault_as_json
from proxy.repair.findings import Fault, Repair, Verdict
from proxy.repair.history import History
from proxy.repair.history_rules import Proposal, check_in_conversation, weight_of
from proxy.repair.names import Names, unknown_tool
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_form
from tool_registry.soundness import problems_of
from tool_registry.tool import Policy, UnknownKeys
from tool_registry.values import pointer

_NO_HISTORY = History()


@dataclass(frozen=True)
class Trial:
    """`found` is the tool that the call is to, or the fault of its name. `repairs` are those of the name."""

    arguments: str
    found: ToolSpec | Fault
    repairs: list[Repair]
    history: History

    @property
    def size(self) -> int:
        schema = self.found.schema if isinstance(self.found, ToolSpec) else b""
        return len(self.arguments) + len(schema) + weight_of(self.history)


@dataclass(frozen=True)
class Bench:
    """The tools to try calls on. `schema` stands for the one in a request."""

    catalog: Catalog
    unknown_keys: UnknownKeys | None = None
    schema: bytes = b"null"

    def with_only(self, source: Any, name: str) -> "Bench":
        """As if registered. A schema that could not be registered is still tried, as a request's would be."""
        has_name = isinstance(source, dict) and ("name" in source or "function" in source)
        tool, schema = read_form(source, None if has_name else name), self.schema
        if problems := problems_of(tool):
            if tool.policy != Policy():
                raise InvalidDocument(problems)
            tool, schema = tool.model_copy(update={"parameters": None}), json.dumps(tool.parameters).encode()
        return replace(self, catalog=Catalog({tool.name: Registration(tool)}), schema=schema)

    def trial(self, name: str, arguments: str, history: History = _NO_HISTORY) -> Trial:
        names = Names(("", known) for known in self.catalog.tools)
        key, repairs = names.resolve(name)
        tool_name = key[1] if key else name
        registration = self.catalog.find(tool_name)
        if registration is None:
            return Trial(arguments, unknown_tool(name, names), [], history)
        return Trial(
            arguments, ToolSpec(tool_name, self.schema, registration.tool, self.unknown_keys), repairs, history
        )


def try_call(trial: Trial) -> Verdict:
    if isinstance(trial.found, Fault):
        return Verdict(trial.arguments, faults=[trial.found])
    verdict = check(trial.arguments, trial.found)
    verdict.repairs = trial.repairs + verdict.repairs
    return check_in_conversation([Proposal(trial.found.name, verdict, trial.found)], trial.history)[0]


def result_of(verdict: Verdict) -> dict[str, Any]:
    result: dict[str, Any] = {
        "outcome": verdict.outcome,
        "arguments": None if verdict.faults else verdict.arguments,
        "repairs": [{"path": pointer(repair.path), "repair": repair.name} for repair in verdict.repairs[:200]],
        "violations": list(map(fault_as_json, verdict.faults)),
    }
    if in_shadow := [found.rule.name for found in verdict.rules if found.rule.is_shadow and not found.held]:
        result["shadow_rules"] = in_shadow
    return result
