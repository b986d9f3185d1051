"""Puts one choice of a stream together from its deltas, whatever the server's habits."""

import io
from dataclasses import dataclass, field
from typing import Any

from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at

_REASONING = ("reasoning_content", "reasoning")
_MERGED_TEXT = ("text", "summary", "thinking")


@dataclass(slots=True)
class _Call:
    fields: Json
    name: str = ""
    body: Json = field(default_factory=dict)
    arguments: io.StringIO = field(default_factory=lambda: io.StringIO(newline=""))

    def entry(self) -> Json:
        if self.fields.get("type") == "custom":
            return self.fields | {"custom": self.body | {"name": self.name, "input": self.arguments.getvalue()}}
        if self.fields.get("type", "function") != "function" and not self.name:
            return self.fields
        return self.fields | {"function": self.body | {"name": self.name, "arguments": self.arguments.getvalue()}}


class Fragments:
    def __init__(self) -> None:
        self.text = io.StringIO(newline="")
        self.calls: list[_Call] = []
        self.finish_reason = ""
        self._by_index: dict[Any, _Call] = {}
        self._reasoning: dict[str, io.StringIO] = {}
        self._others: Json = {}

    def add_other(self, key: str, value: Any) -> None:
        """A delta field that the history may have to echo."""
        if key in _REASONING and isinstance(value, str):
            self._reasoning.setdefault(key, io.StringIO(newline="")).write(value)
        elif isinstance(value, list) and key in ("reasoning_details", "thinking_blocks", "executed_tools"):
            self._others.setdefault(key, []).extend(objects(value))
        elif key == "extra_content":
            self._others[key] = value

    def add_call(self, fragment: Json) -> int:
        """Returns the size of that call so far."""
        body = object_at(fragment, "function") or object_at(fragment, "custom")
        name, piece = text_at(body, "name"), arguments_text(body.get("arguments", body.get("input")))
        call = self._call_for(fragment, name, piece)
        for key, value in fragment.items():
            if (
                key not in ("index", "function", "custom")
                and value not in (None, "")
                and (key != "id" or key not in call.fields)
            ):
                call.fields[key] = value
        call.body |= {key: value for key, value in body.items() if key not in ("name", "arguments", "input")}
        if name != call.name:
            call.name = name if name.startswith(call.name) else call.name + name
        call.arguments.write(piece)
        return call.arguments.tell() + len(call.name)

    def message(self) -> Json:
        message: Json = {"role": "assistant", "content": self.text.getvalue()}
        message |= {key: _merged(value) if isinstance(value, list) else value for key, value in self._others.items()}
        message |= {key: text.getvalue() for key, text in self._reasoning.items()}
        return message | {"tool_calls": [call.entry() for call in self.calls]}

    def _call_for(self, fragment: Json, name: str, piece: str) -> _Call:
        index, call_id = fragment.get("index"), text_at(fragment, "id")
        index = index if type(index) is int else None
        call = self._by_index.get(index)
        if call is None and self.calls and not name and (index is None or not (call_id or piece)):
            call = self.calls[-1]
        # Gemini sends no index and Ollama always 0, so a name with a new id starts a call. A new id alone does not.
        if call and name and call.name:
            known_id = call.fields.get("id")
            if call_id and known_id and call_id != known_id:
                call = next((other for other in self.calls if other.fields.get("id") == call_id), None)
            elif call.arguments.tell() and (
                name != call.name or (index is None and not (call_id and known_id) and piece.startswith("{"))
            ):
                call = None
        if call is None:
            self.calls.append(call := _Call({}))
        self._by_index[index] = call
        return call


def _merged(details: list[Json]) -> list[Json]:
    """Joins the pieces in which one reasoning block arrived."""
    groups: list[list[Json]] = []
    for detail in details:
        last = groups[-1][-1] if groups else None
        continues = last and not last.get("signature") and "data" not in detail
        if last and continues and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            groups[-1].append(detail)
        else:
            groups.append([detail])
    return [
        {key: value for piece in group for key, value in piece.items() if value is not None}
        | {key: "".join(text_at(piece, key) for piece in group) for key in _MERGED_TEXT if key in group[0]}
        for group in groups
    ]
