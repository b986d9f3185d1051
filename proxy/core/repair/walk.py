"""Walks a call's arguments beside its schemas, and repairs what has one reading."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from proxy.core.model.contract import Contract
from proxy.core.model.excerpts import shown
from proxy.core.model.findings import Fault, Findings, Repair, faults_in
from proxy.core.repair.agents import is_read_as_integer
from proxy.core.repair.keys import settle_keys
from proxy.core.repair.omissions import default_for, is_placeholder, omission
from proxy.core.repair.values import DECLINE, ITEM_TO_LIST, RULES, value_alias, whole_number
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, Path, exact, identity, type_of

# In a recursive schema, a default may hold a field that has a default, without end.
_MAX_DEFAULT_DEPTH = 20
_LEFT_OUT = object()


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
        if not isinstance(value, dict | list):
            return self._scalar(value, position, path, findings)
        branches = position.branches(value)
        # Only the type counts here: a container may become one of the options once its insides are repaired.
        suited = [branch for branch in branches if type_of(value) in branch.types]
        if suited:
            return self._container(value, suited, path, findings)
        return self._convert(value, branches, path, findings)

    def _scalar(self, value: Any, position: SchemaPosition, path: Path, findings: Findings) -> Any:
        if self._policy.fields:
            value = self._unalias(value, path, findings)
        branches = position.branches(value)
        for branch in branches:
            if branch.suits(value):
                return self._for_agent(value, branches, path, findings)
        return self._convert(value, branches, path, findings)

    def _for_agent(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        if not self._contract.spec.for_agent:
            return value
        whole = whole_number(value, branches, is_read_as_integer=is_read_as_integer(self._contract, path))
        if whole is DECLINE or self._policy.is_critical(path):
            return value
        findings.append(Repair("whole-number", "type", path))
        return whole

    def _unalias(self, value: Any, path: Path, findings: Findings) -> Any:
        field = self._policy.field(path)
        if not field or self._policy.is_critical(path):
            return value
        target = value_alias(value, field.value_aliases)
        if target is DECLINE:
            return value
        findings.append(Repair("value-alias", "enum", path))
        return target

    def _convert(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        if self._policy.is_critical(path):
            return value
        readings = [reading for branch in branches for reading in self._conversions(value, branch, branches, path)]
        return _agreed(readings, value, findings)

    def _conversions(self, value: Any, branch: Branch, branches: list[Branch], path: Path) -> Iterator[Reading]:
        """What each rule makes of the value, to suit `branch`."""
        for rule in RULES:
            if branch.types.isdisjoint(rule.gives):
                continue
            candidate = rule.fix(value, branch)
            if candidate is DECLINE or not branch.suits(candidate):
                continue
            # For a list of lists, [1, 2] could be [[1, 2]] or [[1], [2]].
            if rule is ITEM_TO_LIST and _is_item(path):
                continue
            reading = self._converted(candidate, Repair(rule.name, rule.kind, path), branches)
            if rule is not ITEM_TO_LIST or _satisfies(reading, branch):
                yield reading

    def _converted(self, candidate: Any, repair: Repair, branches: list[Branch]) -> Reading:
        findings: Findings = [repair]
        if isinstance(candidate, dict | list):
            suited = [branch for branch in branches if branch.suits(candidate)]
            candidate = self._container(candidate, suited, repair.path, findings)
        return Reading(self._for_agent(candidate, branches, repair.path, findings), findings)

    def _container(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        branches = _named_by_tag(value, branches)
        if len(branches) == 1:
            return self._inside(value, branches[0], path, findings)
        fitting = [branch for branch in branches if branch.accepts(value)]
        if fitting:
            return self._valid_in_union(value, fitting, path, findings)
        return self._invalid_in_union(value, branches, path, findings)

    def _valid_in_union(self, value: Any, fitting: list[Branch], path: Path, findings: Findings) -> Any:
        """A valid value may still have a misspelt key, or lack a registered default."""
        readings = []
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

    def _invalid_in_union(self, value: Any, branches: list[Branch], path: Path, findings: Findings) -> Any:
        readings = []
        for branch in branches:
            reading = self._read_as(value, branch, path)
            if _satisfies(reading, branch):
                readings.append(reading)
        # A branch that fits only once something is added or dropped was chosen by us, not by the model.
        if _involve(readings, ("missing", "extra")):
            return value
        return _agreed(readings, value, findings)

    def _read_as(self, value: Any, branch: Branch, path: Path) -> Reading:
        findings: Findings = []
        return Reading(self._inside(value, branch, path, findings), findings)

    def _inside(self, value: Any, branch: Branch, path: Path, findings: Findings) -> Any:
        if isinstance(value, dict):
            return self._object(value, branch, path, findings)
        return [self.value(item, branch.item(index), (*path, index), findings) for index, item in enumerate(value)]

    def _object(self, value: dict[str, Any], branch: Branch, path: Path, findings: Findings) -> dict[str, Any]:
        value, has_strangers = settle_keys(value, branch, self._contract, path, findings)
        result = {}
        for key, item in value.items():
            item = self._field(key, item, branch, (*path, key), findings)
            if item is not _LEFT_OUT:
                result[key] = item
        for key in branch.defaults:
            # Beside an undeclared key, the value may be there under the wrong name.
            may_be_misnamed = has_strangers and key in branch.required
            if key not in result and not may_be_misnamed:
                self._fill(result, key, branch, (*path, key), findings)
        return result

    def _field(self, key: str, item: Any, branch: Branch, path: Path, findings: Findings) -> Any:
        repair = omission(key, item, branch, self._contract, path)
        if repair:
            findings.append(repair)
            return _LEFT_OUT
        if key in branch.defaults and is_placeholder(key, item, branch, self._contract, path):
            return self._placeholder(item, branch.child(key), path, findings)
        return self.value(item, branch.child(key), path, findings)

    def _placeholder(self, item: Any, position: SchemaPosition, path: Path, findings: Findings) -> Any:
        """A default of "any" for an integer is left out, but one of "5" is 5."""
        trial: Findings = []
        repaired = self.value(item, position, path, trial)
        if faults_in(trial) or not position.accepts(repaired):
            findings.append(Repair("default-omitted", "type", path))
            return _LEFT_OUT
        findings += trial
        return repaired

    def _fill(self, result: dict[str, Any], key: str, branch: Branch, path: Path, findings: Findings) -> None:
        default = default_for(key, branch, self._contract, path)
        if default is DECLINE:
            return
        findings.append(Repair("default", "missing", path))
        if len(path) < _MAX_DEFAULT_DEPTH:
            default = self.value(exact(default), branch.child(key), path, findings)
        result[key] = default


def _is_item(path: Path) -> bool:
    return bool(path) and isinstance(path[-1], int)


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


def _named_by_tag(value: Any, branches: list[Branch]) -> list[Branch]:
    """The branches of a union that are left once the object has named its own, as `{"kind": "card"}` does."""
    if len(branches) == 1 or not isinstance(value, dict):
        return branches
    return [branch for branch in branches if not _names_another(value, branch)] or branches


def _names_another(value: dict[str, Any], branch: Branch) -> bool:
    for key, item in value.items():
        may_be_tag = key in branch.fields and isinstance(item, str)
        if may_be_tag and all(_is_other_tag(tag, item) for tag in branch.child(key).branches(item)):
            return True
    return False


def _is_other_tag(tag: Branch, text: str) -> bool:
    is_tag = len(tag.options or ()) == 1 and bool(tag.options_by_fold)
    return is_tag and fold(text) not in tag.options_by_fold
