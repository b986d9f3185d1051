"""The conversation in a request to Ollama."""

from typing import Any

from proxy.core.model.history import History
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.rewrites.histories import as_object
from proxy.dialects.rewrites.shape import with_each, with_object
from proxy.dialects.transcript import Transcript


def read_history(messages: Any) -> History:
    # The Python SDK drops the ids of calls and results.
    transcript = Transcript(ids_are_optional=True)
    for message in objects(messages):
        role = text_at(message, "role").lower()
        if role == "tool":
            name = text_at(message, "tool_name") or text_at(message, "name")
            transcript.add_result(text_at(message, "tool_call_id"), message.get("content"), name=name)
            continue
        transcript.add_message(role, message.get("content"))
        for entry in objects(message.get("tool_calls")) if role == "assistant" else ():
            function = object_at(entry, "function")
            if name := text_at(function, "name"):
                transcript.add_call(text_at(entry, "id"), name, function.get("arguments"))
    return transcript.history()


def with_object_arguments(body: Json) -> Json:
    """Ollama refuses past arguments that are a text, as they are in Chat Completions."""

    def of_function(function: Json) -> Json:
        arguments = function.get("arguments")
        return function | {"arguments": as_object(arguments) or {}} if isinstance(arguments, str) else function

    def of_message(message: Json) -> Json:
        return with_each(message, "tool_calls", lambda call: with_object(call, ("function",), of_function))

    return with_each(body, "messages", of_message)
