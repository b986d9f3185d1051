"""What a user is told of one call."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from proxy.core.feedback.messages import describe
from proxy.core.model.checked import Checked
from proxy.core.model.findings import Outcome
from proxy.core.model.settings import Language
from tool_registry.values import pointer


@dataclass(frozen=True)
class Repair:
    name: str
    path: str
    """A JSON pointer, which is empty for the call as a whole."""


@dataclass(frozen=True)
class Fault:
    kind: str
    path: str
    message: str
    rule: str | None = None
    """The name of the rule that is broken, or `validators`."""


@dataclass(frozen=True)
class Result:
    name: str
    """The tool's own, however the model spelt it."""
    outcome: Outcome
    arguments: dict[str, Any] | None
    """None if the call must not run."""
    arguments_json: str | None
    """The same as text, in which each number keeps all its digits."""
    instance: Any
    """The tool's Pydantic model, as its validators left it."""
    repairs: list[Repair]
    faults: list[Fault]
    feedback: str | None
    """What to tell the model of a call that must not run; in a wrapped client, what it was told."""
    attempts: int = 1


def result_of(
    tries: Sequence[Checked],
    outcome: Outcome,
    delivered: str | None,
    feedback: str | None,
    language: Language,
    attempts: int = 1,
) -> Result:
    """`delivered` is the text that the app gets of the last try."""
    last, faults = tries[-1], []
    for item in tries:
        for fault in item.verdict.faults:
            rule = fault.rule.name if fault.rule else None
            faults.append(Fault(fault.kind, pointer(fault.path), describe(fault, language), rule))
    try:
        arguments = json.loads(delivered or "null")
    except (ValueError, RecursionError):  # in shadow mode, which lets any text through
        arguments = None
    return Result(
        name=last.name,
        outcome=outcome,
        arguments=arguments if isinstance(arguments, dict) else None,
        arguments_json=delivered,
        instance=None if last.verdict.faults or delivered is None else last.verdict.instance,
        repairs=[Repair(repair.name, pointer(repair.path)) for repair in last.verdict.repairs],
        faults=faults,
        feedback=feedback,
        attempts=attempts,
    )
