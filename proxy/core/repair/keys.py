"""What becomes of an object's undeclared keys: renamed, dropped, refused or kept."""

import keyword
import re
from collections import Counter
from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Fault, Findings, Repair
from proxy.core.repair.agents import shipped_alias
from proxy.core.repair.symbols import case_matters
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import Path

_START_OF_PATH = re.compile(r"[^.\[]++(?=[.\[])")


def settle_keys(
    value: dict[str, Any], branch: Branch, contract: Contract, path: Path, findings: Findings
) -> tuple[dict[str, Any], bool]:
    """The object with its keys put right, and whether it still has keys that it should not."""
    strangers = [key for key in value if not branch.declares(key)]
    if not strangers or not (branch.fields or branch.lists_its_keys):
        return value, False
    keys = _UndeclaredKeys(value, strangers, branch, contract, path)
    findings += filter(None, map(keys.settle, strangers))
    settled = {keys.renamed.get(key, key): item for key, item in value.items() if key not in keys.dropped}
    return settled, len(keys.renamed) + len(keys.dropped) < len(strangers)


class _UndeclaredKeys:
    def __init__(self, value: dict[str, Any], keys: list[str], branch: Branch, contract: Contract, path: Path) -> None:
        self.renamed: dict[str, str] = {}
        self.dropped: set[str] = set()
        self._value = value
        self._branch = branch
        self._contract = contract
        self._path = path
        self._meanings = {key: _meanings(key, branch, contract, path) or self._shipped_meaning(key) for key in keys}
        self._claims = Counter(field for fields in self._meanings.values() for field in fields)
        self._absent = [name for name in branch.fields if name not in value and name not in self._claims]

    def settle(self, key: str) -> Repair | Fault | None:
        """None leaves the key as it is, for the schema to decide."""
        if not self._meanings[key]:
            return self._as_path(key) or self._drop(key)
        if self._is_one_more_key(key):
            return None
        if self._is_entry_of_map(key):
            return self._keep_entry(key)
        return self._rename(key)

    def _shipped_meaning(self, key: str) -> dict[str, str]:
        field = shipped_alias(key, self._contract, self._path)
        if field is None or field not in self._branch.fields or field in self._value:
            return {}
        return {field: "key-alias"}

    def _as_path(self, key: str) -> Fault | None:
        """An app would pass over `only.read`, and run the call without the filter that was meant for `only`."""
        start = _START_OF_PATH.match(key)
        if start is None or not self._branch.lists_its_keys:
            return None
        for field in self._branch.fields_by_fold.get(fold(start[0]), ()):
            if any(inner.types & {"object", "array"} for inner in self._branch.child(field).branches()):
                return Fault("name", "flattened-key", (*self._path, key), field)
        return None

    def _drop(self, key: str) -> Repair | Fault | None:
        unknown_keys = self._contract.unknown_keys
        if not self._branch.lists_its_keys or unknown_keys in (None, "keep"):
            return None
        may_drop = unknown_keys == "drop" and not self._contract.policy.is_critical(self._path)
        if not may_drop or any(_may_belong_to(self._value[key], name, self._branch) for name in self._absent):
            return Fault("extra", "extra", (*self._path, key), ", ".join(self._branch.fields))
        self.dropped.add(key)
        return Repair("unknown-key-dropped", "extra", (*self._path, key))

    def _is_one_more_key(self, key: str) -> bool:
        """Whether the key stands beside the declared key that it resembles."""
        fields = self._meanings[key]
        if self._is_alias(key) or self._contract.unknown_keys not in (None, "keep"):
            return False
        return all(name in self._value for name in fields)

    def _is_entry_of_map(self, key: str) -> bool:
        """Where the schema says what other keys hold, `http_proxy` is a key in its own right beside `HTTP_PROXY`."""
        is_typed = any(node.body for node in self._branch.child(key).nodes)
        return is_typed and not self._branch.lists_its_keys and not self._is_alias(key)

    def _keep_entry(self, key: str) -> Fault | None:
        item = self._value[key]
        fields = self._meanings[key]
        # A value that only the declared field takes speaks for that field, and the key for the map.
        if self._branch.child(key).accepts(item) or not any(self._branch.child(name).accepts(item) for name in fields):
            return None
        return self._misspelt(key)

    def _misspelt(self, key: str) -> Fault:
        return Fault("name", "misspelt-key", (*self._path, key), " / ".join(self._meanings[key]))

    def _is_alias(self, key: str) -> bool:
        return next(iter(self._meanings[key].values())) == "key-alias"

    def _rename(self, key: str) -> Repair | Fault:
        fields = self._meanings[key]
        field, repair = next(iter(fields.items()))
        if len(fields) > 1 or self._contract.policy.is_critical((*self._path, field)):
            return self._misspelt(key)
        if repair == "key-case" and case_matters(key, field):
            return self._misspelt(key)
        if field in self._value or self._claims[field] > 1:
            return Fault("name", "two-keys", (*self._path, key), field)
        self.renamed[key] = field
        return Repair(repair, "name", (*self._path, field))


def _may_belong_to(item: Any, name: str, branch: Branch) -> bool:
    """Whether a value under an undeclared key may be that of the field `name`, which the call lacks."""
    tick()
    if name in branch.required:
        return True
    if isinstance(item, str):
        return any(fold(item) in field.options_by_fold for field in branch.child(name).branches())
    return isinstance(item, dict) and name in item


def _meanings(key: str, branch: Branch, contract: Contract, path: Path) -> dict[str, str]:
    """The declared fields that the key may stand for, each with the repair that would rename it."""
    tick()
    folded = fold(key)
    found = dict.fromkeys(branch.fields_by_fold.get(folded, ()), "key-case")
    # Python code can't name a field `from`, so its schema says `_from` or `from_`. `id` is not `_id`, though.
    if keyword.iskeyword(key):
        found |= {name: "reserved-word-key" for name in (f"_{key}", f"{key}_") if name in branch.required}
    for name in _aliased_by(folded, branch, contract, path):
        found.setdefault(name, "key-alias")
    return found


def _aliased_by(folded: str, branch: Branch, contract: Contract, path: Path) -> list[str]:
    if not contract.policy.fields:
        return []
    policies = {name: contract.policy.field((*path, name)) for name in branch.fields}
    return [name for name, policy in policies.items() if policy and folded in map(fold, policy.key_aliases)]
