"""A custom tool takes plain text. Models that know only functions put that text into JSON."""

import re
from typing import Any, NamedTuple

from proxy.core.model.findings import Repair
from proxy.core.model.grammars import Grammar, rules_out_json
from proxy.core.read.lenient import Unreadable, read_json

_AS_CUSTOM_CALL = Repair("custom-call", "structure")
_UNWRAPPED = Repair("custom-input", "structure")
# Codex's `apply_patch` takes nothing but this envelope, with or without a grammar that says so.
_PATCH_TOOL = "apply_patch"
_PATCH_START = re.compile(r"\s*+\*\*\* Begin Patch")
_PATCH_END = "*** End Patch"
_OBJECT_START = re.compile(r"\s*+\{")


class MeantInput(NamedTuple):
    text: str
    repairs: list[Repair]


def input_in_arguments(arguments: str) -> MeantInput | None:
    """Of a function call to a custom tool. None if there is not exactly one string that could be the input."""
    if _PATCH_START.match(arguments) and arguments.rstrip().endswith(_PATCH_END):
        return MeantInput(arguments, [_AS_CUSTOM_CALL])
    return _lone_string(arguments, _AS_CUSTOM_CALL)


def may_be_wrapped(text: str) -> bool:
    return _OBJECT_START.match(text) is not None


def unwrapped_input(text: str, tool_name: str, grammar: Grammar) -> MeantInput | None:
    """Of a custom call. None unless it is sure that the tool can't take the JSON as it is."""
    meant = _lone_string(text, _UNWRAPPED)
    if meant is None:
        return None
    is_patch = tool_name == _PATCH_TOOL and _PATCH_START.match(meant.text)
    return meant if is_patch or rules_out_json(grammar) else None


def _lone_string(text: str, repair: Repair) -> MeantInput | None:
    try:
        value, syntax_repairs = read_json(text)
    except Unreadable:
        return None
    values: list[Any] = list(value.values()) if isinstance(value, dict) else []
    if len(values) != 1 or not isinstance(values[0], str):
        return None
    return MeantInput(values[0], [*(Repair(name, "syntax") for name in syntax_repairs), repair])
