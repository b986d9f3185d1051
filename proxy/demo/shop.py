"""The rest of the demo's day: a shop's assistant, with rules, typed answers and a history that needs healing."""

import json
import random
from collections.abc import Iterator
from typing import Any

from proxy.demo.script import Scene, tool_of

_ORDER = {"type": "string", "pattern": r"^A-\d+$", "description": "The order's id, such as A-17."}
_LOOKUPS = {
    "get_order": "Look an order up.",
    "get_invoice": "Fetch an order's invoice.",
    "track_parcel": "Say where an order's parcel is.",
    "cancel_order": "Cancel an order that has not shipped.",
    "resend_receipt": "Send an order's receipt again.",
    "print_return_label": "Print a label for returning an order.",
    "list_order_items": "List what an order holds.",
}
TOOLS = [
    *(tool_of(name, description, ["order_id"], order_id=_ORDER) for name, description in _LOOKUPS.items()),
    tool_of(
        "refund",
        "Pay money back for an order.",
        ["order_id", "amount"],
        order_id=_ORDER,
        amount={"type": "number", "exclusiveMinimum": 0, "description": "The amount, in euros."},
    ),
    tool_of(
        "book_delivery",
        "Book a delivery for an order.",
        ["order_id", "slot"],
        order_id=_ORDER,
        slot={"enum": ["morning", "evening"], "description": "When the parcel should come."},
        note={"type": "string", "description": "A line for the driver."},
    ),
]
POLICIES = {
    "refund": {
        "rules": [
            {
                "name": "looked-up-first",
                "check": 'calls.exists(c, c.name == "get_order" && c.result.id == args.order_id)',
                "message": "Look the order up first.",
            },
            {
                "name": "refund-limit",
                "check": "args.amount <= 500",
                "message": "Refunds above 500 euros need a manager.",
                "on_fail": "deny",
            },
            {"name": "small-refund", "check": "args.amount <= 50", "mode": "shadow"},
        ]
    }
}
SUMMARY = tool_of(
    "CallSummary",
    "What a customer's call was about.",
    ["topic", "mood"],
    topic={"type": "string"},
    mood={"enum": ["calm", "upset"]},
)


def traffic(hour: int, chance: random.Random) -> Iterator[Scene]:
    """Each kind of scene comes round every few hours."""
    order = f"A-{chance.randint(10, 99)}"
    for name in [list(_LOOKUPS)[hour % len(_LOOKUPS)], chance.choice(list(_LOOKUPS))]:
        yield Scene(name, (_json(order_id=order),), "large-model")
    yield from [*_refunds(order), *_mishaps(order), *_summaries()][hour % 4 :: 4]


def _refunds(order: str) -> list[Scene]:
    looked_up = ("get_order", _json(order_id=order), _json(id=order, total=900))
    small, large, huge = (_json(order_id=order, amount=amount) for amount in (20, 120, 900))
    return [
        Scene("refund", (small,), past_call=looked_up),
        Scene("refund", (large,), "large-model", past_call=looked_up),
        Scene("refund", (huge,), past_call=looked_up),
        Scene("refund", (small, _json(order_id=order)), retry_tool="get_order"),
    ]


def _mishaps(order: str) -> list[Scene]:
    at_noon = _json(order_id=order, slot="noon", note="Ring twice.")
    reworded = _json(order_id=order, slot="morning", note="Please ring twice.")
    cut_off = ("get_order", '{"order_id": "A-', "Error: the arguments are not JSON.")
    return [
        Scene("book_delivery", (at_noon, reworded)),
        Scene("track_parcel", (_json(order_id=order),), past_call=cut_off),
        Scene("cancel_order", ("{}",), retry_words="Which order would you like to cancel?"),
        Scene("GetInvoice", (_json(order_id=order),)),
    ]


def _summaries() -> list[Scene]:
    name, good = SUMMARY["name"], _json(topic="A late parcel", mood="upset")
    texts = [(good,), (f"Here it is:\n```json\n{good}\n```",), (good.replace("upset", "angry"), good), (good,)]
    return [Scene(name, said, answer_schema=SUMMARY["parameters"]) for said in texts]


def _json(**fields: Any) -> str:
    return json.dumps(fields)
