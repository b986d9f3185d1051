"""Responses, as a strict provider that stores its replies speaks it."""

import itertools
import json
from uuid import uuid4

from tests.support.chat_provider import require_sound_call
from tests.support.script import END_OF_TEXT, INSIDE_CALL, pieces, require

_CALLS = ("function_call", "custom_tool_call")


def new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def response(output, tokens=(100, 10), **fields):
    head = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens)}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    echoed = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return head | echoed | {"output": output, "usage": usage} | fields


def events_of(whole):
    numbers = itertools.count()
    for event in _unnumbered(whole):
        yield event | {"sequence_number": next(numbers)} if isinstance(event, dict) else event


def _unnumbered(whole):
    yield {"type": "response.created", "response": whole | {"output": [], "status": "in_progress", "usage": None}}
    for index, item in enumerate(whole["output"]):
        at = {"item_id": item["id"], "output_index": index}
        emptied = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": item | emptied}
        if item["type"] == "message":
            at, part = at | {"content_index": 0}, item["content"][0]
            yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
            for piece in pieces(part["text"]):
                yield {"type": "response.output_text.delta", **at, "delta": piece, "logprobs": []}
            yield END_OF_TEXT
            yield {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []}
            yield {"type": "response.content_part.done", **at, "part": part}
        elif item["type"] == "function_call":
            yield INSIDE_CALL
            for piece in pieces(item["arguments"], max(5, len(item["arguments"]) // 50)):
                yield {"type": "response.function_call_arguments.delta", **at, "delta": piece}
            yield {"type": "response.function_call_arguments.done", **at, "arguments": item["arguments"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}


def _follows_plain_reasoning(items):
    said = (item for item in reversed(items) if item.get("type") not in _CALLS and item.get("role") != "assistant")
    last = next(said, {})
    return last.get("type") == "reasoning" and bool(last.get("content"))


class Responses:
    def __init__(self):
        self.histories = {}
        """Everything up to and including each stored response, and each conversation."""
        self._issued, self._stored, self._follows = {}, set(), {}
        self._responses, self._inputs = {}, {}

    def history(self, request):
        earlier = request.get("previous_response_id")
        require(earlier is None or earlier in self.histories, "previous_response_id is unknown")
        given = request["input"]
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return self.histories.get(earlier or request.get("conversation"), []) + list(map(self._resolved, given))

    def _resolved(self, item):
        if item.get("type") != "item_reference":
            return item
        require(item["id"] in self._stored, "a reference names no stored item")
        return self._issued[item["id"]]

    def validate(self, request):
        items, waiting, kinds = self.history(request), [], {}
        ids = [item.get("id") for item in items]
        for position, item in enumerate(items):
            kind, own_id = item.get("type", "message"), item.get("id")
            require(own_id is None or own_id in self._issued or kind.endswith("_output"), "an item's id is unknown")
            is_toolmends_own = item.get("content") == "…"
            require(not is_toolmends_own or "type" in item, "cannot determine the type of an item")
            if kind == "reasoning" and not item.get("content"):
                sealed = item.get("encrypted_content")
                require(sealed == f"sealed {own_id}" if sealed else own_id in self._stored, "reasoning can't be read")
                paired = any(self._follows.get(following) == own_id for following in ids[position + 1 : position + 2])
                require(paired or {"type": "item_reference", "id": own_id} in request["input"], "reasoning is alone")
            require(self._follows.get(own_id) in (None, *ids), "an item came without its reasoning")
            if kind in _CALLS:
                require(item["call_id"] not in kinds, "a call has no id of its own")
                kinds[item["call_id"]] = kind
                if "deepseek" in request["model"]:
                    require(_follows_plain_reasoning(items[:position]), "reasoning_text must be passed back")
                waiting.append(item["call_id"])
                if kind == "function_call" and own_id not in self._stored:
                    require_sound_call(item["name"], item["arguments"])
            elif kind.removesuffix("_output") in _CALLS:
                require(item["call_id"] in waiting, "an output answers no call")
                require(kind == f"{kinds[item['call_id']]}_output", "an output is of another kind than its call")
                waiting.remove(item["call_id"])
        require(not waiting, "a call was not answered")

    def whole(self, says, request):
        output = []
        if says.thinking and "deepseek" in request["model"]:
            content = [{"type": "reasoning_text", "text": says.thinking}]
            output.append({"type": "reasoning", "id": new_id("rs"), "summary": [], "content": content})
        elif says.thinking:
            own_id, summary = new_id("rs"), [{"type": "summary_text", "text": says.thinking}]
            output.append(
                {"type": "reasoning", "id": own_id, "summary": summary, "encrypted_content": f"sealed {own_id}"}
            )
        if says.hosted:
            action = {"type": "search", "query": "q"}
            output.append({"type": "web_search_call", "id": new_id("ws"), "status": "completed", "action": action})
        if says.text:
            content = [{"type": "output_text", "text": says.text, "annotations": []}]
            own = {"id": new_id("msg"), "role": "assistant", "status": "completed", "content": content}
            output.append({"type": "message", **own})
        for call in says.calls:
            own = {"id": new_id("fc"), "call_id": call.id or new_id("call"), "status": "completed", **call.extra}
            output.append({"type": "function_call", "name": call.name, "arguments": call.arguments, **own})
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if says.cut else {}
        return self.kept(response(output, says.tokens, **cut), request)

    def kept(self, whole, request):
        output = whole["output"]
        self._issued |= {item["id"]: item for item in output}
        if output and output[0]["type"] == "reasoning" and not output[0].get("content"):
            self._follows |= {item["id"]: output[0]["id"] for item in output[1:]}
        if request.get("store") is not False:
            self._stored |= {item["id"] for item in output}
            self.histories[request.get("conversation") or whole["id"]] = self.history(request) + output
            self._responses[whole["id"]] = whole | {"previous_response_id": request.get("previous_response_id")}
            self._inputs[whole["id"]] = self.history({"input": request["input"]})
        return whole

    def read_back(self, path, after):
        """What a GET gives, two items to a page."""
        _, _, kind, own_id, *listing = path.split("/")
        if not listing:
            return self._responses[own_id]
        items = self._inputs[own_id] if kind == "responses" else self.histories[own_id]
        items = [{"id": f"in_{own_id}_{number}"} | item for number, item in enumerate(items)]
        start = [item["id"] for item in items].index(after) + 1 if after else 0
        return {"object": "list", "data": items[start : start + 2], "has_more": len(items) > start + 2}

    def events(self, says, request):
        return events_of(self.whole(says, request))


def answered_calls(provider):
    """The calls for which the provider, with what it stored, now has the app's result."""
    history = provider.dialects["responses"].history(provider.requests[-1].json)
    done = {item["call_id"] for item in history if item.get("output") == "done"}
    made = [item for item in history if item.get("type") == "function_call" and item["call_id"] in done]
    return sorted(json.loads(item["arguments"])["city"] for item in made)
