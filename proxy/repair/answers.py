"""Finds the one JSON value in a reply that was asked for as JSON, and checks it as arguments are checked."""

import re
from dataclasses import replace

from proxy.repair.check import check, check_value, unreadable_fault
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import Fault, Repair, Verdict
from proxy.repair.leaks.formats import REASONING
from proxy.repair.lenient import Unreadable, read_json
from proxy.repair.statements import statement_of

_FENCE = re.compile(r"```[\w+-]*+[ \t]*+\r?\n(.*?)(?:^[ \t]*+```|```\s*+\Z|\Z)", re.S | re.M)
_OBJECT = r"""\{\s*+(?:["'}]|[\w$]++\s*+:)"""
_LIST = r"""\[\s*+(?:[\[\]{"'\d-]|true|false|null)"""
_VALUE = re.compile(f"{_OBJECT}|{_LIST}")
_SCALAR = re.compile(r'".*|-?\d[\d.eE+-]*+|true|false|null', re.S)
# In a sentence, `[1]` is more likely a footnote.
_BEFORE_A_LIST = re.compile(r"[:：\n]\s*+\Z")


class NoAnswer(Exception):
    """The text holds no JSON value, or more than one."""

    def __init__(self, code: str) -> None:
        self.fault = Fault("syntax", code)


def check_answer(text: str, spec: ToolSpec, reasoning: str = "") -> Verdict:
    """An answer that needs no repair keeps its text. `reasoning` is searched only if there is no text."""
    try:
        found, repairs = _value_in(text) if text.strip() or not reasoning.strip() else _value_in_reasoning(reasoning)
    except NoAnswer as error:
        return Verdict(text, faults=[error.fault])
    verdict = _check(found, spec)
    if verdict.faults or not (repairs or verdict.repairs):
        verdict.arguments = text
    return replace(verdict, repairs=[*(Repair(name, "syntax") for name in repairs), *verdict.repairs])


def arguments_in(text: str, spec: ToolSpec) -> str | None:
    """The text as a tool's arguments, if it is nothing but an object that is mostly that tool's fields."""
    try:
        found, repairs = _value_in(text)
        is_alone = "lead-in" not in repairs and isinstance(read_json(found)[0], dict)
    except (NoAnswer, Unreadable):
        return None
    if not is_alone:
        return None
    statement = statement_of(check(found, spec), spec)
    strangers = sum(len(path) == 1 for path in statement.undeclared)
    return found if strangers * 2 <= len(statement.values) else None


def _check(text: str, spec: ToolSpec) -> Verdict:
    if text.startswith("{"):
        return check(text, spec)
    try:
        value, syntax = read_json(text)
    except Unreadable as error:
        return Verdict(text, faults=[unreadable_fault(error, text)])
    return check_value(text, value, syntax, spec)


def _value_in_reasoning(reasoning: str) -> tuple[str, list[str]]:
    found, repairs = _value_in(reasoning)
    return found, ["answer-in-reasoning", *repairs]


def _value_in(text: str) -> tuple[str, list[str]]:
    """The value's text, and the names of the repairs that it took to get at it."""
    text = text.strip()
    for opener, closer in REASONING.items():
        if text.startswith(opener):
            found, repairs = _value_after_reasoning(text.partition(closer)[2].strip())
            return found, ["think-block", *repairs]
    return _value_after_reasoning(text)


def _value_after_reasoning(text: str) -> tuple[str, list[str]]:
    if text.startswith("{") or _VALUE.match(text) or _SCALAR.fullmatch(text):
        return text, []
    if "```" in text:
        return _fenced_value(text)
    start = _VALUE.search(text)
    if start is None or (
        start[0].startswith("[") and not _BEFORE_A_LIST.search(text, max(start.start() - 80, 0), start.start())
    ):
        raise NoAnswer("no-answer")
    return text[start.start() :], ["lead-in"]


def _fenced_value(text: str) -> tuple[str, list[str]]:
    values = {content.strip() for content in _FENCE.findall(text)}
    around = _FENCE.sub("", text).strip()
    if not values and text.startswith("```") and text.endswith("```"):
        values, around = {text.strip("`").removeprefix("json").strip()}, ""
    if len(values) > 1 or (values and _VALUE.search(around)):
        raise NoAnswer("several-answers")
    if not any(values):
        raise NoAnswer("no-answer")
    return values.pop(), ["lead-in", "code-fence"] if around else ["code-fence"]
