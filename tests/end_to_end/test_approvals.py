"""A call that needs a person's yes, through the official SDKs."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx
import pytest
from standardwebhooks import Webhook

from tests.support.money import DAILY, HELD, LARGE, SCHEMALESS, as_caller, decide, paid, pay, used, waiting
from tests.support.script import Call, Says, Sends
from tests.support.sdks import STATUS_ERRORS, Chat
from tests.support.server import App, eventually, toolmend
from tests.support.shop import LIMIT, LOOK_UP, TOOLS, refund
from tests.support.tools import chat_request

REFUSED = "I can't do that. Approval was refused."


@pytest.fixture
def desk(app):
    """An app whose large refunds need approval, and whose replies don't wait for it."""
    app.configure(approval_wait=0)
    app.register(SCHEMALESS, rules=[LARGE])
    return app


@pytest.mark.parametrize(("verb", "got"), [("approve", ([900], "", "valid")), ("refuse", ([], REFUSED, "denied"))])
def test_a_reply_waits_for_the_decision(desk, client, provider, verb, got):
    desk.configure(approval_wait=60)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(pay, client, provider, refund(900))
        (approval,) = waiting(desk)
        assert not asking.done()
        decide(desk, approval, verb).raise_for_status()
        seen = asking.result()
    status = {"approve": "approved", "refuse": "refused"}[verb]
    assert (paid(seen), seen.text, seen.outcome) == got
    assert seen.report["approvals"] == [{"id": approval["id"], "tool": "refund", "rule": "large", "status": status}]
    assert (len(provider.requests), waiting(desk, 0)) == (1, [])
    (row,) = desk.journal(1)
    recorded = {"policy": "refund", "rule": "large", "status": status, "id": approval["id"], "decided_by": "local"}
    assert (row["outcome"], row["approvals"]) == (got[2], [recorded])


def test_a_later_yes_lets_the_call_through_once(desk, client, provider):
    first = pay(client, provider, LOOK_UP, refund(900))
    assert (first.calls, first.text, first.finish, first.outcome) == ([], f"{HELD} A manager decides.", "stop", "held")
    assert paid(pay(client, provider, refund(900))) == []
    (approval,) = waiting(desk)
    decide(desk, approval).raise_for_status()
    assert [paid(pay(client, provider, refund(900))) for _ in range(2)] == [[900], []]
    assert [one["id"] for one in waiting(desk)] != [approval["id"]]


