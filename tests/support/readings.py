"""Schemas, policies and rows for tests of calls on either side of a repair's condition."""

import json
from typing import Any, NamedTuple

from proxy.core.check.arguments import check
from proxy.core.feedback.messages import describe
from proxy.core.model.contract import ToolSpec
from tool_registry.forms import read_tool
from tool_registry.tool import Tool

ASKED = None
TEXT, WHOLE, NUMBER, FLAG = ({"type": name} for name in ("string", "integer", "number", "boolean"))
DROP, CRITICAL = {"unknown_keys": "drop"}, {"critical": True}
OBJECT = {"type": "object"}


class Case(NamedTuple):
    """A schema, the arguments, what the app gets or else ASKED, and the policy if the tool is registered."""

    schema: dict
    sent: Any
    delivered: dict | None
    policy: dict | None = None
    untyped: str = ""


def record(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def closed(*required, **fields):
    return record(*required, **fields) | {"additionalProperties": False}


def list_of(items):
    return {"type": "array", "items": items}


def either(*branches):
    return {"anyOf": list(branches)}


def fields(**policies):
    return {"fields": {name.replace("__", "."): policy for name, policy in policies.items()}}


def aliases(**targets):
    return fields(v={"value_aliases": targets})


def tagged(name, **more):
    return record("kind", kind={"const": name}, **more)


def spec_of(schema, policy, strict=False):
    schema = {"type": "object"} | schema
    tool = None if policy is None else read_tool({"name": "f", "parameters": schema, "policy": policy})
    return ToolSpec("f", json.dumps(schema).encode(), tool, strict=strict)


def delivered_by(verdict):
    return ASKED if verdict.faults else json.loads(verdict.arguments)


def assert_delivers(case):
    text = case.sent if isinstance(case.sent, str) else json.dumps(case.sent)
    verdict = check(text, spec_of(case.schema, case.policy), frozenset(case.untyped.split()))
    assert delivered_by(verdict) == case.delivered
    # A change with no named repair would never reach the app.
    is_changed = case.delivered is not ASKED and case.delivered != case.sent
    assert verdict.repairs or case.untyped or not is_changed


TEXTS = {"type": "array", "items": TEXT}


def codes(verdict):
    assert all(describe(fault, language) for fault in verdict.faults for language in ("en", "zh"))
    return [fault.code for fault in verdict.faults]


def delivered(verdict):
    assert verdict.faults == []
    return json.loads(verdict.arguments)


def under_policy(arguments, schema, **field):
    tool = Tool(name="f", parameters=schema, policy={"fields": {"v": field}})
    return check(json.dumps(arguments), ToolSpec("f", tool=tool))
