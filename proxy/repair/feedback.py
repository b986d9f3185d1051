"""Tells a model what was wrong with its call."""

from dataclasses import dataclass

from proxy.repair.excerpts import excerpt
from proxy.repair.findings import Fault
from proxy.repair.wording import Language, sentence
from tool_registry.values import pointer

_MAX_LINES = 30
_MAX_CHARACTERS = 6000


def describe(fault: Fault, language: Language = "en") -> str:
    text = sentence(fault.code, language, excerpt(fault.detail, 2000) or "-" * (fault.code == "extra"))
    return text if fault.sent is None else text + sentence("sent", language, fault.sent)


def path_of(fault: Fault) -> str:
    return excerpt(pointer(fault.path), 200)


@dataclass(frozen=True, slots=True)
class Feedback:
    language: Language = "en"
    template: str | None = None

    def say(self, code: str, detail: str = "") -> str:
        return sentence(code, self.language, detail)

    def rejection(self, faults: list[Fault]) -> str:
        lines: list[str] = []
        for fault in faults[:_MAX_LINES]:
            if sum(map(len, lines)) < _MAX_CHARACTERS:
                lines.append(f"- {path_of(fault)}: " if fault.path else "- ")
                lines[-1] += describe(fault, self.language)
        if len(faults) > len(lines):
            lines.append("- " + self.say("more", str(len(faults) - len(lines))))
        return (self.template or self.say("template")).replace("{errors}", "\n".join(lines))
