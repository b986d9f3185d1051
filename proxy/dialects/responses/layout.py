"""The response that the client gets: its items, their ids, and how it ends."""

from proxy.dialects.delivery import Delivery
from proxy.dialects.envelope import Json, text_at
from proxy.dialects.parts import Part, Placed, first_parts, place
from proxy.dialects.responses import wire

Layout = dict[Placed, Json]

_INCOMPLETE_REASONS = {"limit": "max_output_tokens", "filtered": "content_filter"}


def lay_out(delivery: Delivery) -> Layout:
    """The client's output, in order. The same each time, down to the ids that it makes up."""
    has_reasoning = any(part.kind == "reasoning" for reply in delivery.attempts for part in reply.turns[0].wire or ())
    has_phases = any(part.wire.get("phase") for part in first_parts(delivery))
    layout = {}
    for position, placed in enumerate(place(first_parts(delivery), delivery.endings[0])):
        unique = f"{delivery.nonce}{position}"
        layout[placed] = wire.write_item(placed, unique)
        if has_phases and not placed.part and not placed.call:
            layout[placed]["phase"] = "final_answer"
        if has_reasoning and wire.OWN_ID not in text_at(layout[placed], "id"):
            layout[placed] = layout[placed] | _own_id(placed, first_parts(delivery), unique)
    return layout


def _own_id(placed: Placed, first: list[Part], unique: str) -> Json:
    """A provider takes a reasoning item back only with the items that followed it, and the reverse.

    The client has the first attempt's reasoning, so a retry's call gets an id of ours, which never goes upstream.
    """
    call = placed.call
    if not call or not call.wire or any(call.wire is part.wire for part in first):
        return {}
    prefix = text_at(call.wire, "id").partition("_")[0][:4]
    return {"id": wire.own_id(prefix or "fc", unique)}


def final_response(shell: Json, delivery: Delivery, layout: Layout) -> Json:
    response = shell | {"output": list(layout.values())}
    if delivery.is_untouched:
        return response
    response.pop("output_text", None)
    return response | {"error": None} | _status_fields(delivery) | {"usage": delivery.usage} | delivery.report_field


def _status_fields(delivery: Delivery) -> Json:
    finish = delivery.endings[0].finish
    if source := delivery.broken_off_by(0):
        response = source.reply.wire
        return {key: response.get(key) for key in ("status", "incomplete_details", "error")}
    if finish in ("stop", "calls"):
        return {"status": "completed", "incomplete_details": None}
    if finish == delivery.attempts[0].turns[0].finish:
        return {}
    return {"status": "incomplete", "incomplete_details": {"reason": _INCOMPLETE_REASONS.get(finish, "error")}}
