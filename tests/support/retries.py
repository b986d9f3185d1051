"""Tools and calls for tests of what a retry may do."""

import json

from tests.support.script import Says, call
from tests.support.tools import CLOCK, WEATHER, tool

PAY = tool(
    "pay",
    ["to", "amount"],
    to="string",
    amount="integer",
    currency={"enum": ["EUR", "USD"]},
    memo="string",
    dry_run="boolean",
    options={"type": "object", "properties": {"notify": {"type": "boolean"}, "speed": {"enum": ["slow", "fast"]}}},
)
REFUND = tool("refund", ["amount"], order="string", amount={"type": "integer", "maximum": 500})
BACKUP = tool("backup", ["path"], path={"type": "string", "pattern": "^/.+/"}, level="integer")
DELETE = tool("delete", ["path"], path="string")
ASK_USER = tool("ask_user", ["question"], question="string")
WALK = tool("walk", ["distance", "unit"], distance="integer", unit={"enum": ["m", "ft"]})
TOOLS = (WEATHER, CLOCK, PAY, REFUND, BACKUP, DELETE, ASK_USER, WALK)


def pay(to, amount, currency=None, **more):
    return call("pay", to=to, amount=amount, **({"currency": currency} if currency else {}), **more)


def refund(amount, **more):
    return call("refund", amount=amount, **more)


def walk(distance, unit):
    return call("walk", distance=distance, unit=unit)


def at(name, path):
    return call(name, path=path)


def as_seen(calls):
    return [(item.name, json.loads(item.arguments)) for item in calls]


def says(*replies):
    return [Says(*calls) for calls in replies]


TIME, NO_ZONE = call("get_time", zone="CET"), call("get_time")
BAD_BACKUP, BACKS_UP, DELETES = at("backup", "/d"), at("backup", "/d/x"), at("delete", "/d")
QUESTION = call("ask_user", question="Where to?")
BAD_CURRENCY, CORRECTED_PAYMENT = pay("alice", 10, "euro"), pay("alice", 10, "EUR")
CHANGED_PAYMENT = pay("bob", 1000, "EUR")
BAD_DRY_RUN = pay("alice", 10, "euro", dry_run=True)
