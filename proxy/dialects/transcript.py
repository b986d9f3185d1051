"""Collects a request's messages, calls and results into a history. Whatever is malformed is passed over."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from proxy.core.model.history import History, Message, PastCall, Role
from proxy.dialects import envelope
from proxy.dialects.envelope import text_at

ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
# Where a part of a message or of a result keeps its text: plain parts, a shell's output, documents and search results.
_TEXT_KEYS = ("text", "refusal", "stdout", "stderr", "content", "source")
_MAX_NESTING = 6


@dataclass(slots=True)
class _Call:
    id: str
    name: str
    arguments: str
    turn: int
    position: int
    result: str | None = None
    is_error: bool = False


class Transcript:
    """Where `ids_are_optional`, a result without one answers the next call of its name, or else just the next."""

    def __init__(self, *, ids_are_optional: bool = False) -> None:
        self._ids_are_optional = ids_are_optional
        self._messages: list[Message] = []
        self._calls: list[_Call] = []
        self._unanswered: dict[str | tuple[str], deque[_Call]] = {}
        """By id, and by name."""
        self._turn = 0
        self.has_unseen_text = False

    def add_message(self, role_name: str, content: Any, *, is_beside_results: bool = False) -> None:
        role = ROLES.get(role_name)
        if role is None:
            return
        text = plain_text(content)
        # A user's message marks a turn even if it holds only an image.
        if role == "user":
            self._turn += 1
        elif not text:
            return
        self._messages.append(Message(role, text, is_beside_results=is_beside_results))

    def add_call(self, call_id: str, name: str, arguments: Any) -> None:
        call = _Call(call_id, name, _as_json(arguments), self._turn, len(self._calls))
        self._calls.append(call)
        for key in (call_id, (name,), ("",)) if self._ids_are_optional else (call_id,):
            namesakes = self._unanswered.get(key)
            if namesakes and namesakes[0].turn == self._turn:
                namesakes.append(call)
            else:
                # Some servers number their calls anew in each turn, so the id now means this call.
                self._unanswered[key] = deque([call])

    def add_result(self, call_id: str, content: Any, *, name: str = "", is_error: bool = False) -> None:
        text = _as_json(content) if isinstance(content, dict) else plain_text(content)
        is_in_parts = (
            isinstance(content, list) and len(content) > 1 and sum(bool(plain_text(part)) for part in content) > 1
        )
        self._turn += 1
        goes_by_name = self._ids_are_optional and (not call_id or (name and call_id not in self._unanswered))
        waiting, position = self._unanswered.get((name,) if goes_by_name else call_id), None
        while waiting and waiting[0].result is not None:
            waiting.popleft()
        if waiting:
            call = waiting.popleft()
            call.result, call.is_error, position = text, is_error, call.position
        self._messages.append(Message("tool", text, position, is_in_parts=is_in_parts))

    def history(self) -> History:
        calls = [PastCall(call.id, call.name, call.arguments, call.result, call.is_error) for call in self._calls]
        return History(tuple(self._messages), tuple(calls), self.has_unseen_text)


def plain_text(content: Any, depth: int = 0) -> str:
    """The text in a string, a part or a list of parts."""
    if isinstance(content, str):
        return content
    if depth > _MAX_NESTING:
        return ""
    if isinstance(content, dict):
        if content.get("media_type") == "text/plain":
            return text_at(content, "data")
        content = [content[key] for key in _TEXT_KEYS if key in content]
    if not isinstance(content, list):
        return ""
    texts = [plain_text(part, depth + 1) for part in content]
    return "\n".join(filter(None, texts))


def _as_json(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return envelope.dumps(value).decode()
