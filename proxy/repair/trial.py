"""Tries one call with no model, for `POST /admin/check`, `toolmend check` and `toolmend test`."""

import json
from dataclasses import dataclass, replace
from typing import Any

from proxy.repair.answers import check_answer
from proxy.repair.check import check
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import fault_as_json
from proxy.repair.findings import Fault, Repair, Verdict
from proxy.repair.history import History
from proxy.repair.history_rules import Proposal, check_in_conversation, weight_of
from proxy.repair.names import Names, unknown_tool
from proxy.repair.wording import Language
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_form
from tool_registry.soundness import NOT_AN_OBJECT, problems_of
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
    is_answer: bool = False
    """If so, `arguments` is a reply's text."""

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
    problems: tuple[tuple[str, str], ...] = ()
    """Why the tool that was given could not be registered."""

    def with_only(self, source: Any, name: str) -> "Bench":
        """As if registered. A schema that could not be registered is still tried, as a request's would be."""
        has_name = isinstance(source, dict) and ("name" in source or "function" in source)
        tool, schema = read_form(source, None if has_name else name), self.schema
        if problems := problems_of(tool):
            if tool.policy != Policy():
                raise InvalidDocument(problems)
            tool, schema = tool.model_copy(update={"parameters": None}), json.dumps(tool.parameters).encode()
        return replace(
            self,
            catalog=Catalog({tool.name: Registration(tool)}),
            schema=schema,
            problems=tuple(InvalidDocument(problems).problems),
        )

    def problems_for(self, *, is_answer: bool) -> list[tuple[str, str]]:
        """Unlike a call's arguments, an answer need not be an object."""
        return [(place, why) for place, why in self.problems if not (is_answer and why == NOT_AN_OBJECT)]

    def require_form(self, name: str) -> None:
        """With no schema, any JSON would pass as an answer, and a misspelt name with it."""
        if name not in self.catalog.tools and self.schema == b"null":
            raise InvalidDocument([("name", f"no tool is called {name!r}; register it, or give its schema")])

    def answer(self, name: str, text: str, history: History = _NO_HISTORY) -> Trial:
        self.require_form(name)
        registration = self.catalog.tools.get(name)
        spec = ToolSpec(name, self.schema, registration.tool if registration else None, self.unknown_keys)
        return Trial(text, spec, [], history, is_answer=True)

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
    verdict = (check_answer if trial.is_answer else check)(trial.arguments, trial.found)
    verdict.repairs = trial.repairs + verdict.repairs
    return check_in_conversation([Proposal(trial.found.name, verdict, trial.found)], trial.history)[0]


def result_of(verdict: Verdict, language: Language = "en") -> dict[str, Any]:
    result: dict[str, Any] = {
        "outcome": verdict.outcome,
        "arguments": None if verdict.faults else verdict.arguments,
        "repairs": [{"path": pointer(repair.path), "repair": repair.name} for repair in verdict.repairs[:200]],
        "violations": [fault_as_json(fault, language) for fault in verdict.faults],
    }
    if in_shadow := [found.rule.name for found in verdict.rules if found.rule.is_shadow and not found.held]:
        result["shadow_rules"] = in_shadow
    return result
