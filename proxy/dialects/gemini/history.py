"""The conversation in a request to Gemini."""

from itertools import chain, groupby
from typing import Any

from proxy.core.model.history import History
from proxy.dialects import envelope
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.gemini import wire
from proxy.dialects.gemini.spelling import field, listed
from proxy.dialects.transcript import Transcript

_ROLES = {"": "user", "model": "assistant"}
# Google's own word for what the function gave, the SDK's, and Pydantic AI's.
_WRAPPERS = ("output", "result", "return_value")


def read_history(system: Any, contents: Any) -> History:
    transcript = Transcript(ids_are_optional=True)
    transcript.add_message("system", listed(field(system, "parts")))
    for role, run in groupby(listed(contents), lambda content: text_at(content, "role").lower()):
        turns = [listed(content.get("parts")) for content in run]
        # The SDK's chats keep each chunk of a stream as a content of its own.
        if role == "model":
            turns = [list(chain.from_iterable(turns))]
        for parts in turns:
            _add_parts(transcript, _ROLES.get(role, role), parts)
    return transcript.history()


def _add_parts(transcript: Transcript, role: str, parts: list[Json]) -> None:
    said = []
    for part in parts:
        if isinstance(call := field(part, "functionCall"), dict):
            transcript.add_call(text_at(call, "id"), text_at(call, "name"), call.get("args"))
        elif isinstance(result := field(part, "functionResponse"), dict):
            given = result.get("response")
            is_error = bool(field(given, "error"))
            if isinstance(given, dict) and len(given) == 1 and next(iter(given)) in _WRAPPERS:
                (given,) = given.values()
            text = given if isinstance(given, str) else envelope.dumps(given).decode()
            transcript.add_result(text_at(result, "id"), text, name=text_at(result, "name"), is_error=is_error)
        elif wire.is_hosted(part):
            transcript.has_unseen_text = True
        elif not part.get("thought"):
            said.append(text_at(part, "text"))
    if said:
        text = ("" if role == "assistant" else "\n").join(filter(None, said))
        transcript.add_message(role, text, is_beside_results=len(said) < len(parts) and role == "user")


def with_stand_ins(body: Json) -> Json:
    """For past turns whose signatures the app has lost, or that another model wrote."""
    contents, is_signed = [], False
    for content in listed(body.get("contents")):
        is_signed &= content.get("role") == "model"
        parts = []
        for part in listed(content.get("parts")):
            if field(part, "functionCall") is not None and not is_signed:
                part, is_signed = wire.signed(part), True
            parts.append(part)
        contents.append(content | {"parts": parts})
    return body | {"contents": contents}
