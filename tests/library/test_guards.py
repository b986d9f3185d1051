"""Approvals, limits and checks with no server."""

import asyncio
import time

import openai
import pytest
from standardwebhooks import Webhook

import toolmend
from tests.support.money import DAILY, LARGE, OVER, SECRET, YES, as_caller, no, paid, pay
from tests.support.script import Says, Sends
from tests.support.shop import TOOLS, policy, refund
from tests.support.tools import chat_request


@pytest.fixture
def wrapped(provider, api, stream):
    def wrapped(document, **options):
        conversation = api(provider.url.removesuffix("/v1"), stream)
        conversation.wrap = lambda client: toolmend.wrap(client, [document], **options)
        return conversation

    return wrapped


def test_a_callback_decides(wrapped, provider):
    asked, answers = [], iter([True, False, None, "yes"])

    def approve(approval):
        asked.append(approval)
        return next(answers)

    client = wrapped(policy(LARGE), approve=approve)
    seen = [pay(client, provider, refund(amount)) for amount in (5, 900, 900, 900, 900, 900)]
    assert [one.outcome for one in seen] == [None, "valid", "denied", "held", "held", "held"]
    assert list(map(paid, seen)) == [[5], [900], [], [], [], []]
    arguments = {"order_id": "A-17", "amount": 900}
    assert asked[0] == toolmend.Approval(
        "refund", arguments, refund(900).arguments, {"user": "ann"}, "large", "A manager decides.", "", "Please help."
    )
    assert not any("x-toolmend-caller" in request.headers for request in provider.requests)


def test_clients_share_a_limit_through_their_database(wrapped, provider, tmp_path):
    options = {"database": f"sqlite:///{tmp_path}/limits.db", "approve": lambda approval: True}
    seen = [pay(wrapped(policy(LARGE, limits=[DAILY]), **options), provider, refund(300)) for _ in range(2)]
    assert [(paid(one), one.text) for one in seen] == [([300], ""), ([], OVER)]


def test_a_check_gets_no_key_of_the_clients(wrapped, provider, service):
    client = wrapped(policy(checks=[{"url": service.url, "on_fail": "deny"}]), signing_secret=SECRET)
    service.play(YES, no("Odd."), Sends({"ok": True}, 307, {"location": "/elsewhere"}))
    assert [paid(pay(client, provider, refund(5))) for _ in range(3)] == [[5], [], []]
    first, _, _ = service.requests
    assert Webhook(SECRET).verify(first.body, first.headers)["caller"] == {"user": "ann"}
    assert "sk-test-key" not in str(first.headers)


def test_an_async_client_awaits_its_callback(provider, tmp_path):
    async def approve(approval):
        await asyncio.sleep(0)
        return approval.arguments["amount"] < 400

    async def pay_three():
        options = {"approve": approve, "database": f"sqlite:///{tmp_path}/limits.db"}
        sdk = openai.AsyncOpenAI(api_key="sk-test-key", base_url=provider.url)
        create = toolmend.wrap(sdk, [policy(LARGE, limits=[DAILY])], **options).chat.completions.create
        replies = [await create(**chat_request(*TOOLS), extra_headers=as_caller("ann")) for _ in range(3)]
        return [reply.choices[0].message.content for reply in replies]

    provider.play(Says(refund(450)), Says(refund(300)), Says(refund(300)))
    assert asyncio.run(pay_three()) == ["I can't do that. Approval was refused.", None, OVER]
    with pytest.raises(TypeError, match="approve is async"):
        toolmend.wrap(openai.OpenAI(api_key="sk-test-key", base_url=provider.url), approve=approve)


def test_the_checker_counts_what_it_lets_through(service, tmp_path):
    service.improvise = lambda _: YES
    document = policy(LARGE, limits=[DAILY], checks=[{"url": service.url}])
    checker = toolmend.Checker([document], database=f"sqlite:///{tmp_path}/limits.db", signing_secret=SECRET)
    results = [checker.check("refund", {"amount": amount}, caller={"user": "ann"}) for amount in (300, 250, 250, 1)]
    wanted = [("held", None), ("valid", {"amount": 250}), ("valid", {"amount": 250}), ("denied", None)]
    assert ([(result.outcome, result.arguments) for result in results], len(service.requests)) == (wanted, 4)
    assert results[-1].feedback == OVER


@pytest.mark.parametrize(
    ("options", "lacking"),
    [({"limits": [DAILY]}, "database"), ({"checks": [{"url": "http://127.0.0.1:9"}]}, "signing_secret")],
)
def test_what_a_policy_needs_is_asked_for_at_once(options, lacking):
    with pytest.raises(ValueError, match=lacking):
        toolmend.Checker([policy(**options)])


def test_a_yes_that_comes_after_closing_time_lets_nothing_through():
    closing = int(time.time()) + 3

    def approve(approval):
        time.sleep(max(closing - time.time(), 0) + 0.1)
        return True

    checker = toolmend.Checker([policy(LARGE, {"check": f"int(now) < {closing}", "on_fail": "deny"})], approve=approve)
    results = [checker.check("refund", refund(900).arguments) for _ in range(2)]
    # On a slow machine the time may be over before the call is first judged.
    assert [result.outcome for result in results] in (["held", "denied"], ["denied", "denied"])


@pytest.mark.parametrize("blank", [{"name": "", "arguments": ""}, {"name": None, "arguments": None}])
def test_a_blank_call_in_a_history_is_passed_over(blank):
    messages = [{"role": "assistant", "function_call": blank, "tool_calls": [{"id": "1", "function": blank}]}]
    checker = toolmend.Checker([policy({"check": "size(calls) == 0"})])
    assert checker.check("refund", refund(5).arguments, messages=messages).outcome == "valid"
