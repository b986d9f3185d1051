"""What becomes of an object's undeclared keys: nested, renamed, dropped, refused or kept."""

import keyword
from collections import Counter
from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Fault, Findings, Repair
from proxy.core.repair.agents import shipped_alias
from proxy.core.repair.flattened import flattened_field, nested
from proxy.core.repair.symbols import case_matters
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import Path


def settle_keys(
    value: dict[str, Any], branch: Branch, contract: Contract, path: Path, findings: Findings
) -> tuple[dict[str, Any], bool]:
    """The object with its keys put right, and whether it still has keys that it should not."""
    undeclared = [key for key in value if not branch.declares(key)]
    if not undeclared or not (branch.fields or branch.lists_its_keys):
        return value, False

    keys = _UndeclaredKeys(value, undeclared, branch, contract, path)
    flattened = [key for key in undeclared if not keys.meanings[key] and flattened_field(key, branch)]
    if flattened and (whole := nested(value, flattened, branch, contract.policy, path, findings)):
        return settle_keys(whole, branch, contract, path, findings)

    for key in undeclared:
        finding = keys.rename(key) if keys.meanings[key] else keys.drop(key)
        if finding:
            findings.append(finding)
    settled = {keys.renamed.get(key, key): item for key, item in value.items() if key not in keys.dropped}
    return settled, len(keys.renamed) + len(keys.dropped) < len(undeclared)


def may_take_key(key: str, branch: Branch, contract: Contract, path: Path) -> bool:
    """Whether the key has a meaning in such an object: as a field, however spelt or aliased, or as a key of a map."""
    return not branch.lists_its_keys or branch.declares(key) or bool(_meanings(key, {}, branch, contract, path))


def stands_for_a_field(key: str, branch: Branch) -> bool:
    return fold(key) in branch.fields_by_fold or flattened_field(key, branch) is not None


class _UndeclaredKeys:
    """`rename` and `drop` return None to leave the key as it is, for the schema to decide."""

    def __init__(self, value: dict[str, Any], keys: list[str], branch: Branch, contract: Contract, path: Path) -> None:
        self.meanings = {key: _meanings(key, value, branch, contract, path) for key in keys}
        self.renamed: dict[str, str] = {}
        self.dropped: set[str] = set()
        self._value = value
        self._branch = branch
        self._contract = contract
        self._path = path
        self._claims = Counter(field for fields in self.meanings.values() for field in fields)
        self._absent = [name for name in branch.fields if name not in value and name not in self._claims]

    def rename(self, key: str) -> Repair | Fault | None:
        """For a key that may stand for a declared field."""
        branch, item, fields = self._branch, self._value[key], self.meanings[key]
        field, repair = next(iter(fields.items()))

        is_entry_of_map = False
        if repair != "key-alias":
            # Beside the declared key that it resembles, it is just one more key.
            if self._contract.unknown_keys in (None, "keep") and all(name in self._value for name in fields):
                return None
            # Where the schema says what other keys hold, `http_proxy` is a key in its own right beside `HTTP_PROXY`.
            is_typed = any(node.body for node in branch.child(key).nodes)
            is_entry_of_map = is_typed and not branch.lists_its_keys

        if is_entry_of_map:
            # A value that only the declared field takes speaks for that field, and the key for the map.
            if branch.child(key).accepts(item) or not any(branch.child(name).accepts(item) for name in fields):
                return None
            return self._misspelt(key)

        if len(fields) > 1 or self._contract.policy.is_critical((*self._path, field)):
            return self._misspelt(key)
        if repair == "key-case" and case_matters(key, field):
            return self._misspelt(key)
        if field in self._value or self._claims[field] > 1:
            return Fault("name", "two-keys", (*self._path, key), field)
        self.renamed[key] = field
        return Repair(repair, "name", (*self._path, field))

    def drop(self, key: str) -> Repair | Fault | None:
        """For a key that stands for no declared field."""
        branch, path = self._branch, (*self._path, key)
        if not branch.lists_its_keys:
            return None

        # It could not be nested. An app would pass over it, and run the call without what it holds.
        if field := flattened_field(key, branch):
            return Fault("name", "flattened-key", path, field)

        unknown_keys = self._contract.unknown_keys
        if unknown_keys in (None, "keep"):
            return None
        may_drop = unknown_keys == "drop" and not self._contract.policy.is_critical(self._path)
        if not may_drop or any(_may_belong_to(self._value[key], name, branch) for name in self._absent):
            return Fault("extra", "extra", path, ", ".join(branch.fields))
        self.dropped.add(key)
        return Repair("unknown-key-dropped", "extra", path)

    def _misspelt(self, key: str) -> Fault:
        return Fault("name", "misspelt-key", (*self._path, key), " / ".join(self.meanings[key]))


def _may_belong_to(item: Any, name: str, branch: Branch) -> bool:
    """Whether a value under an undeclared key may be that of the field `name`, which the call lacks."""
    tick()
    if name in branch.required:
        return True
    if isinstance(item, str):
        return any(fold(item) in field.options_by_fold for field in branch.child(name).branches())
    return isinstance(item, dict) and name in item


def _meanings(key: str, value: dict[str, Any], branch: Branch, contract: Contract, path: Path) -> dict[str, str]:
    """The declared fields that a key of `value` may stand for, each with the repair that would rename it."""
    tick()
    folded = fold(key)
    found = dict.fromkeys(branch.fields_by_fold.get(folded, ()), "key-case")
    # Python code can't name a field `from`, so its schema says `_from` or `from_`. `id` is not `_id`, though.
    if keyword.iskeyword(key):
        found |= {name: "reserved-word-key" for name in (f"_{key}", f"{key}_") if name in branch.required}

    if contract.policy.fields:
        for name in branch.fields:
            policy = contract.policy.field((*path, name))
            if policy and folded in map(fold, policy.key_aliases):
                found.setdefault(name, "key-alias")

    if not found:
        field = shipped_alias(key, contract, path)
        if field is not None and field in branch.fields and field not in value:
            found[field] = "key-alias"
    return found
