"""The repairs of a single value. A rule sees a value that does not suit a branch, and declines rather than guess."""

import enum
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from proxy.repair.findings import Kind
from proxy.repair.lenient import NUMBER, Unreadable, read_json, read_number
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import dump, identity


class _Decline(enum.Enum):
    DECLINE = enum.auto()


DECLINE = _Decline.DECLINE

_NO_VALUE = frozenset(("", "null", "none", "nil", "undefined", "n/a", "nan"))
_MAY_BE_SEVERAL = re.compile(r"[,;|\n\r\t，、；]|^\s*[\[({]|\]\s*$|\s-\S|\s[^\s/@]*+[/@]")
_PLUS_SIGN, _MINUS_SIGN = re.compile(r"\+\d"), re.compile(r"-\d")


class RepairRule(NamedTuple):
    name: str
    kind: Kind
    fix: Callable[[Any, Branch], Any]


def quoted_number(value: Any, branch: Branch) -> Any:
    if isinstance(value, str) and NUMBER.fullmatch(value):
        try:
            return read_number(value)
        except Unreadable:
            pass
    return DECLINE


def quoted_boolean(value: Any, branch: Branch) -> Any:
    return {"true": True, "false": False}.get(value.lower(), DECLINE) if isinstance(value, str) else DECLINE


def number_to_string(value: Any, branch: Branch) -> Any:
    return dump(value) if type(value) is int or isinstance(value, Decimal) else DECLINE


def enum_case(value: Any, branch: Branch) -> Any:
    # With both "mb" and "MB" on offer, only the model knows which "Mb" meant.
    fits = branch.options_by_fold.get(fold(value), ()) if isinstance(value, str) and branch.options else ()
    if len(fits) != 1:
        return DECLINE
    # Beside "UTC+8", the hyphen of "UTC-8" is a sign, and "UTC 8" does not say which.
    has_signs = any(_PLUS_SIGN.search(option) for option in branch.options_by_fold)
    return DECLINE if has_signs and _MINUS_SIGN.findall(fits[0]) != _MINUS_SIGN.findall(value) else fits[0]


def stringified(opener: str) -> Callable[[Any, Branch], Any]:
    def fix(value: Any, branch: Branch) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(opener):
            try:
                return read_json(value)[0]
            except Unreadable:
                pass
        return DECLINE

    return fix


def item_to_list(value: Any, branch: Branch) -> Any:
    if "array" not in branch.types or isinstance(value, list):
        return DECLINE
    items = branch.item(0).branches(value)
    if isinstance(value, dict):
        # An object with other keys may be a wrapper around the list, or a list written with indexes.
        is_item = value and any(all(fold(key) in item.fields_by_fold for key in value) for item in items)
    elif isinstance(value, str):
        is_option = any(identity(value) in (item.options or ()) for item in items)
        is_item = is_option or not (value.strip().lower() in _NO_VALUE or _MAY_BE_SEVERAL.search(value))
    else:
        is_item = isinstance(value, int | Decimal)
    return [value] if is_item else DECLINE


ITEM_TO_LIST = RepairRule("item-to-list", "type", item_to_list)
RULES = (
    RepairRule("quoted-number", "type", quoted_number),
    RepairRule("quoted-boolean", "type", quoted_boolean),
    RepairRule("number-to-string", "type", number_to_string),
    RepairRule("stringified-array", "type", stringified("[")),
    RepairRule("stringified-object", "type", stringified("{")),
    RepairRule("enum-case", "enum", enum_case),
    ITEM_TO_LIST,
)
