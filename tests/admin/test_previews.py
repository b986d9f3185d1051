"""A preview is the proxy's verdict, or says what it lacked."""

import json

import pytest

from tests.support.replies import markup
from tests.support.script import Call, Says, call
from tests.support.shop import ASK, FOUND, LIMIT, REFUND, TOOLS, WITHIN_TOTAL, history, refund
from tests.support.tools import chat_request, tool

WX = tool("wx", ["days"], days={"type": "integer", "maximum": 7}, unit={"enum": ["c", "f"]})
WIRE, PING = tool("send_wire", ["amount"], amount="number"), tool("ping", ["host"], host="string")
OFFERED = (WX, WIRE, PING, *TOOLS)
REGISTERED = [
    tool("wx", days="integer", unit="string") | {"policy": {"fields": {"unit": {"value_aliases": {"metric": "c"}}}}},
    {"name": "wires", "match": ["*_wire"], "policy": {"rules": [LIMIT], "fields": {"amount": {"critical": True}}}},
    {
        "name": "refund",
        "policy": {"rules": [WITHIN_TOTAL, LIMIT], "fallback": {"name": "ask_user", "arguments": {"question": "?"}}},
    },
    {"name": "get_order", "policy": {"mode": "shadow", "rules": [{"check": 'args.id != "B"', "on_fail": "deny"}]}},
]
VARIED = [
    *(call("wx", **sent) for sent in ({"days": 3}, {"days": 9}, {"days": "3"}, {"days": 3, "unit": "metric"}, {})),
    *(call("send_wire", amount=amount) for amount in (5, "5", 900)),
    *(call("ping", **sent) for sent in ({"host": "a"}, {"host": "a", "extra": 1}, {"Host": "a"}, {"host": []})),
    *(refund(amount) for amount in (5, 50, 900, "much")),
    *(call("get_order", id=order) for order in ("A", "B", 7)),
    Call("WX", '{"days": 3,}'),
    Call("wx", '{"days": '),
    call("unknown", a=1),
    markup(call("wx", days=2)),
    (call("ping", host="b"), call("send_wire", amount=900)),
    (call("ping", host="c"), call("wx", days=9)),
    (call("ping", host="d"), call("wx", days="1")),
]


def play(app, provider, *sent, past=(FOUND,)):
    """Asked again, the model gives up. So the app's reply shows what the first verdict let out."""
    app.configure(journal="values")
    got = []
    for made in sent:
        provider.reset()
        provider.play(Says(*made) if isinstance(made, tuple) else Says(made), Says("Never mind."))
        response = app.post("chat/completions", json=chat_request(*OFFERED, messages=history("chat", *past)))
        calls = response.json()["choices"][0]["message"].get("tool_calls") or [{"function": None}]
        got.append((response.headers["x-toolmend-id"], len(provider.requests) > 1, calls[0]["function"]))
    return [(app.journal(1, id=request)[-1], *rest) for request, *rest in got]


def tried(app, row, **more):
    body = {"name": row["tool"], "arguments": row["tries"][0]["arguments"], "call": row["number"]} | more
    return app.admin("POST", "check", json=body).raise_for_status().json()


def replayed(app, document):
    return app.admin("POST", "drafts/replay", json={"text": json.dumps(document)}).raise_for_status().json()


def test_try_and_replay_give_the_proxys_verdict_or_none(app, provider):
    app.admin("PUT", "tools", json=REGISTERED).raise_for_status()
    played, unchecked = play(app, provider, *VARIED), []
    for row, was_asked_again, got in played:
        result = tried(app, row)
        if result["outcome"] == "unchecked":
            unchecked.append((row["tool"], result["lacks"][0]["what"]))
            result = tried(app, row, calls=[{"name": "get_order", "args": {"id": "A-17"}, "result": FOUND[1]}])
        if result["outcome"] != "unchecked":
            assert (result["ending"] is None, result["delivered"]) == (was_asked_again, got), row["tries"]
    assert {tool for tool, _ in unchecked} == {"refund", "unknown", "wx"}
    assert [lack for tool, lack in unchecked if tool != "refund"] == ["not-about-arguments"] * 2

    # A draft that is the live tool changes nothing. One that lets all through shows what the live one gave.
    for document in REGISTERED:
        assert replayed(app, document)["differences"] == []
    everything = {"name": "all", "match": ["*"], "policy": {"rules": [{"check": "false", "on_fail": "deny"}]}}
    differences = replayed(app, everything)["differences"]
    before = {(call["id"], call["tool"]): call["before"]["delivered"] for call in differences}
    expected = {(row["id"], row["tool"]): got for row, _, got in played if (row["id"], row["tool"]) in before}
    assert len(expected) > 12
    assert {key: before[key] for key in expected} == expected


def test_removing_rules_on_history_shows_the_calls_that_would_go(app, provider):
    denying = WITHIN_TOTAL | {"on_fail": "deny"}
    app.register({"name": "refund"}, rules=[denying])
    play(app, provider, refund(5), refund(50))
    (difference,) = replayed(app, REFUND)["differences"]
    assert (difference["before"]["result"], difference["after"]["delivered"]["arguments"]) == (
        "denied",
        refund(50).arguments,
    )
    stricter = replayed(app, {"name": "refund", "policy": {"rules": [denying | {"check": "size(calls) > 1"}]}})
    assert (stricter["unpredictable"], stricter["replayed"]) == (2, 0)


