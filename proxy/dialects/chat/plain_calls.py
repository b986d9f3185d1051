"""Most whole replies are function calls in the very form that the API gives them. They are told apart in one step."""

from typing import Annotated, Any, Literal

import msgspec

from proxy.core.model.reply import Call
from proxy.dialects.base import Request


class _Function(msgspec.Struct, gc=False):
    name: str
    arguments: str


class _Entry(msgspec.Struct, gc=False):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    type: Literal["function"]
    function: _Function


class _Message(msgspec.Struct, gc=False):
    tool_calls: list[_Entry]
    function_call: None = None


class _Choice(msgspec.Struct, gc=False):
    message: _Message
    finish_reason: Literal["tool_calls"]
    native_finish_reason: Literal["tool_calls", "tool_use", "stop", "STOP"] | None = None


class _Completion(msgspec.Struct, gc=False):
    choices: tuple[_Choice]
    usage: dict[str, Any] | None = None


_decode = msgspec.json.Decoder(_Completion).decode


def mere_calls(request: Request, body: bytes) -> tuple[list[Call], dict[str, Any] | None] | None:
    if "functions" in request.fields:  # Its reply is written anew, in the older form.
        return None
    try:
        completion = _decode(body)
    except (ValueError, RecursionError):
        return None
    calls = []
    for entry in completion.choices[0].message.tool_calls:
        calls.append(Call(entry.function.name, entry.function.arguments, entry.id))
    return calls, completion.usage
