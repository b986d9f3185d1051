"""The call markup of each model family. A format is a row; the readers are shared."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import regex

from proxy.repair.findings import Call
from proxy.repair.leaks.notation import Notation
from proxy.repair.lenient import Cut, Reader
from tool_registry.budget import tick
from tool_registry.values import dump

Read = Callable[[Reader, str], list[Call]]

_NAME = r"(?P<name>[\w.-]{1,128})"
_GEMMA_DELIMITERS = ('<|"|>', "<escape>")


@dataclass(frozen=True)
class Format:
    """`head` must match after `opens`, and may capture the name. With no `read`, the row is an outer wrapper."""

    name: str
    opens: str
    head: str
    read: Read | None = None
    closes: str = ""
    offered_only: bool = False
    """The opener also occurs in prose, so only a well-formed call to an offered tool counts."""

    @cached_property
    def pattern(self) -> regex.Pattern[str]:
        return regex.compile(self.head)


def notation(reader: Reader, name: str) -> list[Call]:
    """One or more calls that name their own tool."""
    fenced = _skip(reader, r"```\w*")
    calls = Notation(reader, None).item()
    while _skip(reader, r"[\s,;]*+(?=\{|[\w.]++\()"):
        calls += Notation(reader, None).item()
    _skip(reader, r"\s*+```" if fenced else r"[}\];]*+")
    return calls


def json_arguments(reader: Reader, name: str) -> list[Call]:
    reader.peek()
    start = reader.at
    reader.value()
    call = Call(name, reader.text[start : reader.at])
    _skip(reader, r"\}*+(?:\s*+```)?")
    return [call]


def gemma_arguments(reader: Reader, name: str) -> list[Call]:
    inner = Reader(reader.text, reader.at, _GEMMA_DELIMITERS)
    arguments: dict[str, Any] = {}
    untyped: set[str] = set()
    for _ in inner.entries("}"):
        key = inner.key()
        if inner.peek() in "\"'<[{":
            inner.put(arguments, key, inner.value(1))
            continue
        # The server stripped the delimiters. A comma and a space are then more likely text than the next key.
        start = inner.at
        _skip(inner, r"(?:[^,{}\[\]<]|, )*+")
        if inner.text.startswith(", ", inner.at) or re.search(r", \w+:", inner.text[start : inner.at]):
            inner.fail("markup")
        inner.put(arguments, key, inner.text[start : inner.at])
        untyped.add(key)
    inner.refuse_mixed_escapes()
    reader.at = inner.at
    return [Call(name, dump(arguments), untyped=frozenset(untyped))]


def tagged(opens: str, head: str, closes: str, ends: str, *, on_own_lines: bool = False) -> Read:
    """A reader of XML-like parameters. Values are literal text: this is not XML, and has no entities."""
    parameter = regex.compile(rf"\s*+{regex.escape(opens)}{head}|\s*+(?P<end>{regex.escape(ends)})")

    def read(reader: Reader, name: str) -> list[Call]:
        arguments: dict[str, Any] = {}
        untyped: set[str] = set()
        while True:
            tick()
            found = parameter.match(reader.text, reader.at, partial=True) or reader.fail("markup")
            if found.partial:
                raise Cut
            if found["end"]:
                return [Call(name, dump(arguments), untyped=frozenset(untyped))]
            if (end := reader.text.find(closes, found.end())) < 0:
                raise Cut
            value, reader.at = reader.text[found.end() : end], end + len(closes)
            if opens in value:
                reader.fail("markup")  # a closing tag is missing, or the value is itself markup
            reader.put(arguments, found["key"], value.removeprefix("\n").removesuffix("\n") if on_own_lines else value)
            if found.groupdict().get("string") != "true":
                untyped.add(found["key"])

    return read


def _skip(reader: Reader, pattern: str) -> bool:
    found = re.compile(pattern).match(reader.text, reader.at)
    reader.at = found.end() if found else reader.at
    return bool(found)


_ANY_CALL = r"\s*+(?=[\[{]|```|[\w.-]{1,128}(?:\(|\s*+\{))"
_OBJECT = r"\s*+(?=\{)"
_INVOKE = rf"""\s++name=["']{_NAME}["']\s*+>"""
_PARAMETER = r"""\s++name=["'](?P<key>[^"'<>]{1,128})["'](?:\s++string="(?P<string>true|false)")?\s*+>"""
_HARMONY = r"\s*+(?:<\|constrain\|>)?\s*+\w{0,10}\s*+<\|message\|>"
_qwen = tagged("<parameter=", r"(?P<key>[^<>\n]{1,128})>", "</parameter>", "</function>", on_own_lines=True)
_glm = tagged("<arg_key>", r"(?P<key>[^<>\n]{1,128})</arg_key>\s*+<arg_value>", "</arg_value>", "</tool_call>")
_invoke = tagged("<parameter", _PARAMETER, "</parameter>", "</invoke>")
_dsml = tagged("<｜DSML｜parameter", _PARAMETER, "</｜DSML｜parameter>", "</｜DSML｜invoke>")

FORMATS = (
    Format("hermes", "<tool_call>", _ANY_CALL, notation, "</tool_call>"),
    Format("hermes-list", "<tool_calls>", _ANY_CALL, notation, "</tool_calls>"),
    Format("granite", "<function_call>", _ANY_CALL, notation, "</function_call>"),
    Format("glm", "<tool_call>", rf"\s*+{_NAME}\s*+(?=<arg_key>|</tool_call>)", _glm, "</tool_call>"),
    Format("qwen-wrapper", "<tool_call>", r"\s*+(?=<function=)", closes="</tool_call>"),
    Format("qwen-coder", "<function=", rf"{_NAME}>\s*+(?=<)", _qwen, "</function>"),
    Format("llama-tag", "<function=", rf"{_NAME}>?{_OBJECT}", json_arguments, "</function>"),
    Format("llama", "<|python_tag|>", _ANY_CALL, notation),
    Format("mistral", "[TOOL_CALLS]", rf"\s*+{_NAME}(?:\[CALL_ID\]\w++)?\[ARGS\]", json_arguments),
    Format("mistral-list", "[TOOL_CALLS]", _ANY_CALL, notation),
    Format("deepseek-wrapper", "<｜tool▁calls▁begin｜>", r"\s*+(?=<)", closes="<｜tool▁calls▁end｜>"),
    Format(
        "deepseek-v3",
        "<｜tool▁call▁begin｜>",
        rf"function<｜tool▁sep｜>{_NAME}\s*+```(?:json)?{_OBJECT}",
        json_arguments,
        "<｜tool▁call▁end｜>",
    ),
    Format(
        "deepseek", "<｜tool▁call▁begin｜>", rf"{_NAME}<｜tool▁sep｜>{_OBJECT}", json_arguments, "<｜tool▁call▁end｜>"
    ),
    Format("dsml-wrapper", "<｜DSML｜function_calls>", r"\s*+(?=<)", closes="</｜DSML｜function_calls>"),
    Format("dsml-v4-wrapper", "<｜DSML｜tool_calls>", r"\s*+(?=<)", closes="</｜DSML｜tool_calls>"),
    Format("dsml", "<｜DSML｜invoke", _INVOKE, _dsml, "</｜DSML｜invoke>"),
    Format("kimi-wrapper", "<|tool_calls_section_begin|>", r"\s*+(?=<)", closes="<|tool_calls_section_end|>"),
    Format(
        "kimi",
        "<|tool_call_begin|>",
        rf"\s*+(?:functions\.)?{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>",
        json_arguments,
        "<|tool_call_end|>",
    ),
    Format("gemma-3", "```tool_code", _ANY_CALL, notation, "```"),
    Format("gemma-4", "<|tool_call>", rf"call:{_NAME}(?=\{{)", gemma_arguments, "<tool_call|>"),
    Format("function-gemma", "<start_function_call>", rf"call:{_NAME}(?=\{{)", gemma_arguments, "<end_function_call>"),
    Format("gemma-stripped", "call:", rf"{_NAME}(?=\{{)", gemma_arguments, offered_only=True),
    Format("harmony-wrapper", "<|start|>assistant", r"(?=<\|channel\|>\w++ to=)"),
    Format("harmony", "<|channel|>", rf"\w++ to=(?:functions\.)?{_NAME}{_HARMONY}", json_arguments, "<|call|>"),
    Format(
        "harmony-role",
        "<|start|>assistant",
        rf" to=(?:functions\.)?{_NAME}<\|channel\|>\w++{_HARMONY}",
        json_arguments,
        "<|call|>",
    ),
    Format("minimax-wrapper", "<minimax:tool_call>", r"\s*+(?=<)", closes="</minimax:tool_call>"),
    Format("invoke-wrapper", "<function_calls>", r"\s*+(?=<)", closes="</function_calls>"),
    Format("invoke", "<invoke", _INVOKE, _invoke, "</invoke>"),
)

REASONING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|end|>",
}
