"""Walks a call's arguments beside its schemas, and repairs what has one reading."""

from itertools import product
from typing import Any, NamedTuple

from proxy.core.model.contract import Contract
from proxy.core.model.excerpts import shown
from proxy.core.model.findings import Fault, Findings, Repair, faults_in
from proxy.core.repair.agents import is_read_as_integer
from proxy.core.repair.keys import settle_keys
from proxy.core.repair.omissions import default_for, is_placeholder, is_quoted_null, omission
from proxy.core.repair.values import DECLINE, ITEM_TO_LIST, RULES, trimmed, value_alias, whole_number
from proxy.core.repair.wrapped_values import unwrapped_value
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, Path, exact, identity, type_of

# In a recursive schema, a default may hold a field that has a default, without end.
_MAX_DEFAULT_DEPTH = 20


class Reading(NamedTuple):
    """One way to understand a value, and what it takes."""

    value: Any
    findings: Findings


class Walk:
    """Each step returns the value as repaired, and adds to `findings`. What it leaves wrong, validation reports."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._policy = contract.policy

    def value(self, value: Any, position: SchemaPosition, path: Path, findings: Findings) -> Any:
        tick()
        if value is UNDEFINED:
            findings.append(Fault("syntax", "undefined", path))
            return None

        if isinstance(value, dict | list):
            branches = position.branches(value)
            inner = unwrapped_value(value, branches, self._contract, path) if isinstance(value, dict) else None
            if isinstance(inner, Fault):
                findings.append(inner)
                return value
            if inner:
                findings.append(inner.repair)
                return self.value(inner.value, position, path, findings)

            # Only the type counts here: a container may become one of the options once its insides are repaired.
            suited = [branch for branch in branches if type_of(value) in branch.types]
            if suited:
                return self._container(value, suited, path, findings)
            return self._convert(value, position, path, findings)

        field = self._policy.field(path) if self._policy.fields else None
        if field and not self._policy.is_critical(path):
            target = value_alias(value, field.value_aliases)
            if target is not DECLINE:
                findings.append(Repair("value-alias", "enum", path))
                value = target

        branches = position.branches(value)
        for branch in branches:
            if branch.suits(value):
                return self._for_agent(value, branches, path, findings)
        if is_quoted_null(value, position, self._contract, path) and position.accepts(None):
            findings.append(Repair("quoted-null", "type", path))
            return None
        return self._convert(value, position, path, findings)

    def _for_agent(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        if not self._contract.spec.for_agent:
            return value
        whole = whole_number(value, branches, is_read_as_integer=is_read_as_integer(self._contract, path))
        if whole is DECLINE or self._policy.is_critical(path):
            return value
        findings.append(Repair("whole-number", "type", path))
        return whole

    def _convert(self, value: Any, position: SchemaPosition, path: Path, findings: Findings) -> Any:
        """Tries each rule for each branch. The value changes only if all that apply make the same of it."""
        if self._policy.is_critical(path):
            return value
        is_item = bool(path) and isinstance(path[-1], int)
        branches = position.branches(value)

        readings = []
        for branch, rule in product(branches, RULES):
            if branch.types.isdisjoint(rule.gives):
                continue
            candidate = rule.fix(value, branch)
            if candidate is DECLINE or not branch.suits(candidate):
                continue
            # For a list of lists, [1, 2] could be [[1, 2]] or [[1], [2]].
            if rule is ITEM_TO_LIST and is_item:
                continue

            found: Findings = [Repair(rule.name, rule.kind, path)]
            if isinstance(candidate, dict | list):
                suited = [other for other in branches if other.suits(candidate)]
                candidate = self._container(candidate, suited, path, found)
            reading = Reading(self._for_agent(candidate, branches, path, found), found)
            if rule is not ITEM_TO_LIST or _satisfies(reading, branch):
                readings.append(reading)

        # No branch takes free text, or it would have suited. So what is trimmed is an option, a number or a boolean.
        if bare := trimmed(value, branches):
            text, names = bare
            found = [Repair(name, "type", path) for name in names]
            candidate = self.value(text, position, path, found)
            is_scalar = candidate is not None and not isinstance(candidate, dict | list)
            if is_scalar and any(branch.suits(candidate) for branch in branches):
                readings.append(Reading(candidate, found))
        return _agreed(readings, value, findings)

    def _container(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        # An object may name its own branch of a union, as `{"kind": "card"}` does.
        if len(branches) > 1 and isinstance(value, dict):
            branches = [branch for branch in branches if not _names_another(value, branch)] or branches
        if len(branches) == 1:
            return self._inside(value, branches[0], path, findings)

        fitting = [branch for branch in branches if branch.accepts(value)]
        readings = []
        if not fitting:
            for branch in branches:
                reading = self._read_as(value, branch, path)
                if _satisfies(reading, branch):
                    readings.append(reading)
            # A branch that fits only once something is added or dropped was chosen by us, not by the model.
            if _involve(readings, ("missing", "extra")):
                return value
            return _agreed(readings, value, findings)

        # A valid value may still have a misspelt key, or lack a registered default.
        for branch in fitting:
            reading = self._read_as(value, branch, path)
            if not reading.findings:
                return value
            if len(fitting) == 1 or _satisfies(reading, branch):
                readings.append(reading)
        is_misspelt = not readings or _involve(readings, ("name", "syntax"))
        if is_misspelt and not _agree(readings):
            findings.append(Fault("structure", "ambiguous-branch", path, sent=shown(value)))
        return _agreed(readings, value, findings)

    def _read_as(self, value: Any, branch: Branch, path: Path) -> Reading:
        findings: Findings = []
        return Reading(self._inside(value, branch, path, findings), findings)

    def _inside(self, value: Any, branch: Branch, path: Path, findings: Findings) -> Any:
        if isinstance(value, dict):
            return self._object(value, branch, path, findings)
        return [self.value(item, branch.item(index), (*path, index), findings) for index, item in enumerate(value)]

    def _object(self, value: dict[str, Any], branch: Branch, path: Path, findings: Findings) -> dict[str, Any]:
        contract = self._contract
        value, has_undeclared = settle_keys(value, branch, contract, path, findings)

        result = {}
        for key, item in value.items():
            at = (*path, key)
            if repair := omission(key, item, branch, contract, at):
                findings.append(repair)
            elif key in branch.defaults and is_placeholder(key, item, branch, contract, at):
                # A default of "any" for an integer is left out, but one of "5" is 5.
                position = branch.child(key)
                found: Findings = []
                repaired = self.value(item, position, at, found)
                if faults_in(found) or not position.accepts(repaired):
                    findings.append(Repair("default-omitted", "type", at))
                else:
                    findings += found
                    result[key] = repaired
            else:
                result[key] = self.value(item, branch.child(key), at, findings)

        for key in branch.defaults:
            # Beside an undeclared key, the value may be there under the wrong name.
            may_be_misnamed = has_undeclared and key in branch.required
            if key in result or may_be_misnamed:
                continue
            at = (*path, key)
            default = default_for(key, branch, contract, at)
            if default is DECLINE:
                continue
            findings.append(Repair("default", "missing", at))
            if len(at) < _MAX_DEFAULT_DEPTH:
                default = self.value(exact(default), branch.child(key), at, findings)
            result[key] = default
        return result


def _satisfies(reading: Reading, branch: Branch) -> bool:
    return not faults_in(reading.findings) and branch.accepts(reading.value)


def _involve(readings: list[Reading], kinds: tuple[str, ...]) -> bool:
    return any(finding.kind in kinds for reading in readings for finding in reading.findings)


def _agree(readings: list[Reading]) -> bool:
    return len(readings) == 1 or len({identity(reading.value) for reading in readings}) == 1


def _agreed(readings: list[Reading], unchanged: Any, findings: Findings) -> Any:
    if not _agree(readings):
        return unchanged
    findings += readings[0].findings
    return readings[0].value


def _names_another(value: dict[str, Any], branch: Branch) -> bool:
    for key, item in value.items():
        may_be_tag = key in branch.fields and isinstance(item, str)
        if may_be_tag and all(_is_other_tag(tag, item) for tag in branch.child(key).branches(item)):
            return True
    return False


def _is_other_tag(tag: Branch, text: str) -> bool:
    is_tag = len(tag.options or ()) == 1 and bool(tag.options_by_fold)
    return is_tag and fold(text) not in tag.options_by_fold
