"""Output items, to and from parts. Whole and streamed replies share this."""

import time

from proxy.core.model.reply import Call, Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.call_errors import call_error_in
from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.finishes import finish_for, is_malformed_call, known_finish, stated
from proxy.dialects.odd_calls import with_wire_facts
from proxy.dialects.parts import Part, PartKind, Placed

# Item ids that toolmend makes up carry this, so that they can be taken out when a client sends them back.
OWN_ID = "_toolmend"

ANSWERABLE = ("function_call", "custom_tool_call", "apply_patch_call", "local_shell_call", "shell_call")
_RUN_BY_THE_CLIENT = (*ANSWERABLE, "computer_call", "mcp_approval_request")
UNFINISHED = ("queued", "in_progress")
# xAI reports the searches that it runs itself as custom calls.
_XAI_SEARCHES = ("x_keyword_search", "x_semantic_search", "x_user_search", "x_thread_fetch")
_KINDS: dict[str, PartKind] = {"message": "text", "reasoning": "reasoning"}


def new_part(item: Json) -> Part:
    return Part(kind_of(item), item, opaque=item.get("type") != "function_call", is_commentary=_is_commentary(item))


def _is_commentary(item: Json) -> bool:
    return item.get("phase") == "commentary"


def kind_of(item: Json) -> PartKind:
    kind = text_at(item, "type")
    if kind in _RUN_BY_THE_CLIENT and not _is_run_by_the_provider(item):
        return "call"
    return _KINDS.get(kind, "other")


def _is_run_by_the_provider(item: Json) -> bool:
    if item.get("type") == "custom_tool_call":
        return text_at(item, "name") in _XAI_SEARCHES or text_at(item, "call_id").startswith("xs_call")
    is_elsewhere = text_at(object_at(item, "environment"), "type") not in ("", "local")
    return is_elsewhere and item.get("type") != "function_call"


def text_of(item: Json) -> str:
    return "".join(text_at(content, "text") for content in objects(item.get("content")) if _is_text(content))


def _is_text(content: Json) -> bool:
    return content.get("type") == "output_text"


def read_reply(response: Json, parts: list[Part], *, in_conversation: bool) -> Reply:
    calls = [_read_call(part) for part in parts if part.kind == "call"]
    call_error = call_error_in(response) if response.get("error") else None
    cause = text_at(object_at(response, "incomplete_details"), "reason")
    if is_malformed_call(cause):
        call_error = UpstreamCallError()
    status = text_at(response, "status")
    reason = None if status in UNFINISHED else stated(status)

    if call_error:
        # A bad call is the model's fault, not a failure of the server.
        finish = finish_for(None, has_calls=bool(calls))
    elif reason == "incomplete":
        # Whatever else the reason, the reply was cut short.
        known = known_finish(cause)
        finish = "limit" if known is None or known == "stop" else known
    else:
        finish = finish_for(reason, has_calls=bool(calls))
    text = "".join(part.text for part in parts)
    turn = Turn(text, calls, finish, wire=parts, reason=reason, finish_was_stated=reason is not None)

    hosted = [part.wire for part in parts if _is_out_of_our_hands(part.wire)]
    turn.ran_hosted_tool = bool(hosted)
    turn.repeatable = not in_conversation and all(map(_is_hosted_tool_search, hosted))
    turn.has_other_content = any(part.kind == "other" for part in parts)
    turn.refusal = "".join(_refusal_in(part.wire) for part in parts if part.kind == "text")
    for part in parts:
        if part.text and not (part.is_commentary or _is_commentary(part.wire)):
            break
        turn.commentary += len(part.text)
    turn.read_reasoning = _reasoning_in
    return Reply([turn], object_at(response, "usage") or None, call_error, response)


def _reasoning_in(parts: list[Part]) -> str:
    return "".join(_reasoning_text(part.wire) or part.written.getvalue() for part in parts if part.kind == "reasoning")