def test_the_person_sees_the_repaired_call_and_who_asked(desk, chat, provider):
    provider.play(Says(Call("refund", '{"order_id": "A\\u0000", "amount": "900.10",}')))
    chat.history = [{"role": "user", "content": "Hello."}, {"role": "user", "content": "My money, \x00now."}]
    chat.ask(*TOOLS, extra_headers=as_caller("ann", role="guest"))
    (approval,) = waiting(desk)
    wanted = {
        "status": "waiting",
        "tool": "refund",
        "arguments": {"order_id": "A\x00", "amount": 900.1},
        "arguments_json": '{"order_id": "A\\u0000", "amount": 900.10}',
        "caller": {"user": "ann", "role": "guest"},
        "rule": "large",
        "message": "A manager decides.",
        "last_words": "My money, \x00now.",
        "request_id": desk.journal(1)[0]["id"],
    }
    assert {key: approval[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("other", "user", "passes"),
    [
        (Call("refund", '{"amount": 9.0e2, "order_id": "A-17"}'), "ann", True),
        (refund(901), "ann", False),
        (Call("refund", '{"order_id": "A-17", "amount": 900.00000000000000000000000000001}'), "ann", False),
        (refund(900, "A-18"), "ann", False),
        (refund(900, reason="x"), "ann", False),
        (refund(900), "bob", False),
        (refund(900), None, False),
    ],
)
def test_a_yes_is_for_those_arguments_and_that_caller(desk, chat, provider, other, user, passes):
    pay(chat, provider, refund(900))
    decide(desk, *waiting(desk))
    assert bool(pay(chat, provider, other, user=user).calls) is passes


def test_a_yes_is_for_one_app(desk, chat, provider):
    other = App(desk.server, f"{desk.name}-2")
    other.configure(approval_wait=0)
    other.register(SCHEMALESS, rules=[LARGE])
    pay(chat, provider, refund(900))
    decide(desk, *waiting(desk))
    assert [paid(pay(client, provider, refund(900))) for client in (Chat(other.url, False), chat)] == [[], [900]]


def test_each_rule_and_each_copy_of_a_call_needs_its_own_yes(desk, chat, provider):
    desk.register(SCHEMALESS, rules=[LARGE, LARGE | {"name": "huge", "check": "args.amount <= 800"}])
    pay(chat, provider, refund(900), refund(900))
    *most, last = waiting(desk, 4)
    assert [(one["rule"], one["other_rules"]) for one in most[:2]] == [("huge", ["large"]), ("large", ["huge"])]
    for approval in most:
        decide(desk, approval)
    assert paid(pay(chat, provider, refund(900), refund(900))) == []
    decide(desk, last)
    assert paid(pay(chat, provider, refund(900), refund(900))) == [900, 900]


@pytest.mark.parametrize("rules", [[LARGE, LIMIT], [LARGE | {"check": "args.amount <= 5"}]], ids=["deny", "rewritten"])
def test_a_yes_lifts_no_other_rule(desk, chat, provider, rules):
    pay(chat, provider, refund(900))
    decide(desk, *waiting(desk))
    desk.register(SCHEMALESS, rules=rules)
    assert pay(chat, provider, refund(900)).outcome == ("denied" if LIMIT in rules else "held")


@pytest.mark.parametrize("policy", [{"rules": [LARGE, LIMIT]}, {"rules": [LARGE], "limits": [DAILY]}])
def test_nobody_is_asked_about_a_call_that_is_denied_anyway(desk, chat, provider, policy):
    desk.register(SCHEMALESS, **policy)
    assert (pay(chat, provider, refund(900)).outcome, waiting(desk, 0)) == ("denied", [])


def test_the_person_sees_how_far_over_a_limit_the_call_is(desk, chat, provider):
    desk.register(SCHEMALESS, limits=[DAILY | {"on_fail": "approve", "per": ["caller.user", "args.order_id"]}])
    assert [paid(pay(chat, provider, refund(amount))) for amount in (400, 200.5)] == [[400], []]
    assert waiting(desk)[0]["detail"] == "This call makes it 600.5 within 24h for ann, A-17. The limit is 500."


@pytest.mark.parametrize("route", ["approvals", "limits"])
def test_a_misspelt_app_does_not_read_as_one_with_nothing(desk, route):
    assert desk.server.http.get(f"/admin/{route}", params={"app": "misspelt"}).status_code == 404


def test_the_report_has_a_held_call_beside_a_repaired_field(desk, chat, provider):
    pay(chat, provider, refund("900"))
    desk.journal(1)
    result = toolmend("report", "--app", desk.name, "--server", desk.server.url)
    assert (result.returncode, "Held" in result.stdout, "amount" in result.stdout) == (0, True, True)


def test_a_limit_that_has_filled_up_meanwhile_denies_an_approved_call(desk, chat, provider):
    desk.register(SCHEMALESS, rules=[LARGE], limits=[DAILY])
    pay(chat, provider, refund(400))
    (approval,) = waiting(desk)
    assert (used(desk), paid(pay(chat, provider, refund(200)))) == ({}, [200])
    decide(desk, approval)
    assert pay(chat, provider, refund(400)).outcome == "denied"
    assert desk.admin("GET", f"approvals/{approval['id']}").json()["status"] == "approved"


@pytest.mark.parametrize(
    ("verb", "outcomes"), [("approve", ["valid", "held"]), ("refuse", ["denied", "denied"]), (None, [None, "held"])]
)
def test_a_decision_is_about_the_call_even_where_its_rule_has_come_to_hold(desk, chat, provider, verb, outcomes):
    desk.register(SCHEMALESS, rules=[LARGE | {"check": 'messages.last().text == "I mean it."'}])

    def ask(words):
        provider.play(Says(refund(900)))
        chat.history = [{"role": "user", "content": words}]
        return chat.ask(*TOOLS).outcome

    ask("Please.")
    (approval,) = waiting(desk)
    if verb:
        decide(desk, approval, verb)
    assert [ask("I mean it."), ask("Please.")] == outcomes
    status = desk.admin("GET", f"approvals/{approval['id']}").json()["status"]
    assert status == {"approve": "used", "refuse": "refused", None: "expired"}[verb]


def test_a_no_to_one_copy_of_a_call_stands_for_all(desk, chat, provider):
    pay(chat, provider, refund(900), refund(900))
    for approval, verb in zip(waiting(desk, 2), ("approve", "refuse"), strict=True):
        decide(desk, approval, verb)
    assert pay(chat, provider, refund(900)).text == REFUSED


@pytest.mark.parametrize("what", ["policy", "time"])
def test_a_yes_does_not_outrun_what_changed_during_the_wait(desk, chat, provider, what):
    desk.configure(approval_wait=60)
    closing = time.time() + (3 if what == "time" else 600)
    desk.register(SCHEMALESS, rules=[LARGE, {"check": f"int(now) < {closing}", "on_fail": "deny"}])
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(pay, chat, provider, refund(900))
        # On a slow machine the time may be over before the call is first judged.
        eventually(lambda: waiting(desk, 0) or asking.done())
        if what == "time":
            eventually(lambda: time.time() > closing + 1)
        else:
            desk.register(SCHEMALESS, rules=[LARGE, LIMIT])
        for approval in waiting(desk, 0):
            decide(desk, approval)
        assert asking.result().calls == []
    assert pay(chat, provider, refund(900)).outcome == "denied"


def test_the_first_decision_stands(desk, chat, provider):
    pay(chat, provider, refund(900))
    (approval,) = waiting(desk)
    first = decide(desk, approval, "refuse", json={"note": "No receipt."}).json()
    assert (first["status"], first["decided_by"], first["note"]) == ("refused", "local", "No receipt.")
    assert decide(desk, approval, "refuse").json() == first
    late = decide(desk, approval)
    assert (late.status_code, late.json()["error"]["code"]) == (409, "already_decided")
    assert [pay(chat, provider, refund(900)).text for _ in range(2)] == [REFUSED] * 2
    assert [desk.admin("POST", f"approvals/{id}/approve").status_code for id in ("apr_0", "%00")] == [404, 404]
    assert [desk.metric("toolmend_approvals_total", event=event) for event in ("asked", "refused")] == [1, 1]


@pytest.mark.not_in("ollama")
def test_an_app_that_forces_a_call_gets_an_error_with_the_id(desk, api, provider):
    with pytest.raises(STATUS_ERRORS) as raised:
        pay(api(desk.url, False), provider, refund(900), choice="forced")
    response = raised.value.response
    assert (response.status_code, response.headers["x-toolmend-outcome"]) == (422, "held")
    assert "tool_call_held" in response.text
    assert waiting(desk)[0]["id"] in response.text


def test_a_waiting_stream_is_kept_alive_and_a_client_that_leaves_uses_no_yes(desk, chat, provider):
    desk.configure(approval_wait=60)
    provider.play(Says(refund(900)))
    body = chat_request(*TOOLS, stream=True)
    with httpx.stream("POST", f"{desk.url}/v1/chat/completions", json=body, timeout=30, trust_env=False) as response:
        chunks = (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)
        deltas = [chunk["choices"][0]["delta"] for chunk in islice(chunks, 2)]
    assert [delta.keys() - {"role", "content"} for delta in deltas] == [set(), set()]
    assert desk.journal(1)[0]["ending"] == "client-left"
    decide(desk, *waiting(desk))
    assert paid(pay(chat, provider, refund(900), user=None)) == [900]


def test_in_shadow_nobody_is_asked(desk, chat, provider):
    desk.configure(mode="shadow")
    assert (paid(pay(chat, provider, refund(900))), waiting(desk, 0)) == ([900], [])
    assert [(row["outcome"], row["ending"]) for row in desk.journal(1)] == [("held", "observed")]


def test_a_call_that_is_too_large_to_show_is_denied(desk, chat, provider):
    seen = pay(chat, provider, refund(900, reason="x" * 300_000))
    assert (seen.outcome, "too large" in seen.text, waiting(desk, 0)) == ("denied", True, [])


def test_a_signed_webhook_says_once_that_something_waits(desk, chat, provider, service):
    desk.configure(approval_wait=0, approval_webhook=f"{service.url}/hook?token=hush-hush")
    service.play(Sends(b"", 503), Sends(b"", 204))
    for _ in range(2):
        pay(chat, provider, refund(900))
    eventually(lambda: desk.metric("toolmend_approval_webhooks_total", result="sent"))
    verify = Webhook(desk.admin("GET", "signing-secret").json()["secret"]).verify
    failed, sent = (verify(request.body, request.headers) for request in service.requests)
    about = {"app": desk.name, "policy": "refund", "rule": "large", "tool": "refund", "message": "A manager decides."}
    about |= {"id": waiting(desk)[0]["id"], "expires_at": sent["data"]["expires_at"]}
    assert failed == sent == {"type": "approval.waiting", "data": about}
    assert "hush" not in desk.server.http.get("/admin/apps").text + desk.server.log


def test_statistics_and_metrics_count_a_held_call(desk, chat, provider):
    pay(chat, provider, refund(900))
    desk.journal(1, outcome="held")
    assert desk.admin("GET", "stats").json()["totals"]["held"] == 1
    assert desk.metric("toolmend_tool_calls_total", outcome="held") == 1
    eventually(lambda: desk.metric("toolmend_approvals_waiting") == 1)
    decide(desk, *waiting(desk))
    eventually(lambda: desk.metric("toolmend_approvals_waiting") == 0)


def test_the_command_line_decides(desk, chat, provider):
    provider.play(Says(refund(900)))
    chat.history = [{"role": "user", "content": "Now.\n\x1b[2Japr_forged  waiting"}]
    chat.ask(*TOOLS)
    server = ("--server", desk.server.url)
    listed = toolmend("approvals", "list", "--app", desk.name, *server).stdout.splitlines()
    assert listed[1:4] == [
        '  call    refund {"order_id": "A-17", "amount": 900}',
        "  rule    large: A manager decides.",
        r"  user    Now.\n\x1b[2Japr_forged  waiting",
    ]
    id = listed[0].split()[0]
    assert (
        json.loads(toolmend("approvals", "approve", id, "--note", "Fine.", "--json", *server).stdout)["note"] == "Fine."
    )
    late = toolmend("approvals", "refuse", id, *server)
    assert (late.returncode, "the first decision stands" in late.stderr) == (1, True)
    assert paid(pay(chat, provider, refund(900), user=None)) == [900]


def test_a_server_that_stops_says_that_the_call_still_waits(start, provider):
    app = App(start("--approval-wait", "600"), "shop")
    app.register(SCHEMALESS, rules=[LARGE])
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(pay, Chat(app.url, False), provider, refund(900))
        waiting(app)
        app.server.process.terminate()
        assert asking.result().outcome == "held"


def test_pages_that_a_reply_cites_count_as_read(desk, provider):
    desk.register(SCHEMALESS, rules=[LARGE | {"check": "!read_untrusted"}])
    made = {"index": 0, "id": "c", "type": "function", "function": {"name": "refund", "arguments": refund(5).arguments}}
    deltas = [{"annotations": [{"type": "url_citation"}]}, {"annotations": [], "tool_calls": [made]}]
    chunks = [{"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": d}]} for d in deltas]
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    provider.play(Sends(body.encode(), headers={"content-type": "text/event-stream"}))
    assert Chat(desk.url, True).ask(*TOOLS).outcome == "held"


