"""A shop's tools, and conversations with it in each API's form."""

import json

from tests.support.gemini_provider import SIGNATURE
from tests.support.script import call
from tests.support.sdks import Gemini
from tests.support.tools import tool

GET_ORDER = tool("get_order", ["id"], id="string")
REFUND = tool("refund", ["order_id", "amount"], order_id="string", amount="number", reason="string")
ASK = tool("ask_user", ["question"], question="string")
TOOLS = (GET_ORDER, REFUND, ASK)

WITHIN_TOTAL = {
    "name": "within-total",
    "check": 'calls.exists(c, c.name == "get_order" && c.result.id == args.order_id && args.amount <= c.result.total)',
    "message": "Look the order up first.",
}
IN_ALL = {
    "name": "in-all",
    "check": 'calls.filter(c, c.name == "refund").map(c, c.args.amount).sum() + args.amount <= 40',
}
LIMIT = {"name": "limit", "check": "args.amount <= 100", "message": "Over 100 needs a manager.", "on_fail": "deny"}

LOOK_UP = call("get_order", id="A-17")
FOUND = (LOOK_UP, {"id": "A-17", "total": 40})


def refund(amount, order_id="A-17", **more):
    return call("refund", order_id=order_id, amount=amount, **more)


def policy(*rules, name="refund", **options):
    """A document with no schema."""
    return {"name": name, "policy": {"rules": list(rules), **options}}


def history(api, *steps):
    """A step is the user's words, or a call with its result."""
    items = [{"role": "user", "content": "Please help."}]
    for number, step in enumerate(steps):
        if isinstance(step, str):
            items += [{"role": "assistant", "content": "Go on."}, {"role": "user", "content": step}]
            continue
        made, result = step
        items += _exchange(api, f"past{number}", made, result if isinstance(result, str) else json.dumps(result))
    return Gemini.contents_of(items) if api == "gemini" else items


def _exchange(api, id, made, result):
    function = {"name": made.name, "arguments": made.arguments}
    if api == "responses":
        return [
            {"type": "function_call", "call_id": id, **function},
            {"type": "function_call_output", "call_id": id, "output": result},
        ]
    if api == "ollama":
        entry = {"function": function | {"arguments": json.loads(made.arguments)}}
        return [
            {"role": "assistant", "tool_calls": [entry]},
            {"role": "tool", "tool_name": made.name, "content": result},
        ]
    if api == "gemini":
        part = {"functionCall": {"name": made.name, "args": json.loads(made.arguments)}, "thoughtSignature": SIGNATURE}
        answer = {"functionResponse": {"name": made.name, "response": {"output": result}}}
        return [{"role": "model", "parts": [part]}, {"role": "user", "parts": [answer]}]
    if api == "messages":
        use = {"type": "tool_use", "id": id, "name": made.name, "input": json.loads(made.arguments)}
        return [
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]},
        ]
    return [
        {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": result},
    ]


def shop(play, policies, *replies, past=(), **options):
    return play(*replies, tools=TOOLS, policies=policies, said=history(play.api, *past), **options)


def amounts(played):
    return [arguments.get("amount") for _, arguments in played.calls]
