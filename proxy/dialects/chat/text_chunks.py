"""Most events of a stream carry a few characters of text and nothing else. They are told apart in one step."""

from typing import Literal

import msgspec


class _Delta(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    content: str
    # Some servers spell out what a delta does not have.
    reasoning_content: None = None
    tool_calls: None = None
    role: None = None


class _Choice(msgspec.Struct, gc=False):
    index: Literal[0]
    delta: _Delta
    finish_reason: None = None


class _Chunk(msgspec.Struct, gc=False):
    id: str
    object: Literal["chat.completion.chunk"]
    choices: tuple[_Choice]
    usage: None = None
    error: None = None
    x_groq: None = None


_decode = msgspec.json.Decoder(_Chunk).decode


def mere_text(data: bytes, reply_id: object) -> str | None:
    """The text that the event adds to the first choice of that reply, or None if it says anything more."""
    try:
        chunk = _decode(data)
    except (ValueError, RecursionError):
        return None
    return chunk.choices[0].delta.content if chunk.id == reply_id else None
