"""Generated pairs of replies: whatever is delivered is what the model meant, and runs once.

The generator knows which call each retry stands for, and the session does not.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass

from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call
from tests.support.tools import tool

_FIELDS = {
    "to": {"type": "string"},
    "amount": {"type": "integer", "maximum": 500},
    "unit": {"enum": ["EUR", "USD"]},
    "memo": {"type": "string"},
    "dry_run": {"type": "boolean"},
}
TOOLS = [*(tool(name, ["to", "amount"], **_FIELDS) for name in ("pay", "refund")), tool("ask_user", question="string")]
POLICIES = {"refund": {"fields": {"to": {"critical": True}}}}
QUESTION = ("ask_user", {"question": "Which one?"})
_DAMAGE = {"amount": ["a lot", 900], "unit": ["euro", 7]}


@dataclass
class Intent:
    """One call that the model wants. `now` is what it wants as of its retry, or None once it has dropped it."""

    name: str
    meant: dict
    faulty: str | None
    now: dict | None = None


def _intent(chance, number):
    meant = {"to": f"person-{number}", "amount": chance.choice([5, 10, 250]), "unit": chance.choice(["EUR", "USD"])}
    meant |= {key: value for key, value in {"memo": "Rent", "dry_run": True}.items() if chance.random() < 0.5}
    faulty = chance.choice(list(_DAMAGE)) if number == 0 or chance.random() < 0.4 else None
    return Intent(chance.choice(["pay", "refund"]), meant, faulty)


def _first_try(chance, intent):
    if intent.faulty is None:
        return call(intent.name, **intent.meant)
    return call(intent.name, **intent.meant | {intent.faulty: chance.choice(_DAMAGE[intent.faulty])})


def _second_tries(chance, intent):
    """What the retry sends for this intent."""
    moves = ["as meant"] * 4 + ["silent", "shortened", "reworded", "redirected"] + (["split"] if intent.faulty else [])
    move = chance.choice(moves)
    sent = intent.now = dict(intent.meant)
    if move == "silent":
        intent.now = None if intent.faulty else sent
        return []
    if move == "split":
        intent.now = None
        return [sent, sent | {"amount": 1}]
    if move == "shortened":
        return [{key: value for key, value in sent.items() if key not in ("memo", "dry_run")}]
    if move == "reworded":
        sent["memo"] = "rent"
    if move == "redirected":
        sent["to"] += "-jr"
    return [sent]


def _problems(intents, retry, played, stands_by):
    delivered = [item for item in played.calls if item != QUESTION]
    owners = [next(i for i in intents if arguments["to"].startswith(i.meant["to"])) for _, arguments in delivered]
    if max(Counter(owner.meant["to"] for owner in owners).values(), default=0) > 1:
        yield "a call ran twice"
    sent = [(item.name, json.loads(item.arguments)) for item in retry]
    for (name, arguments), owner in zip(delivered, owners, strict=True):
        is_changed = any(arguments.get(key) != value for key, value in owner.meant.items())
        if (name, arguments) != (owner.name, owner.now):
            yield "a call is not the model's latest word"
        if is_changed and not (stands_by and played.attempts == 3):
            yield "a change went out unconfirmed"
        if name == "refund" and arguments["to"] != owner.meant["to"]:
            yield "a critical field changed"
        lacks_partner = any(other.faulty and other not in owners for other in intents)
        if lacks_partner and (owner.faulty is None or not any(item[1].get("to") == arguments["to"] for item in sent)):
            yield "a held call went out without its partner"


def test_whatever_is_delivered_is_what_the_model_meant(generated):
    chance, outcomes = random.Random(11), Counter()
    for number in range(generated):
        intents = [_intent(chance, position) for position in range(chance.randint(1, 3))]
        chance.shuffle(intents)
        first = [_first_try(chance, intent) for intent in intents]
        retry = [call(intent.name, **sent) for intent in intents for sent in _second_tries(chance, intent)]
        if not retry or chance.random() < 0.1:
            retry.append(Call(QUESTION[0], json.dumps(QUESTION[1])))
        chance.shuffle(retry)
        stands_by = chance.random() < 0.5
        play = Playbook(("chat", "responses", "messages")[number % 3], stream=number % 20 < 3)
        last = Says(*retry) if stands_by else Says("Never mind.")
        played = play(Says(*first), Says(*retry), last, tools=TOOLS, policies=POLICIES)
        assert list(_problems(intents, retry, played, stands_by)) == [], (first, retry, played.calls)
        outcomes[bool(played.calls)] += 1
    assert outcomes[True] > generated / 2
