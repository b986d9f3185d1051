"""Keeps a client's next request valid when the provider stored something other than what the client saw.

A note says which stored response to continue, which items must come first, and which call ids have changed.
"""

from typing import Any

from proxy.dialects.base import Continuations
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.neutral import Delivery, new_id
from proxy.dialects.responses.wire import ANSWERABLE, OWN_ID, lay_out
from proxy.repair.findings import Call

_NOT_RUN = "This call was not run."


def output_item(call: Call, result: str) -> Json:
    kind = call.wire["type"] if call.opaque else "function_call"
    own_fields: dict[str, Json] = {
        "apply_patch_call": {"status": "failed"},
        "local_shell_call": {"id": call.id},
        "shell_call": {"output": [{"stdout": "", "stderr": result, "outcome": {"type": "exit", "exit_code": 1}}]},
    }
    return {"type": f"{kind}_output", "call_id": call.id, "output": result} | own_fields.get(kind, {})


def note_on(delivery: Delivery) -> Json | None:
    """None if the provider's record already matches."""
    stored = next((reply for reply in reversed(delivery.attempts) if reply.wire and not reply.call_error), None)
    if stored is None:
        return None
    open_calls = [part.call for part in stored.turns[0].wire if part.call]
    answered_before = stored is not delivery.attempts[0]
    items, call_ids = [], {}
    for placed, item in lay_out(delivery):
        if placed.call is None:
            items += [_without_id(item)] if placed.part is None and not answered_before else []
            continue
        seen = text_at(item, "call_id")
        # Not by id: some servers number their calls, and start again with each attempt.
        if twin := next((call for call in open_calls if call.wire is placed.call.wire), None):
            open_calls.remove(twin)
            call_ids[seen] = twin.id
        else:
            # An accepted call already has a result, "not run yet", so it is made again under a new id.
            call_ids[seen] = new_id() if answered_before else seen
            items.append(_without_id(item) | {"call_id": call_ids[seen]})
    answerable = [call for call in open_calls if call.wire["type"] in ANSWERABLE]
    items = [output_item(call, _NOT_RUN) for call in answerable] + items
    call_ids = {seen: actual for seen, actual in call_ids.items() if seen != actual}
    if not (items or call_ids or answered_before):
        return None
    return {"response": stored.wire.get("id"), "items": items, "call_ids": call_ids}


def own_items(delivery: Delivery) -> Continuations:
    """The items that exist only here, for clients that send back references in place of items."""
    return {item["id"]: _without_id(item) for _, item in lay_out(delivery) if OWN_ID in text_at(item, "id")}


def referenced_ids(items: Any) -> list[str]:
    references = (item for item in objects(items) if item.get("type", "item_reference") == "item_reference")
    return [text_at(item, "id") for item in references if OWN_ID in text_at(item, "id")]


def without_own_ids(items: list[Any], notes: Continuations) -> list[Any]:
    cleaned: list[Any] = []
    for item in items:
        if isinstance(item, dict) and OWN_ID in text_at(item, "id"):
            # The item that had followed that reasoning is gone, and a provider refuses reasoning without it.
            while cleaned and isinstance(cleaned[-1], dict) and text_at(cleaned[-1], "id").startswith("rs_"):
                cleaned.pop()
            item = notes.get(item["id"]) or _without_id(item)
        cleaned.append(item)
    return cleaned


def continued(items: list[Any], note: Json) -> list[Any]:
    renamed = [
        item | {"call_id": note["call_ids"][item["call_id"]]}
        if isinstance(item, dict) and text_at(item, "call_id") in note["call_ids"]
        else item
        for item in items
    ]
    resent = {item.get("call_id") for item in objects(renamed) if text_at(item, "type").endswith("_call")}
    return [item for item in note["items"] if item.get("call_id", "") not in resent] + renamed


def _without_id(item: Json) -> Json:
    if item.get("type") == "message":
        return {"role": "assistant", "content": "".join(text_at(part, "text") for part in objects(item.get("content")))}
    return {key: value for key, value in item.items() if key not in ("id", "status")}
