"""Writes a journalled call as a case for `toolmend test`."""

import json
from textwrap import dedent
from typing import Any

from proxy.config.writing import as_text
from proxy.errors import ProxyError
from proxy.journal.calls import newest_calls, shown_call
from proxy.journal.filters import CallFilter
from proxy.journal.schemas import schemas_of
from tool_registry.errors import NotFound
from tool_registry.storage.database import Database

# These are about the reply that the call came in, which a case does not have.
_OF_THE_REPLY = ("leaked", "choice", "changed")
_ON_RULES = (
    "# If a rule reads the conversation or the caller, add `calls`, `messages` or `caller`: the journal lacks them.\n"
)


def case_of(database: Database, number: int, app: str | None) -> str:
    """The first attempt, with the outcome that it had."""
    with database.read() as connection:
        rows = newest_calls(connection, CallFilter(app=app, numbers=[number]), 1)
        schemas = schemas_of(connection, rows)
    if not rows:
        raise NotFound(f"the journal has no call {number}")
    call = shown_call(rows[0])
    if not call["values_kept"] or not call["tool"] or call["arguments"][0]["shortened"]:
        raise ProxyError(409, "values_not_kept", "the call's arguments were not kept whole; see --journal values")
    case: dict[str, Any] = {
        "name": f"{call['tool']} at {call['time']}",
        "call": {"name": call["tool"], "args": call["arguments"][0]["raw"]},
        "expect": _expected(call),
    }
    if call["answer"]:
        case["answer"] = True
    if offered := json.loads(schemas.get(rows[0].schema_digest, b"null")):
        case["parameters"] = offered
    text = dedent(as_text([case]))
    return _ON_RULES + text if rows[0].rules else text


def _expected(call: dict[str, Any]) -> str:
    first = call["tries"][0]
    faults = [fault for fault in first["faults"] if not fault["fault"].startswith("approval-")]
    if any(fault["kind"] not in _OF_THE_REPLY for fault in faults):
        return "denied" if call["outcome"] == "denied" and len(call["tries"]) == 1 else "invalid"
    if len(call["tries"]) == 1 and call["approvals"]:
        return "held"
    return "repaired" if any(map(_is_of_arguments, first["repairs"])) else "valid"


def _is_of_arguments(repair: dict[str, Any]) -> bool:
    is_of_tools_name = repair["kind"] == "name" and not repair["field"]
    return repair["kind"] not in _OF_THE_REPLY and not is_of_tools_name
