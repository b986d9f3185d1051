"""Checks one call's arguments: read, repair, validate again."""

import re
from itertools import islice
from typing import Any, TypeVar

from proxy.core.check.conflicts import with_conflicts
from proxy.core.check.garbled import garbled_strings
from proxy.core.check.swallowed import swallowed_fields
from proxy.core.check.violations import violations
from proxy.core.model.contract import Contract, ToolSpec, compiled
from proxy.core.model.excerpts import shown
from proxy.core.model.findings import (
    MAX_ARGUMENT_BYTES,
    TOO_LARGE,
    Fault,
    Findings,
    Repair,
    Verdict,
    faults_in,
    repairs_in,
    results_in,
)
from proxy.core.policy.conditions import apply_rules
from proxy.core.read.faults import unreadable_fault
from proxy.core.read.lenient import Unreadable, read_arguments, read_json
from proxy.core.repair.agents import is_faithful
from proxy.core.repair.computed import fill_computed_defaults
from proxy.core.repair.file_text import with_file_text
from proxy.core.repair.untyped import typed
from proxy.core.repair.walk import Walk
from proxy.core.repair.wrappers import unwrapped
from tool_registry.values import dump

MAX_FAULTS = 50

Finding = TypeVar("Finding", Repair, Fault)

# A repair can switch an `if`, or pick a branch, and so bring more of the schema to bear.
_MAX_PASSES = 3
_LIKE_A_NAME = re.compile(r"(?:[^\W\d]|-){1,40}\d?")


def check(arguments: str, spec: ToolSpec, untyped: frozenset[str] = frozenset()) -> Verdict:
    """A call that needs no repair keeps its text. May raise OverBudget or RecursionError, and nothing else."""
    # A character takes four bytes at most, so most texts need no encoding to tell.
    if len(arguments) * 4 > MAX_ARGUMENT_BYTES and len(arguments.encode(errors="replace")) > MAX_ARGUMENT_BYTES:
        return Verdict(arguments, faults=[TOO_LARGE])
    contract = compiled(spec)

    try:
        value, syntax = read_arguments(arguments)
    except Unreadable as error:
        return Verdict(arguments, faults=[unreadable_fault(error, arguments)])
    if not isinstance(value, dict):
        return Verdict(arguments, faults=[Fault("type", "type", (), "object", shown(value))])
    findings: Findings = [Repair(name, "syntax") for name in syntax]
    if untyped:
        value, ambiguous = typed(value, untyped, contract.root)
        findings += ambiguous
    elif not syntax:
        value, quoted = with_file_text(value, arguments, contract)
        findings += quoted

    # No text at all may be a call that was cut at once. Defaults must not turn it into a call.
    if "empty-arguments" in syntax and (missing := _violations(value, contract)):
        return _verdict(arguments, value, [*findings, *missing], contract)
    repaired, found = _repair_and_judge(value, contract)
    inner = unwrapped(value, contract, found)
    if isinstance(inner, Fault):
        found = [*(other for other in found if not (isinstance(other, Fault) and other.path == inner.path)), inner]
    elif inner is not None:
        repaired, found = _repair_and_judge(inner, contract)
        findings.append(Repair("wrapper", "structure"))
    findings += [*found, *garbled_strings(arguments, repaired)]

    results = results_in(findings)
    # Values from markup were all text, so they must be written again.
    if len(results) == len(findings) and not untyped:
        return Verdict(arguments, schema_problem=contract.schema_problem, rules=results)
    return _verdict(arguments, repaired, findings, contract)


def is_plainly_valid(arguments: str, spec: ToolSpec) -> bool:
    """True only if `check` would find nothing at all. Most calls are, and this tells in a fifth of the time."""
    # Markup begins with `<`, which an escape may hide.
    if "<" in arguments or "\\u003" in arguments or (spec.tool and spec.tool.conditions):
        return False
    contract = compiled(spec)
    try:
        value, syntax = read_json(arguments)
    except Unreadable:
        return False
    if syntax or contract.schema_problem or not isinstance(value, dict):
        return False
    return contract.plainly_takes(value) and not garbled_strings(arguments, value)


def check_value(text: str, value: Any, syntax: list[str], spec: ToolSpec) -> Verdict:
    """As `check`, for an answer that has been read and is no object."""
    contract = compiled(spec)
    findings: Findings = [Repair(name, "syntax") for name in syntax]
    value = Walk(contract).value(value, contract.root, (), findings)
    if isinstance(value, dict) and not faults_in(findings):
        verdict = check(dump(value), spec)
        verdict.repairs[:0] = repairs_in(findings)
        return verdict
    # Rules read the fields of an object, so they could not be shown to hold.
    if spec.tool and spec.tool.guards:
        findings.append(Fault("type", "type", (), "object", shown(value)))
    return _verdict(text, value, [*findings, *_violations(value, contract), *garbled_strings(text, value)], contract)


def check_all(jobs: list[tuple[str, ToolSpec, frozenset[str]]]) -> list[Verdict]:
    return [check(*job) for job in jobs]


def _repair_and_judge(value: dict[str, Any], contract: Contract) -> tuple[dict[str, Any], Findings]:
    """The value as far as it can be repaired; with the repairs, and what is still wrong by schemas and rules."""
    swallowed = swallowed_fields(value, contract.root)
    findings: Findings = []
    is_valid = False
    for _ in range(_MAX_PASSES):
        if is_valid := contract.plainly_takes(value):
            break
        found: Findings = []
        repaired = Walk(contract).value(value, contract.root, (), found)
        if not isinstance(repaired, dict):
            break
        value = repaired
        found += fill_computed_defaults(value, contract)
        findings += found
        if not found or faults_in(found):
            break

    faults = faults_in(findings)
    if not is_valid:
        explained = {fault.path for fault in faults}
        faults += [fault for fault in _violations(value, contract) if fault.path not in explained]
    by_rules = apply_rules(value, contract.spec.tool, otherwise_valid=not (swallowed or faults))
    return value, [*repairs_in(findings), *dict.fromkeys(swallowed + faults), *by_rules]


def _violations(value: dict[str, Any], contract: Contract) -> list[Fault]:
    return list(islice(violations(value, contract.root), MAX_FAULTS))


def _verdict(text: str, value: Any, findings: Findings, contract: Contract) -> Verdict:
    """`value` is what the repairs have made of `text`."""
    # A denial is never among the faults that are left out.
    faults = with_conflicts(sorted(faults_in(findings), key=lambda fault: not fault.denies)[:MAX_FAULTS], contract)
    verdict = Verdict(text, schema_problem=contract.schema_problem, rules=results_in(findings))
    verdict.repairs = [_with_field(repair, contract) for repair in repairs_in(findings)]
    verdict.faults = [_with_field(fault, contract) for fault in faults]
    if isinstance(value, dict) and faults:
        verdict.partly_repaired = dump(value)
        verdict.is_faithful = contract.spec.for_agent and is_faithful(value, findings, contract)
    elif not faults and (verdict.repairs or isinstance(value, dict)):
        verdict.arguments = dump(value)
    return verdict


def _with_field(finding: Finding, contract: Contract) -> Finding:
    if not finding.path:
        return finding
    key = str(finding.path[-1])
    # The undeclared key is the very thing to learn from, as long as it looks like a name and not like data.
    is_about_key = finding.kind in ("extra", "name") and not contract.has_maps
    if is_about_key and _LIKE_A_NAME.fullmatch(key):
        parent = contract.field_of(finding.path[:-1])
        return finding._replace(field=f"{parent}.{key}".removeprefix("."))
    return finding._replace(field=contract.field_of(finding.path))
