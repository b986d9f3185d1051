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
from proxy.core.read.lenient import Unreadable, read_json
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
    if _is_too_large(arguments):
        return Verdict(arguments, faults=[TOO_LARGE])
    contract = compiled(spec)
    try:
        value, syntax = _read(arguments)
    except Unreadable as error:
        return Verdict(arguments, faults=[unreadable_fault(error, arguments)])
    if not isinstance(value, dict):
        return Verdict(arguments, faults=[Fault("type", "type", (), "object", shown(value))])
    value, quoted = (value, []) if syntax or untyped else with_file_text(value, arguments, contract)
    value, findings = _mend_read(value, syntax, untyped, contract)
    findings = [*quoted, *findings, *garbled_strings(arguments, value)]
    results = results_in(findings)
    if len(results) == len(findings) and not untyped:
        return Verdict(arguments, schema_problem=contract.schema_problem, rules=results)
    verdict = _verdict(arguments, findings, contract)
    if verdict.faults:
        verdict.partly_repaired = dump(value)
        verdict.is_faithful = contract.spec.for_agent and is_faithful(value, findings, contract)
    else:
        verdict.arguments = dump(value)
    return verdict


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
    verdict = _verdict(text, [*findings, *_violations(value, contract), *garbled_strings(text, value)], contract)
    if verdict.repairs and not verdict.faults:
        verdict.arguments = dump(value)
    return verdict


def check_all(jobs: list[tuple[str, ToolSpec, frozenset[str]]]) -> list[Verdict]:
    return [check(*job) for job in jobs]


def _is_too_large(arguments: str) -> bool:
    # A character takes four bytes at most, so most texts need no encoding to tell.
    return len(arguments) * 4 > MAX_ARGUMENT_BYTES and len(arguments.encode(errors="replace")) > MAX_ARGUMENT_BYTES


def _read(arguments: str) -> tuple[Any, list[str]]:
    if arguments.strip() in ("", "null"):
        return {}, ["empty-arguments"]
    value, repairs = read_json(arguments)
    while isinstance(value, str) and value.lstrip().startswith(("{", '"')):
        value, inner = read_json(value)
        repairs = list(dict.fromkeys([*repairs, "double-encoding", *inner]))
    if value == "":
        return {}, [*repairs, "empty-arguments"]
    return value, repairs


def _mend_read(
    value: dict[str, Any], syntax: list[str], untyped: frozenset[str], contract: Contract
) -> tuple[dict[str, Any], Findings]:
    findings: Findings = [Repair(name, "syntax") for name in syntax]
    # No text at all may be a call that was cut at once. Defaults must not turn it into a call.
    if "empty-arguments" in syntax and (missing := _violations(value, contract)):
        return value, [*findings, *missing]
    if untyped:
        value, ambiguous = typed(value, untyped, contract.root)
        findings += ambiguous
    value, mending = _mend(value, contract)
    return value, findings + mending


def _mend(value: dict[str, Any], contract: Contract) -> tuple[dict[str, Any], Findings]:
    result, findings = _mend_object(value, contract)
    inner = unwrapped(value, contract, findings)
    if inner is None:
        return result, findings
    if isinstance(inner, Fault):
        others = [found for found in findings if not (isinstance(found, Fault) and found.path == inner.path)]
        return result, [*others, inner]
    result, findings = _mend_object(inner, contract)
    return result, [Repair("wrapper", "structure"), *findings]


def _mend_object(value: dict[str, Any], contract: Contract) -> tuple[dict[str, Any], Findings]:
    swallowed = swallowed_fields(value, contract.root)
    value, findings = _repair(value, contract)
    faults = swallowed + faults_in(findings)
    by_rules = apply_rules(value, contract.spec.tool, otherwise_valid=not faults)
    return value, [*repairs_in(findings), *dict.fromkeys(faults), *by_rules]


def _repair(value: dict[str, Any], contract: Contract) -> tuple[dict[str, Any], Findings]:
    """The value as far as it can be repaired, with the repairs and what is still wrong by the schemas."""
    findings: Findings = []
    for _ in range(_MAX_PASSES):
        if contract.plainly_takes(value):
            return value, findings
        found: Findings = []
        mended = Walk(contract).value(value, contract.root, (), found)
        if not isinstance(mended, dict):
            break
        value = mended
        found += fill_computed_defaults(value, contract)
        findings += found
        if not found or faults_in(found):
            break
    explained = {fault.path for fault in faults_in(findings)}
    return value, findings + [fault for fault in _violations(value, contract) if fault.path not in explained]


def _violations(value: dict[str, Any], contract: Contract) -> list[Fault]:
    return list(islice(violations(value, contract.root), MAX_FAULTS))


def _verdict(arguments: str, findings: Findings, contract: Contract) -> Verdict:
    repairs = [_with_field(repair, contract) for repair in repairs_in(findings)]
    faults = [_with_field(fault, contract) for fault in _listed_faults(findings, contract)]
    return Verdict(arguments, repairs, faults, contract.schema_problem, rules=results_in(findings))


def _listed_faults(findings: Findings, contract: Contract) -> list[Fault]:
    """A denial is never among those that are left out."""
    faults = sorted(faults_in(findings), key=lambda fault: not fault.denies)
    return with_conflicts(faults[:MAX_FAULTS], contract)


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
