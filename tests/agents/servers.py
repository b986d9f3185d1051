"""What real servers refuse and how they fail, in their own words."""

import json
import re

from tests.support.chat_provider import chunk
from tests.support.messages_provider import message
from tests.support.responses_provider import response
from tests.support.script import Sends


def _bad_request(words):
    return Sends({"error": {"code": 400, "message": words, "type": "invalid_request_error"}}, 400)


def takes_anything(request):
    return None


def parses_past_arguments(request):
    """vLLM and llama.cpp read each past call's arguments, to put them in the chat template."""
    for item in request["input"]:
        try:
            json.loads(item.get("arguments", "{}"))
        except ValueError as error:
            return _bad_request(str(error))
    return None


def wants_its_reasoning_back(request):
    """Kimi in thinking mode, on either API, even for a turn in which the model did not think."""
    for index, turn in enumerate(request["messages"]):
        blocks = {block["type"] for block in turn["content"]} if isinstance(turn.get("content"), list) else set()
        has_call = turn.get("tool_calls") or "tool_use" in blocks
        has_reasoning = "reasoning_content" in turn or "thinking" in blocks
        if has_call and not has_reasoning:
            place = f"in assistant tool call message at index {index}"
            return _bad_request(f"thinking is enabled but reasoning_content is missing {place}")
    return None


def compiles_a_grammar(request):
    """llama.cpp turns the schemas into a grammar, which has no classes such as `\\S`."""
    patterns = re.findall(r'"pattern": "((?:[^"\\]|\\.)*)"', json.dumps(request["tools"]))
    if any(re.search(r"\\[dDsSwW]", pattern) for pattern in patterns):
        return _bad_request("Failed to initialize samplers: failed to parse grammar")
    return None


def parse_error(request):
    """llama.cpp, when its parser can't read the call. A stream has begun by then."""
    words = "The model produced output that does not match the expected peg-native format"
    error = {"code": 500, "message": words, "type": "server_error"}
    if not request.get("stream"):
        return Sends({"error": error}, 500)
    if "input" in request:
        return Sends([{"type": "response.created", "response": response([], status="in_progress")}, {"error": error}])
    if "system" in request:
        opening = {"type": "message_start", "message": message([], None)}
        return Sends([opening, f"event: error\ndata: {json.dumps(error)}\n\n".encode()])
    return Sends([chunk({"role": "assistant", "content": None}), {"error": error}])
