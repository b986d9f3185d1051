"""Walks a call's arguments beside its schemas, and repairs what has one reading."""

from typing import Any

from proxy.repair.contract import Contract
from proxy.repair.excerpts import shown
from proxy.repair.findings import STRICT_NULL, Fault, Repair
from proxy.repair.keys import settle_keys
from proxy.repair.rules import DECLINE, ITEM_TO_LIST, RULES
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, Path, dump, exact, identity

Findings = list[Repair | Fault]
Reading = tuple[Any, Findings]


class Walk:
    """Each step returns the value as repaired, and adds to `notes`. What it leaves wrong, validation reports."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._policy = contract.policy

    def value(self, value: Any, place: SchemaPosition, path: Path, notes: Findings) -> Any:
        tick()
        if value is UNDEFINED:
            notes.append(Fault("syntax", "undefined", path))
            return None
        is_container = isinstance(value, dict | list)
        if self._policy.fields and not is_container:
            value = self._unalias(value, path, notes)
        branches = place.branches(value)
        # A container may become one of the options once its insides are repaired.
        suited = [s for s in branches if (_type_name(value) in s.types if is_container else s.suits(value))]
        if not suited:
            return value if self._policy.is_critical(path) else self._convert(value, branches, path, notes)
        return self._container(value, suited, path, notes) if is_container else value

    def _unalias(self, value: Any, path: Path, notes: Findings) -> Any:
        field = self._policy.field(path)
        if not field or not field.value_aliases or self._policy.is_critical(path):
            return value
        aliases, text = field.value_aliases, value if isinstance(value, str) else dump(value)
        if value in aliases.values() and text not in aliases:
            return value
        fits = (
            [aliases[text]] if text in aliases else [to for alias, to in aliases.items() if fold(alias) == fold(text)]
        )
        if len(set(map(identity, fits))) != 1 or identity(target := exact(fits[0])) == identity(value):
            return value
        notes.append(Repair("value-alias", "enum", path))
        return target

    def _convert(self, value: Any, branches: list[Branch], path: Path, notes: Findings) -> Any:
        readings: list[Reading] = []
        for branch in branches:
            for rule in RULES:
                # For a list of lists, [1, 2] could be [[1, 2]] or [[1], [2]].
                if rule is ITEM_TO_LIST and path and isinstance(path[-1], int):
                    continue
                candidate = rule.fix(value, branch)
                if candidate is DECLINE or not branch.suits(candidate):
                    continue
                trial: Findings = [Repair(rule.name, rule.kind, path)]
                if isinstance(candidate, dict | list):
                    candidate = self._container(candidate, [s for s in branches if s.suits(candidate)], path, trial)
                if rule is not ITEM_TO_LIST or (branch.accepts(candidate) and not _has_fault(trial)):
                    readings.append((candidate, trial))
        return _only(readings, value, notes)

    def _container(self, value: Any, branches: list[Branch], path: Path, notes: Findings) -> Any:
        if len(branches) > 1 and isinstance(value, dict):
            branches = [branch for branch in branches if _tags_agree(value, branch)] or branches
        if len(branches) == 1:
            return self._inside(value, branches[0], path, notes)
        fitting = [branch for branch in branches if branch.accepts(value)]
        readings: list[Reading] = []
        for branch in fitting or branches:
            trial: Findings = []
            result = self._inside(value, branch, path, trial)
            if fitting and not trial:
                return value
            if len(fitting) == 1 or (not _has_fault(trial) and branch.accepts(result)):
                readings.append((result, trial))
        # A branch that fits only once something is added or dropped was chosen by us, not by the model.
        if not fitting and any(note.kind in ("missing", "extra") for _, trial in readings for note in trial):
            return value
        if fitting and len({identity(result) for result, _ in readings}) != 1:
            if any(note.kind in ("name", "syntax") for _, trial in readings for note in trial) or not readings:
                notes.append(Fault("structure", "ambiguous-branch", path, sent=shown(value)))
            return value
        return _only(readings, value, notes)

    def _inside(self, value: Any, branch: Branch, path: Path, notes: Findings) -> Any:
        if isinstance(value, list):
            return [self.value(item, branch.item(index), (*path, index), notes) for index, item in enumerate(value)]
        value, has_strangers = settle_keys(value, branch, self._contract, path, notes)
        result = {}
        for key, item in value.items():
            child = branch.child(key)
            if (item is None or item is UNDEFINED) and (name := self._omission(key, item, branch, (*path, key))):
                notes.append(Repair(name, "type", (*path, key)))
            else:
                result[key] = self.value(item, child, (*path, key), notes)
        for key, defaults in branch.defaults.items():
            # Beside an undeclared key, the value may be there under the wrong name.
            if key not in result and not (has_strangers and key in branch.required):
                self._fill(result, key, defaults, branch, (*path, key), notes)
        return result

    def _omission(self, key: str, item: Any, branch: Branch, path: Path) -> str | None:
        if item is None and (key not in branch.fields or branch.child(key).accepts(None)):
            return None
        if item is None and self._contract.spec.strict and key not in self._offered_as_required(branch):
            return STRICT_NULL
        if key in branch.required or self._policy.is_critical(path):
            return None
        return "null-omitted" if item is None else "undefined-omitted"

    def _offered_as_required(self, branch: Branch) -> list[str]:
        offered = [node for node in branch.nodes if node.schema is not self._contract.registered]
        return [name for node in offered for name in node.body.get("required", ())]

    def _fill(self, result: Any, key: str, defaults: list[Any], branch: Branch, path: Path, notes: Findings) -> None:
        field = self._policy.field(path)
        if self._policy.holds_critical(path) or (field and field.default_expr):
            return
        required = key in branch.required
        # An optional field's `default: null` is how Pydantic says "may be left out". Sent, a null may clear a value.
        values = [v for schema, v in defaults if schema is self._contract.registered and (required or v is not None)]
        if required and not values:
            values = [value for _, value in defaults]
        if len(set(map(identity, values))) == 1 and branch.child(key).accepts(values[0]):
            notes.append(Repair("default", "missing", path))
            result[key] = self.value(exact(values[0]), branch.child(key), path, notes) if len(path) < 20 else values[0]


def _type_name(container: Any) -> str:
    return "object" if isinstance(container, dict) else "array"


def _has_fault(notes: Findings) -> bool:
    return any(isinstance(note, Fault) for note in notes)


def _only(readings: list[Reading], unchanged: Any, notes: Findings) -> Any:
    if len({identity(result) for result, _ in readings}) != 1:
        return unchanged
    notes += readings[0][1]
    return readings[0][0]


def _tags_agree(value: dict[str, Any], branch: Branch) -> bool:
    """False if the object names another branch of the union, as `{"kind": "card"}` does."""
    for key, item in value.items():
        if key in branch.fields and isinstance(item, str):
            tags = branch.child(key).branches(item)
            if all(
                tag.options_by_fold and len(tag.options or ()) == 1 and fold(item) not in tag.options_by_fold
                for tag in tags
            ):
                return False
    return True
