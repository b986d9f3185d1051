"""Finds call markup that a server's parser has left in the arguments, with the fields that it should have split off.

A call may well write such markup into a file. That markup is whole, while a parser's leavings are not.
"""

import re
from typing import Any

from proxy.core.model.findings import Fault
from tool_registry.budget import tick
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.spelling import fold

_NAME = r"""[^\s"'<>]{1,128}+"""
_PARAMETER = r"(?:\w{1,20}:|｜DSML｜)?(?:parameter|param)"
_FIELD_START = re.compile(
    rf"""<{_PARAMETER}(?:=|\s++name=)["']?({_NAME})|<arg_key>\s*+({_NAME})"""
    r"""|(?:<\|"\|>|<escape>),\s*+([\w-]{1,128}+):"""
)
_VALUE_START = re.compile(rf"<{_PARAMETER}[\s=]|<arg_value>")
_VALUE_END = re.compile(rf"</(?:{_PARAMETER}|arg_value)>")
_CALL_START = re.compile(r"<(?:[\w｜:]{0,20}(?:invoke|tool_call|function_call)|function[= ]|\|tool_call)|\bcall:\w+\{")
_ELEMENT = re.compile(rf"<(/?)({_NAME})>")
_MARKUP_IN_KEY = re.compile(
    rf"</?(?:arg_key|arg_value|{_PARAMETER}|function|invoke|tool_call)\b|(?:arg_key|arg_value|parameter)>"
    r"|^parameter(?:=| name=)|\w(?:<[|｜]|</\w|\">)"
)


def swallowed_fields(arguments: dict[str, Any], root: SchemaPosition) -> list[Fault]:
    """Markup has no nesting, so only the arguments' own keys and values can be damaged in this way."""
    faults = []
    for key, item in arguments.items():
        if _is_markup(key, root):
            faults.append(Fault("syntax", "markup-in-key", (key,)))
        elif isinstance(item, str) and "<" in item:
            lost = _absent(_fields_begun_in(item, key), arguments, root.branches())
            if lost:
                faults.append(Fault("syntax", "swallowed-field", (key,), ", ".join(lost)))
    return faults


def _is_markup(key: str, root: SchemaPosition) -> bool:
    if key.isidentifier() or not _MARKUP_IN_KEY.search(key):
        return False
    return not any(branch.declares(key) for branch in root.branches())


def _absent(names: set[str], arguments: dict[str, Any], branches: list[Branch]) -> list[str]:
    if not names:
        return []
    begun = set(map(fold, names))
    lacking = {name for branch in branches for name in _lacking(arguments, branch)}
    return sorted(name for name in lacking if fold(name) in begun)


def _lacking(arguments: dict[str, Any], branch: Branch) -> list[str]:
    if not branch.lists_its_keys:
        return [name for name in branch.fields if name not in arguments]
    sent = set(map(fold, arguments))
    return [name for name in branch.fields if fold(name) not in sent]


def _fields_begun_in(text: str, key: str) -> set[str]:
    end = _end_of_value(text, key)
    if end is None:
        return _left_open(text)
    elements = {name for closing, name in _ELEMENT.findall(text, end) if not closing}
    return _names(text, end) | elements


def _end_of_value(text: str, key: str) -> int | None:
    """Where a tag closes the value that it stands in, as no tag before it was opened to match."""
    own = text.find(f"</{key}>")
    if own >= 0 and text.find(f"<{key}", 0, own) < 0:
        return own
    closer = _VALUE_END.search(text)
    if closer and not _VALUE_START.search(text, 0, closer.start()):
        return closer.start()
    return None


def _left_open(text: str) -> set[str]:
    """With no closing tag, the value runs on through the next fields, and the parser takes the last one's tag."""
    first = _FIELD_START.search(text)
    if not first or _CALL_START.search(text, 0, first.start()):
        return set()
    is_in_a_sentence = text[: first.start()].endswith((" ", "`", '"', "'")) and not _starts_line(text, first.start())
    is_whole = len(_VALUE_END.findall(text)) >= len(_FIELD_START.findall(text))
    if is_in_a_sentence or is_whole or _is_in_xml(text, first.start()):
        return set()
    return _names(text, first.start())


def _starts_line(text: str, at: int) -> bool:
    return not text[:at].rpartition("\n")[2].strip()


def _is_in_xml(text: str, at: int) -> bool:
    """Whether the tag at `at` closes itself, as those of many XML files do."""
    return text[at:].partition(">")[0].endswith("/")


def _names(text: str, start: int) -> set[str]:
    tick()
    return {"".join(groups) for groups in _FIELD_START.findall(text, start)}
