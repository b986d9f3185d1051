"""Checks one call's arguments: read, repair, validate again."""

import re
from itertools import islice
from typing import Any

from proxy.repair.computed import broken_rules, fill_computed_defaults
from proxy.repair.contract import Contract, ToolSpec, compiled
from proxy.repair.excerpts import excerpt, shown
from proxy.repair.findings import CUT_OFF, MAX_ARGUMENT_BYTES, TOO_LARGE, Fault, Kind, Repair, Verdict
from proxy.repair.lenient import MAX_DEPTH, MAX_NUMBER_LENGTH, Unreadable, read_json
from proxy.repair.untyped import typed
from proxy.repair.violations import violations
from proxy.repair.walk import Findings, Walk
from tool_registry.values import dump

MAX_FAULTS = 50

_WRAPPERS = frozenset(("arguments", "args", "parameters", "params", "input", "kwargs", "properties"))
_LIMITS = {"too-deep": MAX_DEPTH, "number-size": MAX_NUMBER_LENGTH}
_LIKE_A_NAME = re.compile(r"(?:[^\W\d]|-){1,40}\d?")


def check(arguments: str, spec: ToolSpec, untyped: frozenset[str] = frozenset()) -> Verdict:
    """A call that needs no repair keeps its text. May raise OverBudget or RecursionError, and nothing else."""
    if len(arguments) * 4 > MAX_ARGUMENT_BYTES and len(arguments.encode(errors="replace")) > MAX_ARGUMENT_BYTES:
        return Verdict(arguments, faults=[TOO_LARGE])
    contract = compiled(spec)
    try:
        value, syntax = _read(arguments)
    except Unreadable as error:
        return Verdict(arguments, faults=[unreadable_fault(error, arguments)])
    if not isinstance(value, dict):
        return Verdict(arguments, faults=[Fault("type", "type", (), "object", shown(value))])
    notes: Findings = [Repair(name, "syntax") for name in syntax]
    if untyped:
        value, ambiguous = typed(value, untyped, contract.root)
        notes += ambiguous
    value, mending = _mend(value, contract, may_default="empty-arguments" not in syntax)
    repairs = [_placed(note, contract) for note in notes + mending if isinstance(note, Repair)]
    faults = [_placed(note, contract) for note in notes + mending if isinstance(note, Fault)][:MAX_FAULTS]
    text = dump(value) if (repairs or untyped) and not faults else arguments
    return Verdict(text, repairs, faults, contract.unreadable)


def check_all(jobs: list[tuple[str, ToolSpec, frozenset[str]]]) -> list[Verdict]:
    return [check(*job) for job in jobs]


def unreadable_fault(error: Unreadable, text: str) -> Fault:
    if error.code in _LIMITS:
        return Fault("range", error.code, detail=str(_LIMITS[error.code]))
    if error.code == CUT_OFF.code:
        return CUT_OFF._replace(sent=excerpt(text, 200))
    start = max(error.at - 150, 0) if len(text) > 300 else 0
    kind: Kind = "syntax"
    return Fault(kind, error.code, (), str(error.at + 1), "…" * bool(start) + excerpt(text[start : start + 301], 301))


def _read(arguments: str) -> tuple[Any, list[str]]:
    if arguments.strip() in ("", "null"):
        return {}, ["empty-arguments"]
    value, repairs = read_json(arguments)
    while isinstance(value, str) and value.lstrip().startswith(("{", '"')):
        value, inner = read_json(value)
        repairs = [*repairs, "double-encoding", *inner]
    return ({}, [*repairs, "empty-arguments"]) if value == "" else (value, list(dict.fromkeys(repairs)))


def _mend(value: dict[str, Any], contract: Contract, *, may_default: bool) -> tuple[Any, Findings]:
    # No text at all may be a call that was cut at once. Defaults must not turn it into a call.
    if not may_default and (missing := list(islice(violations(value, contract.root), MAX_FAULTS))):
        return value, [*missing]
    result, notes = _mend_object(value, contract)
    if notes and (inner := _unwrapped(value, contract)) is not None:
        result, notes = _mend_object(inner, contract)
        notes.insert(0, Repair("wrapper", "structure"))
    return result, notes


def _mend_object(value: dict[str, Any], contract: Contract) -> tuple[Any, Findings]:
    repairs: Findings = []
    # A repair can switch an `if`, or pick a branch, and so bring more of the schema to bear.
    for _ in range(3):
        notes: Findings = []
        mended = Walk(contract).value(value, contract.root, (), notes)
        if not isinstance(mended, dict):
            notes = []
            break
        value = mended
        notes += fill_computed_defaults(value, contract)
        repairs += [note for note in notes if isinstance(note, Repair)]
        if not notes or any(isinstance(note, Fault) for note in notes):
            break
    faults = [note for note in notes if isinstance(note, Fault)]
    explained = {fault.path for fault in faults}
    faults += (f for f in islice(violations(value, contract.root), MAX_FAULTS) if f.path not in explained)
    faults += broken_rules(value, contract, otherwise_valid=not faults)
    return value, [*repairs, *dict.fromkeys(faults)]


def _unwrapped(value: dict[str, Any], contract: Contract) -> dict[str, Any] | None:
    name = contract.spec.name
    keys = [key for key in value if not (key == "name" and value[key] == name)]
    if len(keys) != 1 or (keys[0] not in _WRAPPERS and keys[0] != name):
        return None
    branches = contract.root.branches()
    if any(branch.declares(key) for branch in branches for key in value) or not any(s.lists_its_keys for s in branches):
        return None
    inner = value[keys[0]]
    try:
        inner = read_json(inner)[0] if isinstance(inner, str) else inner
    except Unreadable:
        return None
    return inner if isinstance(inner, dict) else None


def _placed(note: Any, contract: Contract) -> Any:
    field = contract.field_of(note.path)
    # The undeclared key is the very thing to learn from, as long as it looks like a name and not like data.
    if (
        note.kind in ("extra", "name")
        and note.path
        and not contract.has_maps
        and _LIKE_A_NAME.fullmatch(str(note.path[-1]))
    ):
        field = f"{contract.field_of(note.path[:-1])}.{note.path[-1]}".removeprefix(".")
    return note._replace(field=field)
