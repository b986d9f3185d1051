"""A last push after the model has given up in words. Small models often ask for a value that they were given.

Pushed, they also invent values. So the call counts only if it is the same call, and each new value stands in the
conversation. These functions read values and history, so they run under a budget.
"""

from collections import Counter
from typing import Any

from proxy.repair.contract import compiled
from proxy.repair.findings import Fault
from proxy.repair.grounding import Sources, leaves
from proxy.repair.statements import statement_of
from proxy.repair.violations import positions_at
from proxy.session.calls import CheckedCall
from proxy.session.pairing import Pair
from tool_registry.schema.positions import Branch
from tool_registry.values import UNDEFINED, identity

# A value that is out of range or against a rule is most likely the one that the user gave.
_NEEDS_A_VALUE = ("missing", "type", "enum", "format", "structure")
_OF_A_KEY = ("name", "extra")
_MAX_DEPTH = 3


def is_worth_pushing(rejected: list[CheckedCall], texts: list[str]) -> bool:
    """False where no answer to a push could pass `is_grounded`."""
    sources = Sources(texts, loosely=True)
    for item in rejected:
        faults = [fault for fault in item.verdict.faults if fault.kind not in _OF_A_KEY]
        if not faults or not all(_may_be_found(fault, item, sources) for fault in faults):
            return False
    return True


def is_grounded(calls: list[CheckedCall], pairs: list[Pair], texts: list[str]) -> bool:
    sources = Sources(texts, loosely=True)
    return all(pair.is_repeat or _is_grounded(item, pair, sources) for item, pair in zip(calls, pairs, strict=True))


def _may_be_found(fault: Fault, item: CheckedCall, sources: Sources) -> bool:
    if (
        item.spec is None
        or not fault.path
        or fault.kind not in _NEEDS_A_VALUE
        or item.policy.holds_critical(fault.path)
    ):
        return False
    positions = positions_at(compiled(item.spec).root, fault.path)
    branches = [branch for position in positions for branch in position.branches()]
    return not branches or any(_may_stand(branch, sources, 0) for branch in branches)


def _may_stand(branch: Branch, sources: Sources, depth: int) -> bool:
    if branch.options is not None:
        return any(sources.hold(option) for option in branch.options.values())
    if branch.types & {"string", "object"}:
        return True
    if "array" in branch.types:
        return depth >= _MAX_DEPTH or any(_may_stand(item, sources, depth + 1) for item in branch.item(0).branches())
    return bool(branch.types & {"integer", "number"} and sources.numbers)


def _is_grounded(item: CheckedCall, pair: Pair, sources: Sources) -> bool:
    found = pair.difference
    if found.changed:
        return False
    new = [change.now for change in found.corrected + found.added if change.now is not UNDEFINED]
    # Without a new value, the model has only dropped the part of the request that it could not put.
    if not new or not all(map(sources.hold, new)):
        return False
    values = [statement_of(item.verdict, item.spec).values, *(change.was for change in found.left_out)]
    uses = Counter(identity(leaf) for leaf in leaves(values))
    return all(_is_free_to_use(leaf, uses[identity(leaf)], sources) for leaf in leaves(new))


def _is_free_to_use(leaf: Any, uses: int, sources: Sources) -> bool:
    """What the conversation gives once can't be the value of two fields."""
    return uses <= sources.count(leaf)
