"""Gemini 3 refuses a history in which the first call of a turn has no thought signature.

Google's own endpoint puts it on the call, as `extra_content`. OpenRouter puts it in the message's
`reasoning_details`, under the call's id.
"""

from proxy.core.model.reply import Call, ToolResult, Turn, new_id
from proxy.dialects.chat.wire import write_call
from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.odd_calls import UNSIGNED

_FORMAT = "google-gemini-v1"


def delivered_calls(delivery: Delivery, position: int, model: str) -> tuple[list[Json], list[Json]]:
    """One choice's calls, and the reasoning details that the client needs beyond the first attempt's."""
    first, going = delivery.attempts[0].turns[position], delivery.endings[position].calls
    entries = [write_call(call) for call in going]
    if not entries:
        return [], []
    leading = first.calls[0].wire if first.calls else None
    if leading and "extra_content" in leading:
        entries[0].setdefault("extra_content", leading["extra_content"])
    if _take_signed_id(entries, going, first):
        return entries, []
    retries = [reply.turns[0] for reply in delivery.attempts[1:]]
    added = _issued_for(going[0], retries) or _stand_in(entries[0], going[0], first, model)
    return entries, _numbered_after(first, added)


def sign_past_turn(message: Json, turn: Turn, answers: list[ToolResult], model: str) -> None:
    """Makes the signatures fit the calls of a re-prompt's assistant message."""
    entries = message.get("tool_calls")
    if not entries:
        return
    new_ids = {answer.original.id: answer.call.id for answer in answers}
    details = [_renamed(detail, new_ids) for detail in details_of(turn)]
    details += _numbered_after(turn, _stand_in(entries[0], answers[0].call, turn, model))
    if details:
        message["reasoning_details"] = details


def with_stand_in(message: Json, model: str) -> Json:
    """For a past turn whose signature the app has lost, or that another model wrote."""
    calls, details = objects(message.get("tool_calls")), objects(message.get("reasoning_details"))
    if not calls or any(detail.get("id") == calls[0].get("id") for detail in details):
        return message
    extra = object_at(calls[0], "extra_content")
    if text_at(object_at(extra, "google"), "thought_signature"):
        return message
    first = calls[0] | {"extra_content": extra | {"google": {"thought_signature": UNSIGNED}}}
    signed = message | {"tool_calls": [first, *calls[1:]]}
    if "google/gemini" in model:
        signed["reasoning_details"] = [*details, _unsigned_detail(first)]
    return signed


def _unsigned_detail(entry: Json) -> Json:
    return {"type": "reasoning.encrypted", "data": UNSIGNED, "id": entry.get("id"), "format": _FORMAT}


def details_of(turn: Turn) -> list[Json]:
    return objects(turn.wire.get("reasoning_details")) if turn.wire else []


def _take_signed_id(entries: list[Json], going: list[Call], first: Turn) -> bool:
    """A client that streams has the first attempt's signature, so a retry's first call takes the id that it names."""
    named = {text_at(detail, "id") for detail in details_of(first)}
    signed = next((call for call in first.calls if call.id in named), None)
    if signed is None:
        return False
    if not any(call.wire is signed.wire and call.id == signed.id for call in going):
        for entry in entries[1:]:
            if entry["id"] == signed.id:
                entry["id"] = new_id()
        entries[0]["id"] = signed.id
    return True


def _issued_for(call: Call, turns: list[Turn]) -> list[Json]:
    """The signature that came with a retry's call."""
    for turn in turns:
        for own in turn.calls:
            if own.wire is call.wire:
                return [detail | {"id": call.id} for detail in details_of(turn) if detail.get("id") == own.id]
    return []


def _stand_in(entry: Json, call: Call, turn: Turn, model: str) -> list[Json]:
    """Signs a call that toolmend made from text: in its entry, or else with the details that are returned."""
    if call.wire is not None:
        return []
    is_openrouter = any(detail.get("format") == _FORMAT for detail in details_of(turn))
    is_gemini = "gemini" in model.lower() or "google" in object_at(turn.wire, "extra_content")
    if is_gemini and not is_openrouter:
        entry.setdefault("extra_content", {"google": {"thought_signature": UNSIGNED}})
    # Vertex names its models as OpenRouter does, so that name gets both forms.
    if is_openrouter or "google/gemini" in model:
        return [_unsigned_detail(entry)]
    return []


def _numbered_after(turn: Turn, added: list[Json]) -> list[Json]:
    # A client merges streamed details that share an index.
    return [detail | {"index": index} for index, detail in enumerate(added, len(details_of(turn)))]


def _renamed(detail: Json, new_ids: dict[str, str]) -> Json:
    old_id = text_at(detail, "id")
    return detail | {"id": new_ids[old_id]} if old_id in new_ids else detail
