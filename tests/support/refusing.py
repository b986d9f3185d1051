"""Servers that refuse a request in the words of the real ones, and histories that they refuse."""

import json

from tests.support import chat_provider, messages_provider, responses_provider
from tests.support.script import Refused, Sends

PROVIDERS = {
    "chat": chat_provider.Chat,
    "responses": responses_provider.Responses,
    "messages": messages_provider.Messages,
}
LLAMA_ARGUMENTS = "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101] parse error"
LLAMA_PATTERN = "JSON schema conversion failed:\nPattern must start with '^' and end with '$'"
LLAMA_GRAMMAR = "Failed to initialize samplers: failed to parse grammar"
USER = {"role": "user", "content": "Please help."}
SYSTEM = {"role": "system", "content": "Be brief."}


def error(message, status=400):
    return Sends({"error": {"message": message}}, status)


def strict_about_history(api, reply, message=LLAMA_ARGUMENTS, status=500):
    def answer(received):
        try:
            PROVIDERS[api]().validate(received.json)
        except Refused:
            return error(message, status)
        return reply(received) if callable(reply) else reply

    return answer


def refusing(mark, message, reply, status=400):
    def answer(received):
        if mark in json.dumps(received.json):
            return error(message, status)
        return reply(received) if callable(reply) else reply

    return answer


def past_call(api, arguments='{"city": "Oslo"}', call_id="call_1"):
    call = {"name": "get_weather", "arguments": arguments}
    if api == "chat":
        return {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": call}]}
    if api == "responses":
        return {"type": "function_call", "call_id": call_id, **call}
    given = json.loads(arguments) if arguments.endswith("}") else arguments
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": call_id, "name": "get_weather", "input": given}],
    }


def result(api, text="Sunny.", call_id="call_1"):
    if api == "chat":
        return {"role": "tool", "tool_call_id": call_id, "content": text}
    if api == "responses":
        return {"type": "function_call_output", "call_id": call_id, "output": text}
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}]}


def broken_history(api):
    return [USER, past_call(api, '{"city": "Os'), result(api)]


def history_of(received):
    return received.json.get("messages") or received.json["input"]


def message(api, role, content):
    """As toolmend writes one."""
    return ({"type": "message"} if api == "responses" else {}) | {"role": role, "content": content}


def text_part(api, text):
    return {"type": "input_text" if api == "responses" else "text", "text": text}


def definition_sent(received, position=0):
    sent = received.json["tools"][position]
    return sent.get("function", sent)


def schema_sent(received):
    sent = definition_sent(received)
    return sent.get("parameters") or sent["input_schema"]


def choice_of(api, name=None):
    """The `tool_choice` that forces a call: to that tool, or to any."""
    if api == "messages":
        return {"type": "tool", "name": name} if name else {"type": "any"}
    if name is None:
        return "required"
    return {"type": "function"} | ({"name": name} if api == "responses" else {"function": {"name": name}})
