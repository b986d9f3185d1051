"""The repairs of a single value. A rule sees a value that does not suit a branch, and declines rather than guess."""

import enum
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import regex

from proxy.core.model.findings import Kind
from proxy.core.read.lenient import NUMBER, Unreadable, may_be_thousands, read_json, read_number
from proxy.core.repair.symbols import case_matters
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch
from tool_registry.spelling import fold
from tool_registry.values import dump, exact, has_type, identity


class _Decline(enum.Enum):
    DECLINE = enum.auto()


DECLINE = _Decline.DECLINE

_NO_VALUE = frozenset(("", "null", "none", "nil", "undefined", "n/a", "nan"))
_MAY_BE_SEVERAL = regex.compile(
    r"""
    [\s,;|｜\p{Cc}]                    # spaces and separators
    | [\p{Po}--\p{ASCII}]              # the commas, stops and bullets of every other script
    | ^[\[({［【（] | [\]］】]$          # a list, written as text
    """,
    regex.VERBOSE | regex.V1,
)
_PLUS_SIGN = re.compile(r"\+\d")
_MINUS_SIGN = re.compile(r"-\d")
_BOOLEANS = {"true": True, "false": False}
_QUOTES = ('""', "''", "“”")
_SCALAR_TYPES = ("string", "integer", "number", "boolean")
_INTEGER_DIGITS = 20


class RepairRule(NamedTuple):
    name: str
    kind: Kind
    gives: tuple[str, ...]
    """The types that its result may have. It is not tried on a branch that takes none of them."""
    fix: Callable[[Any, Branch], Any]


def quoted_number(value: Any, branch: Branch) -> Any:
    if not isinstance(value, str) or not NUMBER.fullmatch(value) or may_be_thousands(value):
        return DECLINE
    try:
        return read_number(value)
    except Unreadable:
        return DECLINE


def quoted_boolean(value: Any, branch: Branch) -> Any:
    if not isinstance(value, str):
        return DECLINE
    return _BOOLEANS.get(value.lower(), DECLINE)


def number_to_string(value: Any, branch: Branch) -> Any:
    if type(value) is int or isinstance(value, Decimal):
        return dump(value)
    return DECLINE


def described_value(value: Any, branch: Branch) -> Any:
    """A small model may copy the form of the field's schema, and write the value into it."""
    if not isinstance(value, dict) or value.get("type") not in _SCALAR_TYPES:
        return DECLINE
    if value.keys() == {"type", "value"}:
        meant = value["value"]
    elif value.keys() == {"type", "description"} and value["description"] not in branch.stated("description"):
        # A numeral describes nothing, so it is the value. Words may be a description, so they never are.
        read = quoted_boolean if value["type"] == "boolean" else quoted_number
        meant = read(value["description"], branch)
    else:
        return DECLINE
    if meant is DECLINE or not has_type(meant, (value["type"],)):
        return DECLINE
    return meant


def whole_number(value: Any, branches: list[Branch], *, is_read_as_integer: bool) -> Any:
    """JSON Schema takes `60000.0` for an integer, and a typed parser such as Codex's does not."""
    if not isinstance(value, Decimal) or value.adjusted() >= _INTEGER_DIGITS:
        return DECLINE
    suited = [branch for branch in branches if branch.suits(value)]
    takes_fractions = not is_read_as_integer and any("number" in branch.types for branch in suited)
    if not suited or takes_fractions or value != int(value):
        return DECLINE
    return int(value)


def enum_case(value: Any, branch: Branch) -> Any:
    if not isinstance(value, str) or not branch.options:
        return DECLINE
    options = branch.options_by_fold
    fits = options.get(fold(value), ())
    # With both "mb" and "MB" on offer, only the model knows which "Mb" meant.
    if len(fits) != 1:
        return DECLINE
    # Beside "UTC+8", the hyphen of "UTC-8" is a sign, and "UTC 8" does not say which.
    if _MINUS_SIGN.findall(value) != _MINUS_SIGN.findall(fits[0]) and any(map(_PLUS_SIGN.search, options)):
        return DECLINE
    if case_matters(value, fits[0], chain.from_iterable(options.values())):
        return DECLINE
    return fits[0]


def stringified(opener: str) -> Callable[[Any, Branch], Any]:
    def fix(value: Any, branch: Branch) -> Any:
        if not isinstance(value, str) or not value.lstrip().startswith(opener):
            return DECLINE
        try:
            return read_json(value)[0]
        except Unreadable:
            return DECLINE

    return fix


def item_to_list(value: Any, branch: Branch) -> Any:
    items = branch.item(0).branches(value)
    if isinstance(value, dict):
        # An object with other keys may be a wrapper around the list, or a list written with indexes.
        is_one_item = bool(value) and any(all(fold(key) in item.fields_by_fold for key in value) for item in items)
    elif isinstance(value, str):
        is_option = any(value in (item.options or ()) for item in items)
        is_one_item = is_option or not may_be_several(value)
    else:
        is_one_item = isinstance(value, int | Decimal)
    return [value] if is_one_item else DECLINE


def may_be_several(text: str) -> bool:
    """Whether a text that stands for a list may be more items than one, or none."""
    return text.lower() in _NO_VALUE or _MAY_BE_SEVERAL.search(text) is not None


def trimmed(value: Any, branches: list[Branch]) -> tuple[str, list[str]] | None:
    """A text without the spaces and the pair of quotes around it, and the names of those repairs."""
    if not isinstance(value, str):
        return None
    text, names = _trim(value)
    if not names or not text or _trim(text)[1]:
        return None
    # Where an option has spaces or quotes of its own, they are what tells the options apart.
    for branch in branches:
        tick()
        if any(isinstance(option, str) and _trim(option)[1] for option in branch.options or ()):
            return None
    return text, names


def _trim(value: str) -> tuple[str, list[str]]:
    text = value.strip()
    is_quoted = len(text) > 1 and text[0] + text[-1] in _QUOTES
    if is_quoted:
        text = text[1:-1].strip()

    names = []
    if len(text) + 2 * is_quoted < len(value):
        names.append("padded-value")
    if is_quoted:
        names.append("second-quotes")
    return text, names


def value_alias(value: Any, aliases: dict[str, Any]) -> Any:
    """What a policy's aliases make of a value. Unlike the rules, they also see a value that suits its schema."""
    text = value if isinstance(value, str) else dump(value)
    targets = []
    if text in aliases:
        targets.append(aliases[text])
    elif value not in aliases.values():
        for alias, target in aliases.items():
            if fold(alias) == fold(text) and not case_matters(text, alias, aliases):
                targets.append(target)

    if len(set(map(identity, targets))) != 1:
        return DECLINE
    target = exact(targets[0])
    if identity(target) == identity(value):
        return DECLINE
    return target


ITEM_TO_LIST = RepairRule("item-to-list", "type", ("array",), item_to_list)
RULES = (
    RepairRule("quoted-number", "type", ("integer", "number"), quoted_number),
    RepairRule("quoted-boolean", "type", ("boolean",), quoted_boolean),
    RepairRule("number-to-string", "type", ("string",), number_to_string),
    RepairRule("stringified-array", "type", ("array",), stringified("[")),
    RepairRule("stringified-object", "type", ("object",), stringified("{")),
    RepairRule("described-value", "structure", _SCALAR_TYPES, described_value),
    RepairRule("enum-case", "enum", ("string",), enum_case),
    ITEM_TO_LIST,
)
