"""Checks a reply that was asked for as JSON, as arguments are checked. It has to be one value, and no words."""

import re
from dataclasses import replace

from proxy.core.check.arguments import check, check_value
from proxy.core.check.statements import statement_of
from proxy.core.model.contract import ToolSpec
from proxy.core.model.findings import Fault, Repair, Verdict
from proxy.core.read.faults import unreadable_fault
from proxy.core.read.leaks.formats import REASONING
from proxy.core.read.lenient import Unreadable, object_in, read_json
from proxy.core.repair.wrappers import USUAL_NAMES

_FENCE = re.compile(r"```(?:[\w+-]*+[ \t]*+\r?\n|json)?(.*?)(?:```)?", re.S)
_OPENS_A_VALUE = re.compile(r"""[{｛]|[\[［]\s*+(?:[\[\]{｛"“'\d-]|true|false|null)""")
_SCALAR = re.compile(r'".*|-?\d[\d.eE+-]*+|true|false|null', re.S)
# Undeclared, these keys make an object a call to some tool, or a refusal.
_NOT_OF_ARGUMENTS = USUAL_NAMES | {"name", "tool", "tool_name", "function", "action", "error", "refusal"}
_NO_ANSWER = Fault("syntax", "no-answer")


def check_answer(text: str, spec: ToolSpec, reasoning: str = "") -> Verdict:
    """An answer that needs no repair keeps its text. `reasoning` counts only if there is no text."""
    found, repairs = _value_in(text if text.strip() else reasoning)
    if found is None:
        return Verdict(text, faults=[_NO_ANSWER])
    if not text.strip():
        repairs = ["answer-in-reasoning", *repairs]
    verdict = _check(found, spec)
    if verdict.faults or not (repairs or verdict.repairs):
        verdict.arguments = text
    return replace(verdict, repairs=[*(Repair(name, "syntax") for name in repairs), *verdict.repairs])


def arguments_in(text: str, spec: ToolSpec) -> str | None:
    """The text as a tool's arguments, if it is nothing but an object that is mostly that tool's fields."""
    found, _ = _value_in(text)
    value = object_in(found or "")
    if found is None or value is None:
        return None

    # With no name to go by, a stray key may be the model's way to name another tool.
    verdict = check(found, spec)
    statement = statement_of(verdict, spec)
    dropped = {repair.path for repair in verdict.repairs if repair.kind == "extra"}
    undeclared = {str(path[0]) for path in statement.undeclared | dropped if len(path) == 1}
    if any(value.get(key) != spec.name for key in undeclared & _NOT_OF_ARGUMENTS):
        return None
    return found if len(undeclared) <= len(statement.values.keys() - undeclared) else None


def _check(text: str, spec: ToolSpec) -> Verdict:
    if text.startswith("{"):
        return check(text, spec)
    try:
        value, syntax = read_json(text)
    except Unreadable as error:
        return Verdict(text, faults=[unreadable_fault(error, text)])
    return check_value(text, value, syntax, spec)


def _value_in(text: str) -> tuple[str | None, list[str]]:
    """The value's text, and the repairs that it took to get at it. Words beside a value may quote or disown it."""
    text, repairs = text.strip(), []
    for opener, closer in REASONING.items():
        if text.startswith(opener):
            text, repairs = text.partition(closer)[2].strip(), ["think-block"]
            break
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
        repairs.append("code-fence")
    is_value = _OPENS_A_VALUE.match(text) or _SCALAR.fullmatch(text)
    return text if is_value else None, repairs
