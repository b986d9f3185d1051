"""Most events of a stream carry a few characters of text or of arguments, and nothing else. One step tells them."""

from typing import Literal

import msgspec


class _Function(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    arguments: str


class _Fragment(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    index: int
    function: _Function


class _Delta(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    content: str | None = None
    tool_calls: tuple[_Fragment] | None = None
    # Some servers spell out what a delta does not have.
    reasoning_content: None = None
    role: None = None


class _Choice(msgspec.Struct, gc=False):
    index: Literal[0]
    delta: _Delta
    finish_reason: None = None
    native_finish_reason: None = None
    message: None = None
    logprobs: None = None


class PlainChunk(msgspec.Struct, gc=False):
    id: str
    object: Literal["chat.completion.chunk"]
    choices: tuple[_Choice]
    usage: None = None
    error: None = None
    x_groq: None = None


read_plain_chunk = msgspec.json.Decoder(PlainChunk).decode
"""Raises ValueError for an event that says anything more."""