def test_a_yes_goes_to_the_copy_of_a_call_that_is_over_the_limit(desk, chat, provider):
    desk.register(SCHEMALESS, limits=[DAILY | {"on_fail": "approve"}])
    for _ in range(2):
        pay(chat, provider, refund(300), refund(300), user=1200)
    decide(desk, *waiting(desk))
    assert paid(pay(chat, provider, refund(300), refund(300), user=1200)) == [300, 300]
    assert used(desk) == {("daily", "1200"): 600}


def test_a_no_is_told_though_the_tools_changed_during_the_wait(desk, chat, provider):
    desk.configure(approval_wait=60)
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(pay, chat, provider, refund(900))
        (approval,) = waiting(desk)
        desk.register({"name": "other"}, max_repeats=2)
        decide(desk, approval, "refuse")
        assert asking.result().text == REFUSED


def test_a_choice_that_waited_beside_another_does_not_outrun_a_new_rule(desk, provider):
    desk.configure(approval_wait=60)
    desk.register(SCHEMALESS, rules=[LARGE], limits=[DAILY | {"max": 5000}])
    calls = [{"id": "c", "function": {"name": "refund", "arguments": refund(n).arguments}} for n in (900, 200)]
    choices = [
        {"index": at, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [made]}}
        for at, made in enumerate(calls)
    ]
    provider.play(Sends({"choices": choices}))
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(desk.post, "chat/completions", json=chat_request(*TOOLS, n=2), headers=as_caller("ann"))
        (approval,) = waiting(desk)
        desk.register(SCHEMALESS, rules=[{"check": "false", "on_fail": "deny"}], limits=[DAILY | {"max": 5000}])
        decide(desk, approval)
        response = asking.result()
    assert (response.status_code, response.json()["error"]["code"], used(desk)) == (422, "tool_call_held", {})
