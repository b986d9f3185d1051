"""Reads a call in tags that the model has made up: `<get_weather>…</get_weather>`, or `<call tool="get_weather">`.

No template defines these, and an answer in XML or HTML may look just the same. So the offered tools decide.
"""

import re
from functools import partial
from typing import Any, NamedTuple

import regex

from proxy.core.model.names import Names
from proxy.core.model.reply import Call
from proxy.core.read.leaks.bodies import JSON, Body
from proxy.core.read.leaks.notation import Written
from proxy.core.read.leaks.rows import KEY, NAME, Format
from proxy.core.read.leaks.tags import tag_at, without_cdata
from proxy.core.read.lenient import Cut, Reader, object_in
from tool_registry.values import dump

_TAG = r"\w[\w.:-]{0,127}+"
_ID = r"""(?:\s{1,8}+(?:id|call_id|index)=["'][\w.:-]{0,64}+["'])?"""
_NAMING = rf"""{_ID}\s{{1,8}}+(?:tool|name|tool_name|function)=["']{NAME}["']{_ID}"""
_OPENER = regex.compile(rf"<(?P<tag>{_TAG})(?:{_NAMING})? ?>")
_FIELD = (
    rf"""<(?P<tag>parameter|param|argument|arg)(?: name=["'](?P<key>[^"'<>]{{1,128}})["']|={KEY})>"""
    rf"|<(?P<key>(?P<tag>{_TAG}))>"
)
_NEXT_TAG = regex.compile(rf"\s*+(?:{_FIELD}|</(?P<closed>{_TAG})>)")
_START_OF_BODY = regex.compile(
    rf"""\s*+(?:(?P<object>\{{)\s*+(?:\}}|["'“]?(?P<key>[\w$@.-]{{1,128}}+)[^\w$@.-])|{_FIELD}|</(?P<closed>{_TAG})>)"""
)
# `<summary>` and `<search>` are also a document's tags. `<get_weather>` is a function's name.
_SEVERAL_WORDS = re.compile(r"[^\W_][_.:-]++[^\W_]|[a-z][A-Z]")
# Any other tag may say that this is no call, as `<example tool="…">` and `<result tool="…">` do.
_SAYS_CALL = re.compile(r"(?i)(?:(?:tool|function)[_-]?)?(?:call|invoke|invocation)(?:_record)?|tool[_-]?use")
_BEGINS_WITH_TAG = re.compile(r"\s*+<\w")


class Element(NamedTuple):
    """An opening tag that names an offered tool, and ends at `end`. Unless it `is_sure`, it may be a document's."""

    row: Format
    end: int
    name: str
    is_sure: bool


def element_at(text: str, at: int, names: Names) -> Element | None:
    """Raises Cut if the text ends too soon to say."""
    opener = _OPENER.match(text, at, partial=True) if text.startswith("<", at) else None
    if opener is None:
        return None
    if opener.partial:
        raise Cut
    tag = opener["tag"]
    name = opener["name"] or tag
    if not names.knows(name):
        return None

    first = _START_OF_BODY.match(text, opener.end(), partial=True)
    if first is None:
        return None
    if first.partial:
        raise Cut
    is_sure = bool(_SAYS_CALL.fullmatch(tag) if opener["name"] else _SEVERAL_WORDS.search(tag))
    if not is_sure and not (first["key"] and names.has_field(name, first["key"])):
        return None

    closes = f"</{tag}>"
    read = _read_object if first["object"] else _read_fields
    return Element(Format(opener[0], "", Body(partial(read, tag), (closes,)), closes), opener.end(), name, is_sure)


def has_only_fields(call: Call, names: Names) -> bool:
    """`<list_jobs><job>…</job></list_jobs>` is more like the tool's result than a call to it."""
    arguments = None if call.fault else object_in(call.arguments)
    return arguments is not None and all(names.has_field(call.name, key) for key in arguments)


def _read_object(element: str, reader: Reader, name: str) -> list[Written]:
    calls = JSON.read(reader, name)
    if tag_at(reader, _NEXT_TAG)["closed"] != element:
        reader.fail("markup")
    return calls


def _read_fields(element: str, reader: Reader, name: str) -> list[Written]:
    start = reader.at
    arguments: dict[str, Any] = {}
    while not (tag := tag_at(reader, _NEXT_TAG))["closed"]:
        closer = f"</{tag['tag']}>"
        end = reader.text.find(closer, tag.end())
        if end < 0:
            raise Cut
        value = reader.text[tag.end() : end]
        reader.at = end + len(closer)
        # A repeated tag may be a list. Within a value, it may follow a closer that is missing.
        if tag["key"] in arguments or any(f"<{tag['tag']}{after}" in value for after in " =>"):
            reader.fail("markup")
        arguments[tag["key"]] = _text_of(value, reader)
    if tag["closed"] != element:
        reader.fail("markup")
    return [Written(Call(name, dump(arguments), untyped=frozenset(arguments)), reader.text[start : tag.end()])]


def _text_of(value: str, reader: Reader) -> str:
    """Nothing says whether tags within a value are its text or its structure, or whose its spaces are."""
    text = value.removeprefix("\n").removesuffix("\n") if value.startswith("\n") else value
    if text != text.strip() or _BEGINS_WITH_TAG.match(text):
        reader.fail("markup")
    return without_cdata(text, reader)
