"""Rules as an operator meets them, through a server."""

import json

import pytest

from tests.support.script import Says, call
from tests.support.sdks import ERRORS
from tests.support.server import App, toolmend
from tests.support.shop import FOUND, LIMIT, REFUND, TOOLS, WITHIN_TOTAL, history, policy, refund
from tests.support.tools import chat_request, tool

FORBIDDEN, ALLOWED = 9000, 40


def ask(app, provider, *made, tools=TOOLS, past=(FOUND,)):
    provider.play(*map(Says, made))
    return app.post("chat/completions", json=chat_request(*tools, messages=history("chat", *past)))


def test_an_sdk_gets_a_denial_as_words(app, client, provider):
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Says(refund(500)))
    seen = client.ask(*TOOLS)
    assert (seen.calls, seen.finish, seen.outcome) == ([], "stop", "denied")
    assert seen.text == "I can't do that. Over 100 needs a manager."


def test_a_rule_is_named_wherever_calls_are_told(start, database_url, provider):
    app = App(start("--database", database_url), "shop")
    misspelt = {"name": "misspelt", "check": "args.amont > 0"}
    app.register({"name": "money", "match": ["ref*"]}, rules=[LIMIT, WITHIN_TOTAL | {"mode": "shadow"}, misspelt])
    app.register({"name": "refnud"}, max_repeats=1)
    replies = [ask(app, provider, refund(amount)) for amount in (40, 50, 500)]
    assert [reply.headers["x-toolmend-outcome"] for reply in replies] == ["valid", "valid", "denied"]

    (entry,) = app.journal(1, outcome="denied")
    assert {"policy": "money", "rule": "limit", "mode": "enforce"} in entry["broken_rules"]
    assert app.server.log_lines(outcome="denied", rules=["limit"], shadow_rules=["within-total"], clean_length=0)
    assert app.metric("toolmend_tool_calls_total", tool="refund", outcome="denied") == 1
    assert app.metric("toolmend_broken_rules_total", tool="refund", rule="within-total", mode="shadow") == 2

    stats = app.admin("GET", "stats").json()
    assert (stats["totals"]["denied"], stats["hours"][-1]["denied"]) == (1, 1)
    counts = {row["rule"]: (row["held"], row["broken"], row["broken_in_shadow"]) for row in stats["rules"]}
    assert counts == {"limit": (2, 1, 0), "within-total": (1, 0, 2)}
    assert [(row["tool"], row["rule"]) for row in stats["never_matched"]] == [("money", "misspelt"), ("refnud", None)]
    report = toolmend("report", "--server", app.server.url, "--app", app.name).stdout
    assert all(word in report for word in ("Denied", "within-total", "rule misspelt", "tool shop/refnud"))


def test_a_denial_in_a_retry_is_counted(app, provider):
    app.register({"name": "refund"}, rules=[LIMIT])
    ask(app, provider, call("get_order"), refund(500))
    assert app.journal(1, outcome="denied")[0]["tool"] == "refund"
    assert app.admin("GET", "stats").json()["totals"]["denied"] == 1
    assert app.metric("toolmend_tool_calls_total", tool="refund", outcome="denied") == 1


def test_a_conflict_is_logged_and_counted(app, provider):
    app.register(tool("pay", closed=True, to="string"), on_exhausted="error")
    reply = ask(app, provider, call("pay", to="A"), tools=[tool("pay", ["memo"], to="string", memo="string")])
    assert (reply.status_code, reply.headers["x-toolmend-outcome"]) == (422, "exhausted")
    assert app.journal(1)[0]["faults"][0]["fault"] == "schema-conflict"
    assert app.metric("toolmend_schema_conflicts_total", tool="pay") == 1
    assert app.server.log_lines(message="schema_conflict", app=app.name, conflicts=["memo"])


def test_a_long_history_is_checked_in_another_process(app, provider):
    app.register({"name": "money", "match": ["ref*"]}, fields={"order_id": {"grounded": ["user"]}})
    app.register({"name": "refund"}, rules=[WITHIN_TOTAL])
    past = ["word " * 300_000 + "A-17", FOUND]
    reply = ask(app, provider, refund(41), refund(40, "A-1"), refund(40), past=past)
    broken = [fault["rule"] for fault in reply.json()["toolmend"]["faults"]]
    assert broken == ["within-total", "within-total", "grounded:order_id"]
    assert reply.headers["x-toolmend-outcome"] == "reprompted"


def test_check_takes_a_history(app):
    def check(amount, **more):
        body = {"name": "refund", "arguments": {"order_id": "A-17", "amount": amount}}
        return app.admin("POST", "check", json=body | more).json()

    app.register({"name": "refund"}, rules=[WITHIN_TOTAL, LIMIT], fields={"order_id": {"grounded": ["user"]}})
    past = {"calls": [{"name": "get_order", "result": FOUND[1]}], "messages": [{"role": "user", "text": "A-17"}]}
    assert [check(amount, **past)["outcome"] for amount in (40, 41, 500)] == ["valid", "invalid", "denied"]
    assert check("40", parameters=REFUND["parameters"], **past)["outcome"] == "repaired"
    assert [fault["rule"] for fault in check(40)["violations"]] == ["within-total", "grounded:order_id"]
    assert "calls.0.name" in json.dumps(check(40, calls=[{}]))


@pytest.mark.not_in("ollama")
def test_an_app_that_forced_the_call_gets_the_denial_as_an_error(app, client, provider):
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Says(refund(FORBIDDEN)))
    with pytest.raises(ERRORS) as raised:
        client.ask(REFUND, choice="forced")
    assert "tool_call_denied" in json.dumps(getattr(raised.value, "body", None) or raised.value.details)


@pytest.mark.parametrize(
    "check", ['args.a.matches("(")', 'args.a.matches("(?=x)")', "args.a.matches()", "size(1, 2) > 0"]
)
def test_a_rule_that_could_never_be_evaluated_is_refused(app, check):
    response = app.admin("PUT", "tools/act", json=policy({"check": check}, name="act"))
    assert (response.status_code, "rules" in response.text) == (422, True)


def test_a_deny_rule_on_a_field_that_may_be_misspelt_gets_a_warning(app):
    def warned(document, check):
        warnings = app.register(document, rules=[{"check": check, "on_fail": "deny"}])["warnings"]
        return "deny-on-absent" in json.dumps(warnings)

    assert warned({"name": "act"}, "args.amuont <= 500")
    assert not warned({"name": "act"}, "!has(args.tip) || args.tip <= 20")
    assert not warned(tool("act", ["amount"], amount="number"), "args.amount <= 500")