def is_plain_reasoning(item: Json) -> bool:
    """An open model's reasoning stands by itself, and DeepSeek refuses a turn without it."""
    return item.get("type") == "reasoning" and bool(objects(item.get("content")))


def _reasoning_text(item: Json) -> str:
    """Gateways put an open model's whole reasoning where OpenAI puts a summary."""
    pieces = objects(item.get("content")) or objects(item.get("summary"))
    return "".join(text_at(piece, "text") for piece in pieces)


def _read_call(part: Part) -> Call:
    item = part.wire
    arguments = arguments_text(item.get("arguments"))
    if arguments in ("", part.written.getvalue()):
        arguments = part.arguments
    call_id = text_at(item, "call_id") or new_id()
    opaque = item["type"] != "function_call"
    part.call = Call(text_at(item, "name"), arguments, call_id, text_at(item, "namespace"), opaque, wire=item)
    if item["type"] == "custom_tool_call":
        part.call.custom_input = arguments_text(item.get("input")) or part.written.getvalue()
    return with_wire_facts(part.call)


def _refusal_in(message: Json) -> str:
    return "".join(text_at(content, "refusal") for content in objects(message.get("content")))


def _is_hosted_tool_search(item: Json) -> bool:
    """It has no effects, and needs no answer."""
    return text_at(item, "type").startswith("tool_search") and item.get("execution") == "server"


def _is_out_of_our_hands(item: Json) -> bool:
    kind = text_at(item, "type")
    called_by_code = object_at(item, "caller").get("type", "direct") != "direct"
    has_run = kind not in ANSWERABLE and kind.endswith(("_call", "_output", "_request", "program"))
    return called_by_code or has_run or _is_run_by_the_provider(item)


def write_item(placed: Placed, unique: str) -> Json:
    """`unique` goes into the id of an item that has none from upstream."""
    if placed.call:
        return _call_item(placed.call, unique)
    if placed.part:
        return write_part(placed.part, placed.text)
    return {"type": "message", "id": own_id("msg", unique), "role": "assistant"} | _completed_with(placed.text)


def write_part(part: Part, text: str | None) -> Json:
    """`text` is None if the part keeps its own."""
    if part.kind == "text" and not part.closed:
        return part.wire | _completed_with(part.text if text is None else text)
    if text is None:
        return part.wire
    return _with_text(part.wire, text)


def _completed_with(text: str | None) -> Json:
    return {"status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}]}


def _call_item(call: Call, unique: str) -> Json:
    if call.opaque and call.custom_input is None:
        return {**call.wire, "call_id": call.id} if "call_id" in call.wire else dict(call.wire)

    item = dict(call.wire or {"type": "function_call", "id": own_id("fc", unique), "status": "completed"})
    if call.custom_input is None:
        item["arguments"] = call.arguments
    else:
        if not call.opaque:
            # A provider refuses a function call's id on an item of another type.
            item.pop("arguments", None)
            item |= {"type": "custom_tool_call", "id": own_id("ctc", unique)}
        item["input"] = call.custom_input

    item |= {"call_id": call.id, "name": call.name}
    if item.get("status") == "in_progress":
        item["status"] = "completed"
    # A tool outside any namespace keeps the one that it was sent with: OpenAI wants that back.
    if call.namespace:
        item["namespace"] = call.namespace
    return item


def _with_text(message: Json, text: str) -> Json:
    """Each content takes as much of the text as it had, as the deltas of a stream do."""
    contents = [dict(content) for content in objects(message.get("content"))]
    start = 0
    for content in filter(_is_text, contents):
        end = start + len(text_at(content, "text"))
        content["text"] = text[start:end]
        if content.get("logprobs"):
            content["logprobs"] = []
        start = end
    return message | {"content": contents}


def made_up_response(model: str) -> Json:
    head = {"id": own_id("resp", new_id(24)), "object": "response", "created_at": int(time.time()), "model": model}
    return head | {"status": "in_progress", "output": []}


def own_id(prefix: str, unique: str) -> str:
    return f"{prefix}{OWN_ID}{unique}"
