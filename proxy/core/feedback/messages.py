"""Tells a model what was wrong with its call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from proxy.core.feedback.advice import Advice
from proxy.core.feedback.wording import sentence
from proxy.core.model.checked import Checked
from proxy.core.model.excerpts import excerpt, listed
from proxy.core.model.findings import CONFIRMABLE, Fault
from proxy.core.model.settings import Language
from tool_registry.policy import Rule
from tool_registry.values import pointer

_MAX_LINES = 30
_MAX_REASONS = 5
_MAX_CHARACTERS = 6000


def describe(fault: Fault, language: Language = "en") -> str:
    detail = excerpt(fault.detail, 2000)
    if fault.code == "extra" and not detail:
        detail = "-"
    text = sentence(fault.code, language, detail)
    if fault.sent is not None:
        if fault.rule:
            # A policy's own message is a whole sentence.
            text = text.removesuffix(".").removesuffix("。")
        text += sentence("sent", language, fault.sent)
    if fault.cause:
        text += sentence("cause", language, fault.cause)
    return text


def fault_as_json(fault: Fault, language: Language = "en") -> dict[str, str]:
    shown = {"path": path_of(fault), "kind": fault.kind, "message": describe(fault, language)}
    if fault.rule:
        shown["rule"] = fault.rule.name
    return shown


def path_of(fault: Fault) -> str:
    return excerpt(pointer(fault.path), 200)


@dataclass(frozen=True, slots=True)
class Feedback:
    language: Language = "en"
    template: str | None = None

    def say(self, code: str, detail: str = "") -> str:
        return sentence(code, self.language, detail)

    def rejection(self, faults: list[Fault]) -> str:
        """A change that the model may stand by is a question, and not a fault to fix."""
        questions = [fault for fault in faults if fault.code in CONFIRMABLE]
        wrong = [fault for fault in faults if fault.code not in CONFIRMABLE]
        parts = []
        if wrong:
            if any(fault.rule or fault.code == "split" for fault in wrong):
                code = "rule-template"
            elif all(fault.kind == "choice" for fault in wrong):
                code = "choice-template"
            else:
                code = "template"
            parts.append((self.template or self.say(code)).replace("{errors}", self._list(wrong)))
        if questions:
            parts.append(self.say("changes-template").replace("{errors}", self._list(questions)))
        return "\n".join(parts)

    def on_answer(self, faults: list[Fault]) -> str:
        return (self.template or self.say("answer-template")).replace("{errors}", self._list(faults))

    def on_markup(self, is_copied: bool, have_run: tuple[str, ...]) -> str:
        """A small model says yes to almost any question, so this one leaves out nothing that speaks for no."""
        sentences = [self.say("markup-found")]
        if is_copied:
            sentences.append(self.say("markup-copied"))
        sentences.append(self.say("markup-has-run", listed(have_run)) if have_run else self.say("markup-question"))
        return " ".join(sentences)

    def on_no_call(self, tools: Iterable[str], have_run: list[str], *, is_announced: bool, is_forced: bool) -> str:
        """It names what has run, or a small model starts the task over."""
        sentences = [self.say("no-call-made")]
        if have_run:
            sentences.append(self.say("have-run", listed(have_run)))
        if is_announced:
            sentences.append(self.say("call-needed" if is_forced else "stop-question"))
        else:
            sentences.append(self.say("go-on" if have_run else "stalled-reply", listed(tools)))
        return " ".join(sentences)

    def form(self, tool: str, advice: Advice) -> str:
        """The call as a form to fill in."""
        lines = [f"- {excerpt(key, 80)}: {text}" for key, text in (advice.settled | advice.open).items()]
        return "\n".join([self.say("again", excerpt(tool, 64)), *lines])

    def _list(self, faults: list[Fault]) -> str:
        lines: list[str] = []
        for fault in faults[:_MAX_LINES]:
            if sum(map(len, lines)) < _MAX_CHARACTERS:
                place = f"{path_of(fault)}: " if fault.path else ""
                hint = self.say("hint", fault.hint) if fault.hint else ""
                lines.append(f"- {place}{describe(fault, self.language)}{hint}")
        if len(faults) > len(lines):
            lines.append("- " + self.say("more", str(len(faults) - len(lines))))
        return "\n".join(lines)


def reason_of(fault: Fault, language: Language) -> str:
    """For a person, where `describe` is for the model."""
    if fault.code.startswith("ungrounded"):
        return sentence("no-source", language)
    return sentence(fault.code, language, excerpt(fault.detail, 2000))


def _reasons_for_the_user(faults: Iterable[Fault], language: Language) -> str:
    """A rule with no message has only its expression, which would tell how to get round it."""
    reasons = []
    for fault in faults:
        test = fault.rule.test if fault.rule else None
        if not (fault.code == "rule" and isinstance(test, Rule) and test.message is None):
            reasons.append(reason_of(fault, language))
    return " ".join(list(dict.fromkeys(reasons))[:_MAX_REASONS])


def reasons_to_deny(denied: Sequence[Checked], language: Language) -> str:
    return _reasons_for_the_user((fault for item in denied for fault in item.verdict.faults if fault.denies), language)


def reasons_to_hold(held: Sequence[Checked], language: Language) -> str:
    faults = [fault for item in held for result in item.verdict.awaited for fault in result.faults]
    return _reasons_for_the_user(faults, language)


def denial_of(denied: Sequence[Checked], language: Language) -> str:
    return sentence("denied", language, reasons_to_deny(denied, language)).rstrip()


def notice_of_hold(held: Sequence[Checked], language: Language) -> str:
    return sentence("held", language, reasons_to_hold(held, language)).rstrip()


def approvals_as_json(items: Iterable[Checked]) -> list[dict[str, str | None]]:
    """Who decided is for the journal, and not for the app."""
    return [
        {
            "id": result.approval.id,
            "tool": excerpt(item.name, 128),
            "rule": result.rule.name,
            "status": result.approval.status,
        }
        for item in items
        for result in item.verdict.rules
        if result.approval
    ]
