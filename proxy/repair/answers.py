"""Finds the one JSON value in a reply that was asked for as JSON, and checks it as arguments are checked."""

import re
from dataclasses import replace
from typing import Any

from proxy.repair.check import check, check_value, unreadable_fault
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import Fault, Repair, Verdict
from proxy.repair.leaks.formats import REASONING
from proxy.repair.lenient import Unreadable, read_json
from proxy.repair.statements import statement_of
from proxy.repair.wrappers import USUAL_NAMES
from tool_registry.spelling import fold

_FENCE = re.compile(r"```[\w+-]*+[ \t]*+\r?\n(.*?)(?:^[ \t]*+```|```\s*+\Z|\Z)", re.S | re.M)
_OBJECT = r"""\{\s*+(?:["'“‘}]|[\w$]++\s*+:)"""
_LIST = r"""\[\s*+(?:[\[\]{"'\d-]|true|false|null)"""
_VALUE = re.compile(f"{_OBJECT}|{_LIST}")
_SCALAR = re.compile(r'".*|-?\d[\d.eE+-]*+|true|false|null', re.S)
# In a sentence, `[1]` is more likely a footnote.
_BEFORE_A_LIST = re.compile(r"[:：\n]\s*+\Z")
_FIELD_LINE = re.compile(r"""^[ \t-]*+["']?[a-z_][\w-]*+["']?[ \t]*+[:=]""", re.M)
_THINK_TAGS = {opener: closer for opener, closer in REASONING.items() if "think" in closer.lower()}
# Undeclared, these keys make an object a call to some tool, or a refusal.
_NOT_OF_ARGUMENTS = USUAL_NAMES | {"name", "tool", "tool_name", "function", "action", "error", "refusal"}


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
    if _closes_the_lead_in(repairs, verdict):
        return Verdict(text, faults=[NoAnswer("no-answer").fault])
    if verdict.faults or not (repairs or verdict.repairs):
        verdict.arguments = text
    return replace(verdict, repairs=[*(Repair(name, "syntax") for name in repairs), *verdict.repairs])


def arguments_in(text: str, spec: ToolSpec) -> str | None:
    """The text as a tool's arguments, if it is nothing but an object that is mostly that tool's fields."""
    try:
        found, repairs = _value_in(text)
        value = read_json(found)[0]
    except (NoAnswer, Unreadable):
        return None
    if "lead-in" in repairs or not isinstance(value, dict):
        return None
    return found if _is_meant_for(spec, value, check(found, spec)) else None


def _is_meant_for(spec: ToolSpec, value: dict[str, Any], verdict: Verdict) -> bool:
    """With no name to go by, a wrapper or a stray key may be the model's way to name another tool."""
    if _has_repair(verdict, "wrapper") and not _has_plain_wrapper(value, spec):
        return False
    statement = statement_of(verdict, spec)
    dropped = {repair.path for repair in verdict.repairs if repair.kind == "extra"}
    strangers = {str(path[0]) for path in statement.undeclared | dropped if len(path) == 1}
    if any(value.get(key) != spec.name for key in strangers & _NOT_OF_ARGUMENTS):
        return False
    return len(strangers) <= len(statement.values.keys() - strangers)


def _has_plain_wrapper(value: dict[str, Any], spec: ToolSpec) -> bool:
    return any(key in USUAL_NAMES or fold(key) == fold(spec.name) for key in value)


def _closes_the_lead_in(repairs: list[str], verdict: Verdict) -> bool:
    """Whether a bracket after the value shows that it is the last part of a larger one."""
    is_behind_words = "lead-in" in repairs and "code-fence" not in repairs
    return is_behind_words and _has_repair(verdict, "stray-closer")


def _has_repair(verdict: Verdict, name: str) -> bool:
    return any(repair.name == name for repair in verdict.repairs)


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
    # A value that the model went on to think about is a draft.
    if not reasoning.rstrip().removesuffix("```").rstrip().endswith(found):
        raise NoAnswer("no-answer")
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
    lead_in = text[: start.start()]
    if _begins_a_larger_value(lead_in) or _is_left_open(lead_in):
        raise NoAnswer("no-answer")
    return text[start.start() :], ["lead-in"]


def _begins_a_larger_value(lead_in: str) -> bool:
    """As in `[None, {…}` or in YAML, where what follows is only one member."""
    has_open_bracket = any(lead_in.count(opener) > lead_in.count(closer) for opener, closer in ("{}", "[]"))
    last_line = lead_in.rpartition("\n")[2]
    return has_open_bracket or bool(_FIELD_LINE.match(last_line) and len(_FIELD_LINE.findall(lead_in)) > 1)


def _is_left_open(words: str) -> bool:
    """Whether they end inside a block of reasoning."""
    return any(words.rfind(opener) > words.rfind(closer) for opener, closer in _THINK_TAGS.items())


def _is_within_reasoning(value: str, text: str) -> bool:
    """A chat template may have written the opening tag, so a closing one is enough."""
    before, _, after = text.rpartition(value)
    return _is_left_open(before) or any(closer in after for closer in _THINK_TAGS.values())


def _split_at_fences(text: str) -> tuple[set[str], str]:
    """What the fences hold, and the words around them."""
    values = {content.strip() for content in _FENCE.findall(text)}
    if not values and text.startswith("```") and text.endswith("```"):
        return {text.strip("`").removeprefix("json").strip()}, ""
    return values, _FENCE.sub("", text).strip()


def _fenced_value(text: str) -> tuple[str, list[str]]:
    values, around = _split_at_fences(text)
    if len(values) > 1 or (values and _VALUE.search(around)):
        raise NoAnswer("several-answers")
    value = next(iter(values), "")
    if not value or _is_within_reasoning(value, text):
        raise NoAnswer("no-answer")
    return value, ["lead-in", "code-fence"] if around else ["code-fence"]
