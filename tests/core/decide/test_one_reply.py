"""Generated attempts: what is delivered is always the calls of one attempt, in its order."""

import json
import random
from collections import Counter

from tests.support.playbook import Playbook
from tests.support.script import Says, call
from tests.support.tools import tool

_FIELDS = {
    "to": {"type": "string"},
    "amount": {"type": "integer", "maximum": 500},
    "unit": {"enum": ["EUR", "USD"]},
    "memo": {"type": "string"},
}
TOOLS = [*(tool(name, ["to", "amount"], **_FIELDS) for name in ("pay", "refund")), tool("ask_user", question="string")]
POLICIES = {"refund": {"fields": {"to": {"critical": True}}}}
_DAMAGE = [{"amount": "a lot"}, {"amount": 900}, {"unit": "euro"}]


def _new_call(chance):
    arguments = {"to": chance.choice(["Ann", "Bob", "Cy"]), "amount": chance.choice([5, 250]), "unit": "EUR"}
    return chance.choice(["pay", "refund"]), arguments | chance.choice([{}, {"memo": "Rent"}])


def _is_valid(made):
    return not any(damage.items() <= made[1].items() for damage in _DAMAGE)


def _next_attempt(chance, meant):
    """The calls that the model meant, after one of the things that models do when they are asked again."""
    calls, at = list(meant), chance.randrange(len(meant))
    name, arguments = calls[at]
    match chance.choice(["same", "same", "shuffle", "drop", "add", "twin", "change", "shorten", "damage", "turn"]):
        case "shuffle":
            chance.shuffle(calls)
        case "drop":
            del calls[at]
        case "add":
            calls.insert(at, _new_call(chance))
        case "twin":
            calls.append((name, arguments | {"amount": 1}))
        case "change":
            calls[at] = name, arguments | chance.choice([{"to": "Dee"}, {"memo": "rent"}])
        case "shorten":
            calls[at] = name, {key: arguments[key] for key in ("to", "amount")}
        case "damage":
            calls[at] = name, arguments | chance.choice(_DAMAGE)
        case "turn":
            calls = [("ask_user", {"question": "Which one?"})]
    return calls


def _as_reply(chance, calls):
    """Some amounts are quoted, so that calls are repaired in place too."""
    written = []
    for name, arguments in calls:
        is_quoted = "amount" in arguments and chance.random() < 0.2
        written.append(call(name, **arguments | ({"amount": str(arguments["amount"])} if is_quoted else {})))
    return Says(*written)


def _payees(calls, name):
    return Counter(arguments["to"] for called, arguments in calls if called == name)


def test_what_is_delivered_is_the_calls_of_one_attempt_in_its_order(generated):
    chance, requests = random.Random(20), Counter()
    for number in range(generated):
        meant = [_new_call(chance) for _ in range(chance.randint(1, 3))]
        first, at = list(meant), chance.randrange(len(meant))
        first[at] = first[at][0], first[at][1] | chance.choice(_DAMAGE)
        attempts = [first, _next_attempt(chance, meant)]
        attempts.append(attempts[1] if chance.random() < 0.5 else _next_attempt(chance, meant))
        play = Playbook(("chat", "responses", "messages")[number % 3], stream=number % 20 < 3)
        played = play(*(_as_reply(chance, calls) for calls in attempts), tools=TOOLS, policies=POLICIES)

        requests[played.attempts if played.calls else None] += 1
        if not played.calls:
            continue
        story = json.dumps(attempts)
        assert played.calls == attempts[played.attempts - 1], story
        assert all(map(_is_valid, played.calls)), story
        if len(played.calls) > len(first):
            assert played.attempts == 3, story
            assert first[at][1]["amount"] != 900, story
        before, after = _payees(first, "refund"), _payees(played.calls, "refund")
        assert not (before - after and after - before), story
    assert min(requests[2], requests[3], requests[None]) > generated / 20
