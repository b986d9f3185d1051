"""Finds arguments that a model has put inside one more object, as in `{"arguments": {…}}`."""

from typing import Any

from proxy.repair.contract import Contract
from proxy.repair.lenient import Unreadable, read_json

_WRAPPERS = frozenset(("arguments", "args", "parameters", "params", "input", "kwargs", "properties"))


def unwrapped(value: dict[str, Any], contract: Contract) -> dict[str, Any] | None:
    key = _wrapper_key(value, contract.spec.name)
    if key is None or _may_be_arguments(value, contract):
        return None
    return _as_object(value[key])


def _wrapper_key(value: dict[str, Any], tool_name: str) -> str | None:
    keys = [key for key, item in value.items() if (key, item) != ("name", tool_name)]
    if len(keys) == 1 and (keys[0] in _WRAPPERS or keys[0] == tool_name):
        return keys[0]
    return None


def _may_be_arguments(value: dict[str, Any], contract: Contract) -> bool:
    branches = contract.root.branches()
    takes_any_key = not any(branch.lists_its_keys for branch in branches)
    return takes_any_key or any(branch.declares(key) for branch in branches for key in value)


def _as_object(inner: Any) -> dict[str, Any] | None:
    if isinstance(inner, str):
        try:
            inner = read_json(inner)[0]
        except Unreadable:
            return None
    return inner if isinstance(inner, dict) else None
