"""What is kept of each call, and the statistics made from it."""

import sqlite3
from contextlib import closing

from tests.support.script import Call, Says, call
from tests.support.server import App, eventually
from tests.support.tools import BAD, GOOD, SLOPPY, WEATHER, chat_request, tool


def ask(app, provider, *replies, **fields):
    provider.play(*map(Says, replies))
    return app.post("chat/completions", json=chat_request(**fields)).headers["x-toolmend-id"]


def test_calls_are_kept_filtered_paged_and_summed(start, database_url, provider):
    app = App(start("--database", database_url, "--journal", "values"), "team")
    retried = ask(app, provider, BAD, SLOPPY, model="small")
    ask(app, provider, BAD, BAD, BAD, model="small")
    app.register(WEATHER, fields={"days": {"value_aliases": {"soon": 3}}})
    ask(app, provider, BAD, model="small")
    ask(app, provider, GOOD, model="large")
    assert [entry["outcome"] for entry in app.journal(4)] == ["valid", "repaired", "exhausted", "reprompted"]

    (entry,) = app.journal(1, id=retried)
    assert (entry["attempts"], entry["tokens"], entry["retry_tokens"], entry["tool_version"]) == (2, 220, 110, None)
    assert entry["faults"] == [{"attempt": 1, "kind": "type", "field": "days", "fault": "type"}]
    assert [(a["raw"], a["final"]) for a in entry["arguments"]] == [
        (BAD.arguments, None),
        (SLOPPY.arguments, GOOD.arguments),
    ]

    page = app.admin("GET", "calls", {"model": "small", "limit": 2}).json()
    rest = app.admin("GET", "calls", {"model": "small", "before": page["next"]}).json()
    assert (len(page["data"]), [entry["id"] for entry in rest["data"]], rest["has_more"]) == (2, [retried], False)

    stats = app.admin("GET", "stats").json()
    assert stats["totals"].items() >= {"calls": 4, "lost": 1, "retries": 3, "retry_tokens": 330}.items()
    assert [(v["version"], v["retries"]) for v in stats["tools"][0]["versions"]] == [(None, 3), (1, 0)]
    assert [(m["model"], m["shares"]["valid"]) for m in stats["models"]] == [("small", 0), ("large", 1)]
    (days,) = stats["fields"]
    assert (days["field"], days["share"]) == ("days", sum(kind["share"] for kind in days["kinds"]))
    assert [(kind["kind"], kind["share"]) for kind in days["kinds"]][:1] == [("type", 0.5)]


def test_by_default_no_value_reaches_the_disk(start, provider, tmp_path):
    own = start("--max-retries", 0)
    offered = tool(
        "f", closed=True, n="integer", kind={"enum": ["a"]}, by={"additionalProperties": {"type": "integer"}}
    )
    sent = [
        call("f", n="s3cret", kind="s3cret", by={"s3cret": "x"}, **{"s3cret@example.com": 1}),
        Call("f", '{"n": s3cret'),
        Call('f(n="s3cret")', ""),
    ]
    provider.play(Says(*sent))
    own.http.post("/v1/chat/completions", json=chat_request(offered))
    eventually(lambda: len(own.http.get("/admin/calls").json()["data"]) == 3)
    assert "s3cret" not in own.http.get("/metrics").text
    own.stop()
    assert [path.name for path in tmp_path.iterdir() if b"s3cret" in path.read_bytes()] == []


def test_the_journal_can_be_off(app, provider):
    app.configure(journal="off")
    ask(app, provider, SLOPPY)
    app.configure()
    ask(app, provider, GOOD)
    assert [entry["outcome"] for entry in app.journal(1)] == ["valid"]


def test_old_calls_are_pruned(start, provider, tmp_path):
    app = App(start(), "team")
    ask(app, provider, SLOPPY)
    ask(app, provider, GOOD)
    app.server.stop()
    with closing(sqlite3.connect(tmp_path / "toolmend.db")) as database, database:
        database.execute("UPDATE calls SET at = at - 3 * 86400 WHERE outcome = 'repaired'")
    later = start("--journal-days", 2)
    eventually(lambda: [entry["outcome"] for entry in later.http.get("/admin/calls").json()["data"]] == ["valid"])


def test_shadow_mode_changes_nothing_and_records_what_it_would_do(client, app, provider):
    app.configure(mode="shadow", inject_rules=True, strict=True)
    leak = f'<tool_call>{{"name": "get_weather", "arguments": {GOOD.arguments.replace("Oslo", "Lima")}}}</tool_call>'
    provider.play(Says(GOOD, SLOPPY, BAD), Says(leak))
    seen = client.ask()
    assert ([raw[2] for raw in seen.raw], seen.report) == ([GOOD.arguments, SLOPPY.arguments, BAD.arguments], None)
    assert client.go_on().text == leak
    assert b"strict" not in provider.requests[0].body
    assert b"invent" not in provider.requests[0].body
    assert sorted(entry["outcome"] for entry in app.journal(4, mode="shadow")) == [
        "invalid",
        "repaired",
        "repaired",
        "valid",
    ]
    assert app.metric("toolmend_tool_calls_total", mode="shadow", outcome="invalid") == 1


def test_shadow_mode_holds_no_call(app, provider):
    app.configure(mode="shadow")
    provider.play(Says(GOOD, pause=600))
    with app.server.http.stream("POST", f"{app.url}/v1/chat/completions", json=chat_request(stream=True)) as response:
        assert any("get_weather" in line for line in response.iter_lines())
