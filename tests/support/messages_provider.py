"""Messages, as a strict provider speaks it."""

import hashlib
import json
from uuid import uuid4

from tests.support.chat_provider import require_sound_call
from tests.support.script import END_OF_TEXT, INSIDE_CALL, as_value, pieces, require


def signature(thinking, blocks_before):
    """Covers the thinking and the calls that came before it in its turn."""
    calls = [(block["name"], block["input"]) for block in blocks_before if block["type"] == "tool_use"]
    return hashlib.sha256(json.dumps([thinking, calls]).encode()).hexdigest()


def message(blocks, stop_reason, tokens=(100, 10)):
    head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": "m", "content": blocks}
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1]}
    return head | {"stop_reason": stop_reason, "stop_sequence": None, "usage": usage}


def events_of(whole, arguments=None):
    """`arguments` has the text of each call, where that is not its input as JSON."""
    usage, arguments = whole["usage"], list(arguments or ())
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": whole | opening}
    for index, block in enumerate(whole["content"]):
        emptied, deltas = {}, []
        if block["type"] == "text":
            emptied, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        elif block["type"] == "thinking":
            emptied = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block["thinking"])]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        elif block["type"] == "compaction":
            emptied, deltas = {"content": None}, [{"type": "compaction_delta", "content": block["content"]}]
        elif block["type"] in ("tool_use", "server_tool_use"):
            is_scripted = arguments and block["type"] == "tool_use"
            text = arguments.pop(0) if is_scripted else json.dumps(block["input"])
            emptied = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(text, max(5, len(text) // 50))]
        yield {"type": "content_block_start", "index": index, "content_block": block | emptied}
        yield from [INSIDE_CALL] * (block["type"] == "tool_use")
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield from [END_OF_TEXT] * (block["type"] == "text")
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage["output_tokens"]}}
    yield {"type": "message_stop"}


class Messages:
    def validate(self, request):
        waiting, ids = [], []
        for turn in request["messages"]:
            blocks = turn["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            require(blocks, "a message is empty")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(sorted(map(str, answered)) == sorted(waiting), "each call needs its result, before other blocks")
            require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "a result answers no call")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += waiting
            require(len(set(ids)) == len(ids), "a call has no id of its own")
            for position, block in enumerate(blocks):
                require(block["type"] != "text" or block["text"].strip(), "a text block is empty")
                require(block["type"] != "compaction" or block["content"], "a compaction block is empty")
                if block["type"] == "tool_use":
                    require_sound_call(block["name"], json.dumps(block["input"]))
                elif block["type"] == "thinking":
                    require(block["signature"] == signature(block["thinking"], blocks[:position]), "bad signature")
        require(not waiting, "a call was not answered")

    def whole(self, says, request):
        blocks = []
        if says.thinking:
            blocks.append({"type": "thinking", "thinking": says.thinking, "signature": signature(says.thinking, [])})
        if says.hosted:
            blocks.append({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})
            blocks.append({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []})
        blocks += [{"type": "text", "text": says.text}] * bool(says.text)
        for call in says.calls:
            own = {"id": call.id or f"toolu_{uuid4().hex[:9]}", "name": call.name, "input": as_value(call.arguments)}
            blocks.append({"type": "tool_use", **own, **call.extra})
        return message(blocks, "max_tokens" if says.cut else "tool_use" if says.calls else "end_turn", says.tokens)

    def events(self, says, request):
        return events_of(self.whole(says, request), [call.arguments for call in says.calls])
