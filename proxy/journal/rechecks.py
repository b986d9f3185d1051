"""Checks calls under two definitions of their tool."""

from collections.abc import Sequence
from typing import NamedTuple

from proxy.core.check.answers import check_answer
from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec


class Replayed(NamedTuple):
    request_id: str
    arguments: str
    untyped: frozenset[str]
    is_answer: bool
    before: ToolSpec
    after: ToolSpec


def outcomes_of(calls: Sequence[Replayed]) -> list[tuple[str, str]]:
    return [(_outcome(call, call.before), _outcome(call, call.after)) for call in calls]


def _outcome(call: Replayed, spec: ToolSpec) -> str:
    verdict = check_answer(call.arguments, spec) if call.is_answer else check(call.arguments, spec, call.untyped)
    return "reprompted" if verdict.outcome == "invalid" else verdict.outcome
