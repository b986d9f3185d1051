"""Output items, to and from parts. Whole and streamed replies share this."""

import time

from proxy.dialects.call_errors import call_error_in
from proxy.dialects.envelope import Json, arguments_text, object_at, objects, text_at
from proxy.dialects.neutral import Delivery, Finish, Reply, Turn, new_id
from proxy.dialects.ordered import Part, Placed, first_parts, place
from proxy.repair.findings import Call

# Item ids that toolmend makes up carry this, so that they can be taken out when a client sends them back.
OWN_ID = "_toolmend"

ANSWERABLE = ("function_call", "custom_tool_call", "apply_patch_call", "local_shell_call", "shell_call")
_RUN_BY_THE_CLIENT = (*ANSWERABLE, "computer_call", "mcp_approval_request")
_REASONS: dict[str, Finish] = {"max_output_tokens": "limit", "content_filter": "filtered"}


def new_part(item: Json) -> Part:
    kind = item.get("type")
    if kind in _RUN_BY_THE_CLIENT and not _runs_in_a_container(item):
        return Part("call", item)
    return Part("text" if kind == "message" else "reasoning" if kind == "reasoning" else "other", item)


def _runs_in_a_container(item: Json) -> bool:
    return text_at(object_at(item, "environment"), "type") not in ("", "local")


def text_of(item: Json) -> str:
    return "".join(text_at(content, "text") for content in objects(item.get("content")) if _is_text(content))


def _is_text(content: Json) -> bool:
    return content.get("type") == "output_text"


def read_reply(response: Json, parts: list[Part], *, in_conversation: bool) -> Reply:
    calls = []
    for part in parts:
        if part.kind == "call":
            item = part.wire
            arguments = arguments_text(item.get("arguments")) or part.written.getvalue()
            call_id, opaque = text_at(item, "call_id") or new_id(), item["type"] != "function_call"
            part.call = Call(text_at(item, "name"), arguments, call_id, text_at(item, "namespace"), opaque, wire=item)
            calls.append(part.call)
    finish: Finish = "calls" if calls else "stop"
    if response.get("status") == "incomplete":
        finish = _REASONS.get(text_at(object_at(response, "incomplete_details"), "reason"), "limit")
    turn = Turn("".join(part.text for part in parts), calls, finish, wire=parts)
    turn.repeatable = not in_conversation and not any(_cannot_be_repeated(part.wire) for part in parts)
    call_error = call_error_in(response) if response.get("error") else None
    return Reply([turn], object_at(response, "usage") or None, call_error, response)


def _cannot_be_repeated(item: Json) -> bool:
    kind = text_at(item, "type")
    called_by_code = object_at(item, "caller").get("type", "direct") != "direct"
    has_run = kind not in ANSWERABLE and kind.endswith(("_call", "_output", "_request", "program"))
    return called_by_code or has_run or _runs_in_a_container(item)


def lay_out(delivery: Delivery) -> list[tuple[Placed, Json]]:
    """The client's output. Worked out once, because it makes up ids."""
    if delivery.layout is None:
        parts = first_parts(delivery)
        paired = any(part.kind == "reasoning" for reply in delivery.attempts for part in reply.turns[0].wire or ())
        placed = place(parts, delivery.endings[0])
        delivery.layout = [(item, write_item(item) | (_paired_ids(item) if paired else {})) for item in placed]
    return list(delivery.layout)


def _paired_ids(placed: Placed) -> Json:
    """A provider takes a reasoning item back only with the items that followed it, and the reverse.

    The client has the first attempt's reasoning, so a retry's call takes the ids of the call that it replaces.
    """
    call, original = placed.call, placed.part.call if placed.part else None
    if not call or not call.wire or (original and call.wire is original.wire):
        return {}
    if original and original.wire["type"] == call.wire["type"]:
        return {"id": original.wire.get("id"), "call_id": original.id}
    return {"id": _own_id(text_at(call.wire, "id").partition("_")[0][:4])}


def write_item(placed: Placed) -> Json:
    if call := placed.call:
        return call_item(call)
    if placed.part is None:
        content: list[Json] = [{"type": "output_text", "text": placed.text, "annotations": []}]
        return {"type": "message", "id": _own_id("msg"), "role": "assistant", "status": "completed", "content": content}
    part = placed.part
    if part.kind == "text" and not part.closed:
        text = part.text if placed.text is None else placed.text
        return part.wire | {
            "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        }
    return part.wire if placed.text is None else with_text(part.wire, placed.text)


def call_item(call: Call) -> Json:
    if call.opaque:
        return dict(call.wire)
    item = call.wire or {"type": "function_call", "id": _own_id("fc"), "status": "completed"}
    item = item | {"call_id": call.id, "name": call.name, "arguments": call.arguments}
    item |= {"status": "completed"} if item.get("status") == "in_progress" else {}
    return item | ({"namespace": call.namespace} if call.namespace else {})


def with_text(message: Json, text: str) -> Json:
    contents = []
    for content in objects(message.get("content")):
        if _is_text(content):
            length = len(text_at(content, "text"))
            content, text = (
                content | {"text": text[:length]} | ({"logprobs": []} if content.get("logprobs") else {}),
                text[length:],
            )
        contents.append(content)
    return message | {"content": contents}


def final_response(shell: Json, delivery: Delivery) -> Json:
    first, ending = delivery.attempts[0], delivery.endings[0]
    response = shell | {"output": [item for _, item in lay_out(delivery)]}
    if delivery.report is None:
        return response
    reasons = {finish: reason for reason, finish in _REASONS.items()}
    if ending.finish not in reasons:
        response |= {"status": "completed", "incomplete_details": None}
    elif ending.finish != first.turns[0].finish:
        response |= {"status": "incomplete", "incomplete_details": {"reason": reasons[ending.finish]}}
    response.pop("output_text", None)
    return response | {"error": None, "usage": delivery.usage, "toolmend": delivery.report}


def made_up_response(model: str) -> Json:
    head = {"id": f"resp{OWN_ID}{new_id(24)}", "object": "response", "created_at": int(time.time()), "model": model}
    return head | {"status": "in_progress", "output": []}


def _own_id(prefix: str) -> str:
    return f"{prefix or 'fc'}{OWN_ID}{new_id(24)}"
