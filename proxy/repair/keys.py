"""What becomes of an object's undeclared keys: renamed, dropped, refused or kept."""

import keyword
from typing import Any

from proxy.repair.contract import Contract
from proxy.repair.findings import Fault, Repair
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import Path


def settle_keys(
    value: dict[str, Any], branch: Branch, contract: Contract, path: Path, notes: list[Repair | Fault]
) -> tuple[dict[str, Any], bool]:
    """The object with its keys put right, and whether it still has keys that it should not."""
    strangers = [key for key in value if not branch.declares(key)]
    if not strangers or not (branch.fields or branch.lists_its_keys):
        return value, False
    meanings = {key: _meanings(key, branch, contract, path) for key in strangers}
    claims = [field for fields in meanings.values() for field in fields]
    renamed: dict[str, str | None] = {}
    absent = [name for name in branch.fields if name not in value and name not in claims]
    for key, fields in meanings.items():
        at = (*path, key)
        if not fields:
            if branch.lists_its_keys and contract.unknown_keys in ("drop", "reprompt"):
                may_drop = contract.unknown_keys == "drop" and not contract.policy.is_critical(path)
                if may_drop and not _may_be_misplaced(value[key], absent, branch):
                    renamed[key] = None
                    notes.append(Repair("unknown-key-dropped", "extra", at))
                else:
                    notes.append(Fault("extra", "extra", at, ", ".join(branch.fields)))
            continue
        field, repair = next(iter(fields.items()))
        if all(name in value for name in fields) and repair != "key-alias" and contract.unknown_keys in (None, "keep"):
            continue  # beside the declared key it is one more key, and the schema decides
        if len(fields) > 1 or contract.policy.is_critical((*path, field)):
            notes.append(Fault("name", "misspelt-key", at, " / ".join(fields)))
        elif field in value or claims.count(field) > 1:
            notes.append(Fault("name", "two-keys", at, field))
        else:
            renamed[key] = field
            notes.append(Repair(repair, "name", (*path, field)))
    settled = {name: item for key, item in value.items() if (name := renamed.get(key, key)) is not None}
    return settled, len(renamed) < len(strangers)


def _may_be_misplaced(item: Any, absent: list[str], branch: Branch) -> bool:
    """Whether a value under an undeclared key may be that of a field which the call lacks."""
    for name in absent:
        tick()
        is_option = isinstance(item, str) and any(
            fold(item) in s.options_by_fold for s in branch.child(name).branches()
        )
        if name in branch.required or is_option or (isinstance(item, dict) and name in item):
            return True
    return False


def _meanings(key: str, branch: Branch, contract: Contract, path: Path) -> dict[str, str]:
    """The declared fields that the key may stand for, each with the repair that would rename it."""
    tick()
    folded = fold(key)
    found = dict.fromkeys(branch.fields_by_fold.get(folded, ()), "key-case")
    # Python code can't name a field `from`, so its schema says `_from` or `from_`. `id` is not `_id`, though.
    if keyword.iskeyword(key):
        found |= {name: "reserved-word-key" for name in (f"_{key}", f"{key}_") if name in branch.required}
    for name in branch.fields if contract.policy.fields else ():
        field = contract.policy.field((*path, name))
        if field and folded in map(fold, field.key_aliases):
            found.setdefault(name, "key-alias")
    return found
