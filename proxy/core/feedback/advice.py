"""What helps a model to correct a call, beyond the bare faults. It reads the schema, so it runs under a budget."""

from dataclasses import dataclass, field

from proxy.core.check.statements import statement_of
from proxy.core.check.violations import description_at, expected_at
from proxy.core.model.contract import ToolSpec, compiled
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault, Verdict
from tool_registry.values import Path, dump

_MAX_ADVISED = 30
_MAX_DESCRIPTION = 300
_MAX_SETTLED_VALUE = 400
_OF_A_FIELD = ("missing", "type", "enum", "format", "range", "structure")


@dataclass(frozen=True)
class Advice:
    """`settled` and `open` are the call as a form to fill in: top-level fields with their values, or their kinds."""

    faults: list[Fault]
    settled: dict[str, str] = field(default_factory=dict)
    open: dict[str, str] = field(default_factory=dict)


def advise_all(jobs: list[tuple[Verdict, ToolSpec | None]]) -> list[Advice]:
    return [advise(verdict, spec) if spec else Advice(verdict.faults) for verdict, spec in jobs]


def advise(verdict: Verdict, spec: ToolSpec) -> Advice:
    root = compiled(spec).root
    statement = statement_of(verdict, spec)

    # One schema may refuse a key that the other declares. What is wrong with its value then no longer matters.
    must_go = {fault.path for fault in verdict.faults if fault.code == "extra"}
    faults = [fault for fault in verdict.faults if fault.kind not in _OF_A_FIELD or not _is_within(fault.path, must_go)]

    unfilled = {}
    for position, fault in enumerate(faults[:_MAX_ADVISED]):
        if fault.path and fault.kind in _OF_A_FIELD:
            faults[position] = fault._replace(hint=excerpt(description_at(root, fault.path), _MAX_DESCRIPTION))
            top = fault.path[:1]
            kind = f"<{expected_at(root, top)}> {excerpt(description_at(root, top), _MAX_DESCRIPTION)}"
            unfilled[str(top[0])] = kind.removeprefix("<> ").strip()

    # Under an open schema an undeclared key is no fault, but beside a missing field it may hold that value.
    lacking = {fault.path[:-1] for fault in faults if fault.code == "required"}
    named = {fault.path for fault in faults}
    strays = sorted((path for path in statement.undeclared - named if path[:-1] in lacking), key=str)
    faults += [Fault("extra", "stray", path) for path in strays[:_MAX_ADVISED]]

    settled: dict[str, str] = {}
    unsettled = {path[0] for path in statement.free if path}
    for key, value in statement.values.items():
        if key in unsettled:
            continue
        text = dump(value)
        # A value that can't be shown exactly is left out.
        if len(settled) < _MAX_ADVISED and text == excerpt(text, _MAX_SETTLED_VALUE):
            settled[key] = text
    return Advice(faults, settled, unfilled)


def _is_within(path: Path, holders: set[Path]) -> bool:
    return bool(holders) and any(path[:length] in holders for length in range(1, len(path) + 1))
