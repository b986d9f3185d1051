"""Tries one call with no model, for `POST /admin/check` and `toolmend check`."""

import json
from collections.abc import Mapping
from typing import Any

from proxy.repair.check import check
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import describe, path_of
from proxy.repair.findings import Verdict
from proxy.repair.names import Names, unknown_tool
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_form
from tool_registry.soundness import problems_of
from tool_registry.tool import Policy, UnknownKeys
from tool_registry.values import pointer


def spec_for_trial(source: Any, name: str, unknown_keys: UnknownKeys | None) -> ToolSpec:
    """As if registered. A schema that could not be registered is still tried, as a request's would be."""
    has_name = isinstance(source, dict) and ("name" in source or "function" in source)
    tool = read_form(source, None if has_name else name)
    problems = problems_of(tool)
    if not problems:
        return ToolSpec(tool.name, tool=tool, unknown_keys=unknown_keys)
    if tool.policy != Policy():
        raise InvalidDocument(problems)
    return ToolSpec(tool.name, json.dumps(tool.parameters).encode(), unknown_keys=unknown_keys)


def try_call(name: str, arguments: str, tools: Mapping[str, ToolSpec]) -> Verdict:
    names = Names(("", known) for known in tools)
    key, repairs = names.resolve(name)
    if key is None:
        return Verdict(arguments, faults=[unknown_tool(name, names)])
    _, tool_name = key
    verdict = check(arguments, tools[tool_name])
    verdict.repairs = repairs + verdict.repairs
    return verdict


def result_of(verdict: Verdict) -> dict[str, Any]:
    return {
        "outcome": verdict.outcome,
        "arguments": None if verdict.faults else verdict.arguments,
        "repairs": [{"path": pointer(repair.path), "repair": repair.name} for repair in verdict.repairs[:200]],
        "violations": [{"path": path_of(f), "kind": f.kind, "message": describe(f)} for f in verdict.faults],
    }
