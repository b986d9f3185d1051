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
        is_markup = not key.isidentifier() and _MARKUP_IN_KEY.search(key)
        if is_markup and not any(branch.declares(key) for branch in root.branches()):
            faults.append(Fault("syntax", "markup-in-key", (key,)))
        elif isinstance(item, str) and "<" in item:
            lost = _absent(_fields_begun_in(item, key), arguments, root.branches())
            if lost:
                faults.append(Fault("syntax", "swallowed-field", (key,), ", ".join(lost)))
    return faults


def _absent(names: set[str], arguments: dict[str, Any], branches: list[Branch]) -> list[str]:
    """The declared fields among `names` that the arguments lack."""
    if not names:
        return []
    begun, sent = set(map(fold, names)), set(map(fold, arguments))
    absent = set()
    for branch in branches:
        for name in branch.fields:
            is_sent = fold(name) in sent if branch.lists_its_keys else name in arguments
            if fold(name) in begun and not is_sent:
                absent.add(name)
    return sorted(absent)


def _fields_begun_in(text: str, key: str) -> set[str]:
    end = _end_of_value(text, key)
    if end is not None:
        elements = {name for closing, name in _ELEMENT.findall(text, end) if not closing}
        return _names(text, end) | elements

    # With no closing tag, the value runs on through the next fields, and the parser takes the last one's tag.
    first = _FIELD_START.search(text)
    if not first or _CALL_START.search(text, 0, first.start()):
        return set()
    line = text[: first.start()].rpartition("\n")[2]
    is_in_a_sentence = line.strip() and line.endswith((" ", "`", '"', "'"))
    is_whole = len(_VALUE_END.findall(text)) >= len(_FIELD_START.findall(text))
    # As the tags of many XML files do.
    closes_itself = text[first.start() :].partition(">")[0].endswith("/")
    if is_in_a_sentence or is_whole or closes_itself:
        return set()
    return _names(text, first.start())


def _end_of_value(text: str, key: str) -> int | None:
    """Where a tag closes the value that it stands in, as no tag before it was opened to match."""
    own = text.find(f"</{key}>")
    if own >= 0 and text.find(f"<{key}", 0, own) < 0:
        return own
    closer = _VALUE_END.search(text)
    if closer and not _VALUE_START.search(text, 0, closer.start()):
        return closer.start()
    return None


def _names(text: str, start: int) -> set[str]:
    tick()
    return {"".join(groups) for groups in _FIELD_START.findall(text, start)}
