"""Keeps a client's next request valid when the provider stored something other than what the client saw.

A continuation says which stored `response` to continue, which `items` must come first, and which `call_ids` have
changed. It is stored under those three keys. `stored_as_functions` lists the calls that the client saw as custom calls.
"""

from typing import Any

from proxy.core.model.reply import Call, new_id
from proxy.dialects.base import Continuations
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.responses.layout import Layout
from proxy.dialects.responses.stored import marked
from proxy.dialects.responses.wire import ANSWERABLE, OWN_ID, is_plain_reasoning

_NOT_RUN = "This call was not run."


def output_item(call: Call, result: str) -> Json:
    kind = call.wire["type"] if call.opaque else "function_call"
    own_fields: dict[str, Json] = {
        "apply_patch_call": {"status": "failed"},
        "local_shell_call": {"id": call.id},
        "shell_call": {"output": [{"stdout": "", "stderr": result, "outcome": {"type": "exit", "exit_code": 1}}]},
    }
    return {"type": f"{kind}_output", "call_id": call.id, "output": result} | own_fields.get(kind, {})


def continuation_of(delivery: Delivery, layout: Layout) -> Json | None:
    """How the response that the provider stored last differs from what the client saw. None if they match."""
    stored = next((reply for reply in reversed(delivery.attempts) if reply.wire and not reply.call_error), None)
    if stored is None:
        return None
    is_retry = stored is not delivery.attempts[0]

    unseen_calls: list[Call] = [part.call for part in stored.turns[0].wire if part.call]
    unstored_items: list[Json] = []
    call_ids: dict[str, str] = {}
    stored_as_functions: list[str] = []
    for placed, item in layout.items():
        if not placed.call:
            # After a retry, the provider has the model's own last words.
            if placed.part is None and not is_retry:
                unstored_items.append(_without_id(item))
            continue

        seen_id = text_at(item, "call_id")
        # Not by id: some servers number their calls, and start again with each attempt.
        if twin := next((call for call in unseen_calls if call.wire is placed.call.wire), None):
            unseen_calls.remove(twin)
            stored_id = twin.id
            if twin.wire["type"] != item["type"]:
                stored_as_functions.append(stored_id)
        else:
            # Its id may be one that a re-prompt has already answered, so it is stored under a new one.
            stored_id = new_id() if is_retry else seen_id
            unstored_items.append(_without_id(item) | {"call_id": stored_id})
        if stored_id != seen_id:
            call_ids[seen_id] = stored_id

    unanswered = [call for call in unseen_calls if call.wire["type"] in ANSWERABLE]
    items = [output_item(call, marked(_NOT_RUN, call.id)) for call in unanswered] + unstored_items
    if not (items or call_ids or stored_as_functions or is_retry):
        return None
    continuation = {"response": stored.wire.get("id"), "items": items, "call_ids": call_ids}
    return continuation | {"stored_as_functions": stored_as_functions}


def own_items(layout: Layout) -> Continuations:
    """The items that exist only here, for clients that send back references in place of items."""
    return {item["id"]: _without_id(item) for item in layout.values() if _is_own(item)}


def referenced_ids(items: Any) -> list[str]:
    references = (item for item in objects(items) if item.get("type", "item_reference") == "item_reference")
    return [item["id"] for item in references if _is_own(item)]


def without_own_ids(items: list[Any], continuations: Continuations) -> list[Any]:
    cleaned: list[Any] = []
    for item in items:
        if not _is_own(item):
            cleaned.append(item)
            continue
        # The item that had followed that reasoning is gone, and a provider refuses reasoning without it.
        while cleaned and _field_of(cleaned[-1], "id").startswith("rs_") and not is_plain_reasoning(cleaned[-1]):
            cleaned.pop()
        cleaned.append(continuations.get(item["id"]) or _without_id(item))
    return cleaned


def continued(items: list[Any], continuation: Json) -> list[Any]:
    stored_as_functions = continuation.get("stored_as_functions", [])
    renamed = []
    for item in items:
        seen_id = _field_of(item, "call_id")
        if seen_id and seen_id in continuation["call_ids"]:
            item = item | {"call_id": continuation["call_ids"][seen_id]}
        if _field_of(item, "type") == "custom_tool_call_output" and item.get("call_id") in stored_as_functions:
            item = item | {"type": "function_call_output"}
        renamed.append(item)

    resent = {_field_of(item, "call_id") for item in renamed if _field_of(item, "type").endswith("_call")}
    return [item for item in continuation["items"] if item.get("call_id") not in resent] + renamed


def _is_own(item: Any) -> bool:
    return OWN_ID in _field_of(item, "id")


def _field_of(item: Any, key: str) -> str:
    return text_at(item, key) if isinstance(item, dict) else ""


def _without_id(item: Json) -> Json:
    if item.get("type") == "message":
        # llama.cpp refuses an assistant's item that has no type.
        text = "".join(text_at(part, "text") for part in objects(item.get("content")))
        return {"type": "message", "role": "assistant", "content": text}
    return {key: value for key, value in item.items() if key not in ("id", "status")}
