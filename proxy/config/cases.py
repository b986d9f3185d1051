"""Calls and conversations as people write them down, for `toolmend test` and `POST /admin/check`."""

import json
from typing import Any, Literal

from pydantic import AwareDatetime, Field, JsonValue, StrictBool, ValidationError, field_validator

from proxy.core.model.history import History, Message, PastCall, Role
from tool_registry.errors import InvalidDocument
from tool_registry.policy import Document


class WrittenCall(Document):
    """`args` is an object, or the text that the model wrote."""

    name: str
    args: JsonValue = Field(default_factory=dict)

    @property
    def arguments(self) -> str:
        return _as_text(self.args)


class WrittenPastCall(WrittenCall):
    result: JsonValue = None


class WrittenMessage(Document):
    role: Role
    text: str


class Circumstances(Document):
    """What a request would hold: history, caller and the tool's schema. With `answer`, it asks for JSON and no call."""

    calls: list[WrittenPastCall] = Field(default_factory=list)
    messages: list[WrittenMessage] = Field(default_factory=list)
    parameters: dict[str, JsonValue] | None = None
    answer: StrictBool = False
    caller: dict[str, JsonValue] | None = None
    now: AwareDatetime | None = None

    @field_validator("calls", "messages", mode="before")
    @classmethod
    def _may_be_blank(cls, items: Any) -> Any:
        return [] if items is None else items

    @property
    def schema_text(self) -> bytes:
        return json.dumps(self.parameters).encode()

    @property
    def options(self) -> dict[str, Any]:
        """For `Checker.try_call`."""
        return {"read_history": self.read_history, "is_answer": self.answer, "caller": self.caller, "now": self.now}

    def read_history(self) -> History:
        """As in a request, each result is also a `tool` message."""
        calls = [
            PastCall(str(number), call.name, call.arguments, None if call.result is None else _as_text(call.result))
            for number, call in enumerate(self.calls)
        ]
        results = [Message("tool", call.result, at) for at, call in enumerate(calls) if call.result is not None]
        return History((*results, *(Message(message.role, message.text) for message in self.messages)), tuple(calls))


class Case(Circumstances):
    """`rule` names one that the call has to break, so that the case can't pass for another reason."""

    name: str | None = None
    call: WrittenCall
    expect: Literal["valid", "repaired", "invalid", "denied", "held"]
    rule: str | None = None


def read_circumstances(source: dict[str, Any]) -> Circumstances:
    try:
        return Circumstances.model_validate(source)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error


def read_cases(source: Any) -> list[Case]:
    """One case or a list. Every problem is reported at once."""
    cases, problems = [], []
    for number, entry in enumerate(_entries(source), 1):
        if not isinstance(entry, dict):
            problems.append((f"case {number}", "expected a mapping with call and expect"))
            continue
        try:
            cases.append(Case.model_validate({"name": f"case {number}"} | entry))
        except ValidationError as error:
            problems += InvalidDocument.from_pydantic(error).inside(f"case {number}").problems
    if problems or not cases:
        raise InvalidDocument(problems or [("", "holds no cases")])
    return cases


def _entries(source: Any) -> list[Any]:
    if isinstance(source, list):
        return [entry for item in source for entry in _entries(item)]
    return [] if source is None else [source]


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
