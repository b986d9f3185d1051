"""Policies that guard refunds, and steps that their tests take."""

import json

from tests.support.script import Says, Sends
from tests.support.server import eventually
from tests.support.shop import TOOLS

LARGE = {"name": "large", "check": "args.amount <= 250", "on_fail": "approve", "message": "A manager decides."}
DAILY = {
    "name": "daily",
    "sum": "args.amount",
    "per": "caller.user",
    "within": "24h",
    "max": 500,
    "message": "Too much.",
}
HELD = "That needs approval first, and has not been done. Ask me again once it is approved."
OVER = "I can't do that. Too much."
SECRET = "whsec_" + "c2VjcmV0" * 4
YES = Sends({"ok": True})
SCHEMALESS = {"name": "refund"}


def no(message=None):
    return Sends({"ok": False} | ({"message": message} if message else {}))


def as_caller(user, **more):
    return {"x-toolmend-caller": json.dumps({"user": user, **more})}


def pay(client, provider, *calls, user="ann", **options):
    """One request in which the model makes those calls. Gives what the app saw."""
    provider.play(Says(*calls))
    client.history = [{"role": "user", "content": "Please help."}]
    return client.ask(*TOOLS, extra_headers=as_caller(user) if user else {}, **options)


def paid(seen):
    return [arguments["amount"] for _, arguments in seen.calls]


def waiting(app, count=1):
    def listed():
        found = app.admin("GET", "approvals").raise_for_status().json()["data"]
        return len(found) >= count and found

    return eventually(listed) if count else app.admin("GET", "approvals").json()["data"]


def decide(app, approval, verb="approve", **options):
    return app.admin("POST", f"approvals/{approval['id']}/{verb}", **options)


def used(app):
    """By limit and share."""
    limits = app.admin("GET", "limits").raise_for_status().json()["data"]
    return {(limit["limit"], share["per"]): share["used"] for limit in limits for share in limit["shares"]}