@pytest.mark.parametrize(
    ("live", "draft", "sent", "now", "then"),
    [
        ({"mode": "shadow"}, {}, {"days": "3"}, '{"days": "3"}', '{"days": 3}'),
        ({}, {"unknown_keys": "reprompt"}, {"days": 3, "x": 1}, '{"days": 3, "x": 1}', None),
        (
            {"fields": {"unit": {"value_aliases": {"k": "c"}}}},
            {"fields": {"unit": {"value_aliases": {"k": "f"}}}},
            {"days": 3, "unit": "k"},
            '{"days": 3, "unit": "c"}',
            '{"days": 3, "unit": "f"}',
        ),
    ],
)
def test_replay_lists_each_call_for_which_the_app_would_get_something_else(app, provider, live, draft, sent, now, then):
    document = {"name": "wx", "policy": {"rules": [{"check": "true"}]}}
    app.register({"name": "wx"}, **document["policy"] | live)
    play(app, provider, call("wx", **sent), call("wx", days=1))
    (difference,) = replayed(app, document | {"policy": document["policy"] | draft})["differences"]
    got = [difference[when]["delivered"] for when in ("before", "after")]
    assert [made and made["arguments"] for made in got] == [now, then]


def test_a_pattern_applies_to_another_definition_and_is_linted_with_the_tool(app, provider):
    app.admin("PUT", "tools", json=REGISTERED).raise_for_status()
    body = {"name": "send_wire", "arguments": {"amount": 900}, "tool": WIRE}
    assert app.admin("POST", "check", json=body).json()["outcome"] == "denied"
    app.register(WIRE, fields={"amount": {"key_aliases": ["sum"]}})
    assert "policy-on-critical" in [found["name"] for found in app.admin("GET", "tools/send_wire").json()["warnings"]]
    (applied,) = app.admin("GET", "tools/send_wire/applied").json()["data"]
    assert (applied["name"], applied["matched_by"]) == ("wires", ["*_wire"])
    play(app, provider, call("send_wire", amount=5), call("ping", host="a"))
    assert [row["tool"] for row in app.journal(1, policy="wires")] == ["send_wire"]


def test_a_typed_call_gets_a_fallback_that_is_not_registered(app):
    app.admin("PUT", "tools", json=REGISTERED).raise_for_status()
    result = app.admin("POST", "check", json={"name": "refund", "arguments": refund(900).arguments}).json()
    assert (result["outcome"], result["delivered"]["name"]) == ("denied", ASK["name"])


@pytest.mark.parametrize(
    ("retry", "policy", "moved"),
    [
        (refund(400), {"rules": [LIMIT]}, ("reprompted", "denied")),
        (refund(400), {"max_retries": 0}, ("reprompted", "exhausted")),
        (refund("y"), {"on_exhausted": "passthrough"}, ("exhausted", "exhausted")),
        (refund("y"), {"on_exhausted": "error"}, ("exhausted", "exhausted")),
        (refund("y"), {"fallback": {"name": "ask_user", "arguments": {"question": "?"}}}, ("exhausted", "exhausted")),
    ],
)
def test_replay_plays_the_retries_too(app, provider, retry, policy, moved):
    app.configure(journal="values", max_retries=1)
    provider.play(Says(refund("x")), Says(retry))
    app.post("chat/completions", json=chat_request(*TOOLS))
    app.journal(1)
    assert replayed(app, REFUND)["differences"] == []
    assert [(move["from"], move["to"]) for move in replayed(app, REFUND | {"policy": policy})["changes"]] == [moved]


def test_replay_lists_a_call_that_would_be_lost_with_another(app, provider):
    play(app, provider, (refund(500), call("ping", host="a")))
    differences = replayed(app, REFUND | {"policy": {"rules": [LIMIT]}})["differences"]
    assert {call["tool"]: call["after"]["result"] for call in differences} == {"refund": "denied", "ping": "withdrawn"}


def test_a_verdict_from_before_a_rule_is_not_taken_for_that_rules(app, provider):
    play(app, provider, refund(4), past=())
    app.register({"name": "refund"}, rules=[WITHIN_TOTAL | {"on_fail": "deny"}])
    assert replayed(app, REFUND)["unpredictable"] == 1


@pytest.mark.parametrize(
    "policy", [{"rules": [WITHIN_TOTAL | {"mode": "shadow"}]}, {"rules": [WITHIN_TOTAL], "mode": "shadow"}]
)
def test_a_rule_in_shadow_lacks_its_history_too(app, provider, policy):
    app.register({"name": "refund"}, **policy)
    ((row, _, _),) = play(app, provider, refund(400))
    assert tried(app, row)["lacks"] == [{"what": "history", "rules": ["within-total"]}]


def test_a_typed_call_says_what_it_lacks(app):
    def lacks(**more):
        body = {"name": "refund", "arguments": refund(5).arguments} | more
        return [lack["what"] for lack in app.admin("POST", "check", json=body).json()["lacks"]]

    app.register({"name": "refund"}, rules=[WITHIN_TOTAL | {"on_fail": "deny"}])
    found = [{"name": "get_order", "result": FOUND[1]}]
    assert [lacks(), lacks(calls=found), lacks(calls=found, parameters="{type: object}")] == [
        ["history"],
        ["parameters"],
        [],
    ]
