"""Who is asking, and limits across conversations."""

import json
from contextlib import closing

import pytest
import sqlalchemy

from tests.support.money import DAILY, OVER, SCHEMALESS, as_caller, decide, paid, pay, used, waiting
from tests.support.script import Call, Says, call
from tests.support.sdks import STATUS_ERRORS, Chat
from tests.support.server import App, eventually, toolmend
from tests.support.shop import TOOLS, refund
from tests.support.tools import chat_request, tool
from tool_registry.storage.database import Database

STAFF = {"check": 'args.amount <= 10 || caller.user == "ann"', "on_fail": "deny", "message": "Staff only."}


def test_a_rule_sees_the_caller_and_upstream_does_not(app, client, provider):
    app.register(SCHEMALESS, rules=[STAFF])
    tries = [("ann", 50), ("bob", 50), (None, 50), (None, 5)]
    assert [paid(pay(client, provider, refund(amount), user=user)) for user, amount in tries] == [[50], [], [], [5]]
    assert not any("x-toolmend-caller" in request.headers for request in provider.requests)


@pytest.mark.parametrize(
    "values",
    [
        ["ann"],
        ['["ann"]'],
        ['{"user": "bob", "user": "ann"}'],
        ["{}", "{}"],
        ["", "{}"],
        [json.dumps({"a": "x" * 9000})],
    ],
    ids=lambda values: values[0][:20],
)
def test_a_caller_that_is_not_one_object_is_refused(app, provider, values):
    app.register(SCHEMALESS, rules=[STAFF])
    headers = [("x-toolmend-caller", value) for value in values]
    response = app.post("chat/completions", json=chat_request(*TOOLS), headers=headers)
    assert (response.status_code, response.json()["error"]["code"], provider.requests) == (400, "invalid_caller", [])


def test_chats_share_a_limit_and_callers_do_not(app, client, provider):
    app.register(SCHEMALESS, limits=[DAILY])
    seen = [
        pay(client, provider, refund(amount), user=user)
        for user, amount in [("ann", 300), ("ann", 300), ("bob", 300), ("ann", 200)]
    ]
    assert [(paid(one), one.text) for one in seen] == [([300], ""), ([], OVER), ([300], ""), ([200], "")]
    assert used(app) == {("daily", "ann"): 500, ("daily", "bob"): 300}
    assert [row["limits"][0]["result"] for row in app.journal(4)] == ["within", "within", "over", "within"]
    assert [app.metric("toolmend_limited_calls_total", limit="daily", result=r) for r in ("within", "over")] == [3, 1]


def test_the_calls_of_one_reply_add_up_and_go_together_or_take_nothing(app, chat, provider):
    app.register(SCHEMALESS, limits=[DAILY, {"name": "often", "within": "1h", "max": 3}])
    assert (pay(chat, provider, refund(300), refund(300, "B")).text, used(app)) == (OVER, {})
    assert paid(pay(chat, provider, refund(1), refund(2))) == [1, 2]
    assert pay(chat, provider, refund(1), refund(2), user="bob").text == "I can't do that. It would go over a limit."
    assert used(app) == {("daily", "ann"): 3, ("often", ""): 2}


def test_amounts_are_exact_and_a_negative_one_frees_nothing(app, chat, provider):
    app.register(SCHEMALESS, limits=[DAILY | {"max": 0.3}])
    amounts = [0.1, 0.1, 0.1, -5, 1e-9]
    assert [paid(pay(chat, provider, refund(amount))) for amount in amounts] == [[0.1], [0.1], [0.1], [-5], []]


def test_only_the_attempt_that_goes_out_counts(app, client, provider):
    app.register(SCHEMALESS, limits=[DAILY])
    provider.play(Says(call("refund", amount=300)))
    assert (paid(pay(client, provider, refund(300))), used(app)) == ([300], {("daily", "ann"): 300})


@pytest.mark.parametrize(
    ("arguments", "user"),
    [
        ('{"amount": 5}', None),
        ('{"amount": "5"}', "ann"),
        ('{"amount": true}', "ann"),
        ('{"amount": null}', "ann"),
        ("{}", "ann"),
    ],
)
@pytest.mark.parametrize("on_fail", ["deny", "approve"])
def test_what_cannot_be_counted_is_denied(app, chat, provider, arguments, user, on_fail):
    app.register(SCHEMALESS, limits=[DAILY | {"on_fail": on_fail}])
    provider.play(Says(Call("refund", arguments)))
    seen = chat.ask({"name": "refund", "parameters": {"type": "object"}}, extra_headers=as_caller(user) if user else {})
    assert (seen.calls, seen.text) == ([], "I can't do that. It can't be counted towards a limit.")


