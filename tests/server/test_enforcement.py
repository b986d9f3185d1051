"""Requests that no session would see, other workers, and a process that dies."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.script import Says, Sends
from tests.support.server import App
from tests.support.shop import LIMIT, REFUND, refund
from tests.support.tools import chat_request

UNCHECKED = [
    "GET responses/resp_1",
    "GET chat/completions/chatcmpl-1",
    "GET conversations/conv_1/items",
    "POST responses/resp_1/cancel",
    "POST batches",
    "GET files/file-1/content",
    "POST messages/batches",
    "POST interactions",
    "POST models/gemini:batchGenerateContent",
    "POST model/claude/converse",
    "POST projects/p/locations/l/publishers/anthropic/models/claude:rawPredict",
    "POST some/new/route",
]


def send(app, route):
    method, path = route.split()
    return app.server.http.request(method, f"{app.url}/v1/{path}", json={} if method == "POST" else None)


@pytest.mark.parametrize("route", UNCHECKED)
def test_a_route_that_may_carry_a_call_is_refused_only_under_an_enforced_policy(app, provider, route):
    provider.improvise = lambda request: Sends({})
    app.register({"name": "refund"}, rules=[LIMIT | {"mode": "shadow"}])
    assert send(app, route).status_code == 200
    app.register({"name": "refund"}, rules=[LIMIT])
    refused = send(app, route)
    assert (refused.status_code, len(provider.requests)) == (403, 1)
    assert "route_not_checked" in refused.text
    assert route.split()[1].lower() in refused.text.lower()


@pytest.mark.parametrize("route", ["GET models", "POST embeddings", "POST messages/count_tokens", "POST files"])
def test_a_route_that_carries_no_call_is_forwarded(app, provider, route):
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Sends({}))
    assert send(app, route).status_code == 200


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("chat/completions", json.dumps(chat_request(REFUND)).encode("utf-16"), "invalid_request"),
        ("chat/completions", json.dumps(chat_request(REFUND)).replace('"tools"', '"Tools"'), "invalid_request"),
        ("responses", json.dumps({"model": "m", "input": "Hi", "background": True}), "route_not_checked"),
    ],
    ids=["UTF-16", "Tools", "background"],
)
def test_a_request_that_cannot_be_checked_does_not_go_up(app, provider, path, body, code):
    app.register({"name": "refund"}, rules=[LIMIT])
    assert (app.post(path, content=body).json()["error"]["code"], provider.requests) == (code, [])


def test_every_replica_enforces_a_write_once_it_is_acknowledged(start, database_url, provider):
    writer, other = App(start("--database", database_url), "default"), start("--database", database_url)
    provider.improvise = lambda request: Says(refund(500))

    def outcome(_):
        return other.http.post("/v1/chat/completions", json=chat_request(REFUND)).headers["x-toolmend-outcome"]

    with ThreadPoolExecutor(3) as pool:
        for limit, expected in [(100, "denied"), (900, "valid")] * 5:
            writer.register({"name": "refund"}, rules=[LIMIT | {"check": f"args.amount <= {limit}"}])
            assert set(pool.map(outcome, range(3))) == {expected}


def test_a_call_that_a_deny_rule_judged_outlasts_the_process(start, database_url, provider):
    app = App(start("--database", database_url), "shop")
    app.register({"name": "refund"}, rules=[LIMIT])
    for amount in (1, 2, 3, 4, 500):
        provider.play(Says(refund(amount)))
        app.post("chat/completions", json=chat_request(REFUND)).raise_for_status()
    app.server.process.kill()

    rows = start("--database", database_url).http.get("/admin/calls?app=shop").json()["data"]
    assert [row["outcome"] for row in rows] == ["denied", "valid", "valid", "valid", "valid"]


def test_a_call_that_cannot_be_journalled_does_not_go_out(start, provider, tmp_path):
    app = App(start("--database", f"sqlite:///{tmp_path}/locked.db"), "shop")
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Says(refund(5)))
    with closing(sqlite3.connect(tmp_path / "locked.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        response = app.post("chat/completions", json=chat_request(REFUND))
    assert (response.status_code, response.json()["error"]["code"]) == (503, "database_unavailable")


@pytest.mark.parametrize(
    ("path", "plain", "more"),
    [("conversations", {"items": []}, {"inputs": "Hi"}), ("completions", {"prompt": "Hi"}, {"guided_json": {}})],
)
def test_a_route_whose_body_decides(app, provider, path, plain, more):
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Sends({}))
    assert [app.post(path, json=body).status_code for body in (plain, plain | more)] == [200, 403]
    assert [request.json for request in provider.requests] == [plain]
