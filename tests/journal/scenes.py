"""Generated requests: any mix of good and bad calls, words and failures, under any ending."""

from tests.support.playbook import Playbook
from tests.support.script import Call, Says, call, fails
from tests.support.tools import BAD, CLOCK, GOOD, SLOPPY, TICKET, WEATHER, asking_for

TOOLS = (WEATHER, CLOCK, TICKET)
TIME = call("get_time", zone="UTC")
FALLBACK = {"get_weather": {"fallback": {"name": "get_time", "arguments": {"zone": "UTC"}}}}
RULES = {
    "get_weather": {
        "rules": [
            {"name": "not-bergen", "check": "args.city != 'Bergen'", "on_fail": "deny"},
            {"name": "short", "check": "args.days < 3", "mode": "shadow"},
        ],
        **FALLBACK["get_weather"],
    }
}
_CALLS = [
    *(GOOD, SLOPPY, BAD, BAD, TIME),
    call("get_weather", city="Bergen", days=2),
    call("get_weather", days=9),
    call("GetWeather", city="Oslo", days=3),
    call("get_time", zone=[]),
    call("Ticket", title="Slow", priority="low"),
    call("Ticket", title=1, priority="urgent"),
    call("weather", city="Oslo", days=3),
]
# The Messages API can't carry these.
_NO_JSON = [Call("get_time", '{"zone": "UTC",}'), Call("get_time", '{"zone": ')]
_ANSWERS = ['{"title": "Slow", "priority": "low"}', '```\n{"title": "Slow", "priority": "LOW"}\n```', '{"title": "S"}']


def play_calls(chance):
    playbook = Playbook(chance.choice(["chat", "responses", "messages"]), stream=chance.random() < 0.3)
    calls = _CALLS if playbook.api == "messages" else _CALLS + _NO_JSON
    replies = [_some(calls, chance), *(_retry(calls, chance) for _ in range(3))]
    policies = chance.choice([{}, RULES, FALLBACK, {"get_time": {"mode": "shadow"}}])
    settings = {
        "max_retries": chance.randrange(4),
        "on_exhausted": chance.choice(["auto", "auto", "message", "error", "passthrough"]),
        "mode": chance.choice(["enforce"] * 9 + ["shadow"]),
    }
    return playbook(*replies, tools=TOOLS, policies=policies, **settings)


def play_answer(chance):
    replies = [Says(chance.choice(_ANSWERS)) for _ in range(3)]
    return Playbook()(*replies, tools=(), request=asking_for("chat", TICKET["parameters"]))


def _some(calls, chance):
    return Says(*chance.sample(calls, chance.choice([1, 1, 2, 3])))


def _retry(calls, chance):
    return chance.choices([_some(calls, chance), Says("Which city?"), fails(500)], [10, 2, 1])[0]
