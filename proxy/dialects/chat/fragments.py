"""Puts a choice's calls together from their fragments, whatever the server's habits."""

import io
from dataclasses import dataclass, field

from proxy.dialects.envelope import Json, arguments_text, object_at, text_at
from proxy.dialects.snapshots import Snapshots, is_whole_object
from proxy.dialects.text_gate import new_buffer


@dataclass(slots=True)
class Fragment:
    """`piece` is more of the arguments. `fields` and `body` are what else the entry and its function hold."""

    index: int | None
    id: str
    name: str
    piece: str
    fields: Json
    body: Json

    @property
    def size(self) -> int:
        size = len(self.name) + len(self.piece)
        if self.fields or self.body:
            size += len(str((self.fields, self.body)))
        return size


def read_fragment(entry: Json) -> Fragment:
    fields = dict(entry)
    index = fields.pop("index", None)
    body = dict(object_at(entry, "function") or object_at(entry, "custom"))
    name = text_at(body, "name")
    piece = arguments_text(body.get("arguments", body.get("input")))
    for key in ("function", "custom"):
        fields.pop(key, None)
    for key in ("name", "arguments", "input"):
        body.pop(key, None)
    return Fragment(index if type(index) is int else None, text_at(entry, "id"), name, piece, fields, body)


@dataclass(slots=True)
class PartialCall:
    name: str = ""
    fields: Json = field(default_factory=dict)
    body: Json = field(default_factory=dict)
    arguments: io.StringIO = field(default_factory=new_buffer)
    snapshots: Snapshots = field(default_factory=Snapshots)

    @property
    def is_function(self) -> bool:
        return bool(self.fields.get("type", "function") == "function")

    @property
    def is_blank(self) -> bool:
        return not self.name and not self.arguments.tell() and self.is_function

    def add(self, fragment: Fragment) -> None:
        for key, value in fragment.fields.items():
            # Some servers make up a new id for each fragment.
            is_later_id = key == "id" and "id" in self.fields
            if value not in (None, "") and not is_later_id:
                self.fields[key] = value
        self.body |= fragment.body
        # A name may come in pieces, or again with each fragment.
        if fragment.name.startswith(self.name):
            self.name = fragment.name
        else:
            self.name += fragment.name
        self.add_arguments(fragment.piece)

    def add_arguments(self, piece: str) -> None:
        self.arguments.write(piece)
        self.snapshots.add(piece)

    def entry(self) -> Json:
        if self.fields.get("type") == "custom":
            return self.fields | {"custom": self.body | {"name": self.name, "input": self.arguments.getvalue()}}
        if not self.is_function and not self.name:
            return self.fields
        arguments = self.snapshots.arguments(self.arguments.getvalue())
        return self.fields | {"function": self.body | {"name": self.name, "arguments": arguments}}


class Fragments:
    def __init__(self) -> None:
        self.calls: list[PartialCall] = []
        self._by_index: dict[int | None, PartialCall] = {}

    def add(self, fragment: Fragment) -> PartialCall:
        call = self._continued_by(fragment)
        if call is None:
            call = PartialCall()
            self.calls.append(call)
        self._by_index[fragment.index] = call
        call.add(fragment)
        return call

    def named_at(self, index: int) -> PartialCall | None:
        """The call that a fragment with nothing but this index and more arguments goes on with, if it has a name."""
        call = self._by_index.get(index)
        return call if call and call.name else None

    def _continued_by(self, fragment: Fragment) -> PartialCall | None:
        """None if the fragment starts a call."""
        call = self._by_index.get(fragment.index)
        if call is None:
            may_start_a_call = fragment.name or (fragment.index is not None and (fragment.id or fragment.piece))
            return self.calls[-1] if self.calls and not may_start_a_call else None
        if not fragment.name or not call.name:
            return call

        # Gemini sends no index and Ollama always 0, so a name with a new id starts a call. A new id alone does not.
        known_id = call.fields.get("id")
        if fragment.id and known_id and fragment.id != known_id:
            return next((other for other in self.calls if other.fields.get("id") == fragment.id), None)
        return None if _starts_afresh(fragment, call) else call


def _starts_afresh(fragment: Fragment, call: PartialCall) -> bool:
    """Whether a fragment that has a name, and no id to set it apart, is another call all the same."""
    if not call.arguments.tell():
        return False
    if fragment.name != call.name:
        return True
    if not fragment.piece.startswith("{") or (fragment.id and call.fields.get("id")):
        return False

    latest = call.snapshots.last
    if fragment.index is None:
        is_next_snapshot = latest is not None and fragment.piece.startswith(latest) and not is_whole_object(latest)
        return not is_next_snapshot
    if call.fields.get("id"):
        return False
    # A server may open a call with `{}`, or send its arguments again at the end.
    return latest is not None and latest not in ("{}", fragment.piece) and is_whole_object(latest)
