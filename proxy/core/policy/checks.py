"""What the owner's own services are asked, and what their answers mean. The caller does the asking."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from proxy.core.model.checked import Checked, CheckedTurn
from proxy.core.model.context import Context
from proxy.core.model.excerpts import excerpt
from proxy.core.model.findings import Fault, RuleResult
from proxy.core.policy.conditions import findings_of
from proxy.core.read.lenient import Unreadable, read_json
from tool_registry.conditions import Condition
from tool_registry.policy import Check
from tool_registry.values import dump

MAX_ANSWER_BYTES = 64 * 1024


class Question(NamedTuple):
    item: Checked
    rule: Condition
    check: Check

    def body(self, context: Context, **about: Any) -> bytes:
        call = {"tool": self.item.name, "arguments": msgspec.Raw(self.item.verdict.arguments.encode(errors="replace"))}
        return dump({**call, "caller": context.caller, "check": self.rule.name, **about}).encode()


class Answer(NamedTuple):
    """`ok` is None if the service gave no answer that counts, and `message` then says why."""

    ok: bool | None
    message: str = ""


def questions_about(turns: Sequence[CheckedTurn]) -> list[Question]:
    """A service hears only of calls that toolmend itself has nothing against."""
    questions = []
    for item in (item for turn in turns for item in (*turn.items, *turn.observed)):
        if item.mode != "off" and not item.verdict.faults:
            questions += [Question(item, rule, rule.test) for rule in item.conditions if isinstance(rule.test, Check)]
    return questions


def read_answer(status: int, body: bytes) -> Answer:
    if status != 200:
        return Answer(None, f"it answered with status {status}")
    if len(body) > MAX_ANSWER_BYTES:
        return Answer(None, f"its answer is larger than {MAX_ANSWER_BYTES >> 10} KiB")
    with suppress(Unreadable):
        said, repairs = read_json(body.decode("utf-8-sig", errors="replace"))
        if isinstance(said, dict) and isinstance(said.get("ok"), bool) and not repairs:
            message = said.get("message")
            return Answer(said["ok"], excerpt(message, 2000) if isinstance(message, str) else "")
    return Answer(None, 'its answer is not {"ok": true} or {"ok": false, "message": …}')


def note_answer(question: Question, answer: Answer) -> None:
    item, rule = question.item, question.rule
    if answer.ok is None and not rule.is_shadow:
        # No other call of the model's would bring the service back, so it is not asked.
        fault = Fault("rule", "check-unavailable", rule=rule, denies=True, cause=answer.message)
        item.verdict = item.verdict.with_findings([fault, RuleResult(rule, held=False)])
        return
    fault = Fault(
        "rule", "rule" if answer.message else "check-failed", (), answer.message, rule=rule, denies=rule.denies
    )
    item.verdict = item.verdict.with_findings(findings_of(rule, [] if answer.ok else [fault]))