def test_another_spelling_of_an_account_has_no_share_of_its_own(app, chat, provider):
    app.register(SCHEMALESS, limits=[DAILY | {"per": "args.order_id"}])
    spellings = ["DE89370400440532013000", "de89 3704 0044 0532 0130 00", "a@b.example", "A@b.example "]
    assert [paid(pay(chat, provider, refund(300, iban))) for iban in spellings] == [[300], [], [300], []]


def test_a_limit_spans_the_tools_that_match(app, chat, provider):
    app.register({"name": "wires", "match": ["*_wire"]}, limits=[DAILY | {"per": None}])
    tools = [tool(name, amount="number") for name in ("eu_wire", "us_wire")]
    provider.play(*(Says(call(offered["name"], amount=300)) for offered in tools))
    assert [paid(Chat(app.url, False).ask(*tools)) for _ in tools] == [[300], []]


def test_what_is_used_outlasts_a_change_of_the_limit(app, chat, provider):
    app.register(SCHEMALESS, limits=[DAILY])
    pay(chat, provider, refund(400))
    app.register(SCHEMALESS, limits=[DAILY | {"name": "weekly", "within": "7d", "max": 600}, DAILY | {"max": 900}])
    assert [paid(pay(chat, provider, refund(amount))) for amount in (201, 200)] == [[], [200]]
    assert used(app) == {("weekly", "ann"): 600, ("daily", "ann"): 600}


def test_a_person_may_let_a_call_go_over_and_it_counts(app, chat, provider):
    app.configure(approval_wait=0)
    app.register(SCHEMALESS, limits=[DAILY | {"on_fail": "approve"}])
    assert [pay(chat, provider, refund(400)).outcome for _ in range(2)] == [None, "held"]
    decide(app, *waiting(app))
    assert (paid(pay(chat, provider, refund(400))), used(app)) == ([400], {("daily", "ann"): 800})


@pytest.mark.parametrize("where", ["limit", "app"])
def test_in_shadow_a_limit_counts_and_stops_nothing(app, chat, provider, where):
    app.configure(mode="shadow" if where == "app" else "enforce")
    app.register(SCHEMALESS, limits=[DAILY | {"mode": "shadow" if where == "limit" else "enforce"}])
    assert [paid(pay(chat, provider, refund(300))) for _ in range(2)] == [[300], [300]]
    broken = [row["broken_rules"] for row in app.journal(2)]
    assert (broken, used(app)) == (
        [[{"policy": "refund", "rule": "daily", "mode": "shadow"}], []],
        {("daily", "ann"): 600},
    )


def test_the_owner_releases_an_entry(app, chat, provider):
    app.register(SCHEMALESS, limits=[DAILY])
    pay(chat, provider, refund(400))
    where = ("--server", app.server.url)
    assert toolmend("limits", "list", "--app", app.name, *where).stdout.split()[-3:] == ["ann", "400", "100"]
    (entry,) = json.loads(toolmend("limits", "entries", "refund", "daily", "--app", app.name, "--json", *where).stdout)[
        "data"
    ]
    assert (entry["amount"], entry["request_id"]) == (400, app.journal(1)[0]["id"])
    assert toolmend("limits", "release", entry["id"], *where).returncode == 0
    assert (paid(pay(chat, provider, refund(400))), used(app)) == ([400], {("daily", "ann"): 400})
    assert [one["released_by"] for one in app.admin("GET", "limits/refund/daily/entries").json()["data"]] == [
        None,
        "local",
    ]


def test_a_call_that_fails_after_it_was_cleared_gives_everything_back(start, provider, database_url):
    app = App(start("--database", database_url, "--approval-wait", "0"), "shop")
    app.register(SCHEMALESS, limits=[DAILY | {"on_fail": "approve"}])
    chat = Chat(app.url, False)
    pay(chat, provider, refund(900))
    decide(app, *waiting(app))

    def rename(old, new):
        with closing(Database(database_url)) as database, database.write() as connection:
            connection.execute(sqlalchemy.text(f"ALTER TABLE {old} RENAME TO {new}"))

    for table in ("calls", "limit_entries"):
        rename(table, "away")
        with pytest.raises(STATUS_ERRORS, match="503") as raised:
            pay(chat, provider, refund(900))
        assert raised.value.response.json()["error"]["code"] == "database_unavailable"
        rename("away", table)
        assert used(app) == {}
    assert paid(pay(chat, provider, refund(900))) == [900]
    eventually(lambda: used(app) == {("daily", "ann"): 900})
