"""A policy's own service."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.money import DAILY, SCHEMALESS, SECRET, YES, decide, no, paid, pay, used, waiting
from tests.support.script import Says, Sends, call
from tests.support.sdks import Chat
from tests.support.server import App, eventually, free_port
from tests.support.shop import ASK, LOOK_UP, refund
from tests.support.team import AS_BANK_CI, AS_OPERATOR, AS_SHOP_CI, start_team

UNAVAILABLE = "I can't do that. A check that it needs is not available now."


def test_the_service_gets_each_sound_attempt_once_and_signed(app, client, provider, service):
    app.register(SCHEMALESS, checks=[{"url": service.url}])
    service.play(no("Give a reason."), YES)
    provider.play(Says(call("refund", amount="40")), Says(refund("40")))
    seen = pay(client, provider, refund(40))
    assert (paid(seen), seen.outcome) == ([40], "reprompted")
    assert "Give a reason." in provider.requests[2].feedback[0]

    verify = Webhook(app.admin("GET", "signing-secret").json()["secret"]).verify
    (row,) = app.journal(1)
    sent = {"tool": "refund", "arguments": {"order_id": "A-17", "amount": 40}, "caller": {"user": "ann"}}
    sent |= {"check": "check-1", "app": app.name, "request_id": row["id"]}
    assert [verify(one.body, one.headers) for one in service.requests] == [sent | {"attempt": 2}, sent | {"attempt": 3}]
    assert service.requests[0].headers.keys().isdisjoint(("authorization", "x-api-key"))
    assert [(check["attempt"], check["result"]) for check in row["checks"]] == [(2, "failed"), (3, "ok")]
    assert [app.metric("toolmend_service_checks_total", result=result) for result in ("ok", "failed")] == [1, 1]


def test_a_no_may_deny_or_ask_a_person(app, chat, provider, service):
    app.configure(approval_wait=0)
    service.improvise = lambda _: no("Looks odd.")
    app.register(SCHEMALESS, checks=[{"url": service.url, "on_fail": "deny"}])
    assert pay(chat, provider, refund(40)).text == "I can't do that. Looks odd."
    app.register(SCHEMALESS, checks=[{"url": service.url, "on_fail": "approve"}])
    assert (pay(chat, provider, refund(40)).outcome, waiting(app)[0]["message"]) == ("held", "Looks odd.")
    decide(app, *waiting(app))
    assert paid(pay(chat, provider, refund(40))) == [40]


async def silent(request):
    await asyncio.sleep(60)


async def dripping(request):
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    "answer",
    [
        Sends({"ok": True}, 500),
        Sends({"ok": True}, 307, {"location": "/elsewhere"}),
        Sends({"ok": "true"}),
        Sends({"ok": 1}),
        Sends({}),
        Sends(b"ok"),
        Sends(b'{"ok": false, "ok": true}'),
        Sends({"ok": True, "padding": "x" * 70_000}),
        silent,
        dripping,
        None,
    ],
    ids=lambda answer: str(answer)[:45].partition(" at ")[0],
)
def test_anything_else_fails_closed(app, chat, provider, service, answer):
    url = service.url if answer else f"http://127.0.0.1:{free_port()}"
    timeout = 0.3 if callable(answer) else 30
    app.register(SCHEMALESS, checks=[{"url": url, "timeout": timeout}], limits=[DAILY], on_exhausted="passthrough")
    service.play(*filter(None, [answer]))
    seen = pay(chat, provider, refund(40))
    assert (seen.calls, seen.text, len(provider.requests), used(app)) == ([], UNAVAILABLE, 1, {})
    assert (len(service.requests), "127.0.0.1" in str(seen.report)) == (1 if answer else 0, False)
    assert app.journal(1)[0]["checks"][0]["result"] == "unavailable"


def test_a_slow_service_stalls_no_other_request(app, provider, service):
    app.register(SCHEMALESS, checks=[{"url": service.url, "timeout": 60}])
    go_on = Event()

    async def slow(request):
        await asyncio.to_thread(go_on.wait)
        return web.json_response({"ok": True})

    service.play(slow)
    with ThreadPoolExecutor() as pool:
        slowed = pool.submit(pay, Chat(app.url, False), provider, refund(40))
        try:
            eventually(lambda: service.requests)
            assert pay(Chat(app.url, False), provider, LOOK_UP).calls == [("get_order", {"id": "A-17"})]
        finally:
            go_on.set()
        assert paid(slowed.result()) == [40]


def test_a_trial_sends_nothing_and_a_fallback_skips_no_check(app, chat, provider, service):
    app.register(ASK, checks=[{"url": service.url}], limits=[{"within": "1h", "max": 1}])
    trial = app.admin("POST", "check", json={"name": "ask_user", "arguments": {"question": "Why?"}}).json()
    assert (trial["outcome"], trial["not_checked"]) == ("valid", ["check-1", "limit-1"])
    rule = {"check": "args.amount < 5", "on_fail": "deny"}
    app.register(SCHEMALESS, rules=[rule], fallback={"name": "ask_user", "arguments": {"question": "Why?"}})
    seen = pay(chat, provider, refund(40))
    assert (seen.calls, seen.text, service.requests, used(app)) == ([], "I can't do that.", [], {})


def test_a_setting_gives_the_secret(start, provider, service):
    app = App(start(TOOLMEND_SIGNING_SECRET=SECRET), "shop")
    app.register(SCHEMALESS, checks=[{"url": service.url}])
    service.play(YES)
    pay(Chat(app.url, False), provider, refund(40))
    (request,) = service.requests
    assert Webhook(SECRET).verify(request.body, request.headers)["tool"] == "refund"
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(request.body.replace(b"40", b"41"), request.headers)
    assert app.admin("GET", "signing-secret").json()["secret"] is None


def test_an_apps_token_adds_no_address_and_stays_in_its_app(tmp_path, provider, service):
    team = start_team(tmp_path, provider.url)
    try:

        def put(who, url, **policy):
            document = {"policy": {"checks": [{"url": url, "on_fail": "approve"}], **policy}}
            return team.http.put("/admin/tools/refund?app=bank", json=document, headers=who).status_code

        assert [put(AS_BANK_CI, service.url), put(AS_OPERATOR, service.url)] == [403, 201]
        assert [put(AS_BANK_CI, f"{service.url}/other"), put(AS_BANK_CI, service.url, limits=[DAILY])] == [403, 200]

        service.play(no())
        with ThreadPoolExecutor() as pool:
            asking = pool.submit(pay, Chat(f"{team.url}/apps/bank", False), provider, refund(40))
            (approval,) = eventually(lambda: team.http.get("/admin/approvals", headers=AS_BANK_CI).json()["data"])
            path = f"/admin/approvals/{approval['id']}"
            assert team.http.get("/admin/approvals", headers=AS_SHOP_CI).json()["data"] == []
            assert team.http.get(path, headers=AS_SHOP_CI).status_code == 404
            assert team.http.post(f"{path}/approve", headers=AS_SHOP_CI).status_code == 404
            assert team.http.post(f"{path}/approve", headers=AS_BANK_CI).json()["decided_by"] == "deploy"
            assert paid(asking.result()) == [40]
        releases = [team.http.post("/admin/limits/entries/1/release", headers=who) for who in (AS_SHOP_CI, AS_BANK_CI)]
        assert [response.status_code for response in releases] == [404, 200]
        secrets = [
            team.http.get(f"/admin/signing-secret?app={name}", headers=AS_OPERATOR).json() for name in ("shop", "bank")
        ]
        assert secrets[0]["secret"] != secrets[1]["secret"]
    finally:
        team.stop()
