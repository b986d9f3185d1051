"""While a person or a service is asked, the time goes on and limits move. Neither lets a call slip out."""

import time
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

import openai
import pytest
from aiohttp import web

import toolmend
from tests.support.chat_provider import completion, entry
from tests.support.money import DAILY, LARGE, SECRET, YES, as_caller
from tests.support.script import Sends
from tests.support.shop import LOOK_UP, TOOLS, policy, refund
from tests.support.tools import chat_request

ANN = {"user": "ann"}
CLOSING = {"name": "closing", "check": "now.getHours() < 18", "on_fail": "deny"}


@pytest.fixture
def clock(monkeypatch):
    """The hour that rules see."""
    clock = SimpleNamespace(hour=17, now=lambda zone: datetime(2027, 1, 4, clock.hour, tzinfo=UTC))
    monkeypatch.setattr("proxy.core.policy.history_rules.datetime", clock)
    return clock


@pytest.fixture
def database(tmp_path):
    return f"sqlite:///{tmp_path}/limits.db"


@pytest.fixture
def ask(provider, database):
    def ask(policies, *choices, approve=None):
        """For each choice, the arguments of the calls that the app gets; or the code of its error."""
        provider.play(Sends(completion(*({"tool_calls": list(map(entry, calls))} for calls in choices))))
        sdk = openai.OpenAI(api_key="sk-test-key", base_url=provider.url, max_retries=0)
        create = toolmend.wrap(sdk, policies, approve=approve, database=database).chat.completions.create
        try:
            reply = create(**chat_request(*TOOLS, n=len(choices)), extra_headers=as_caller("ann"))
        except openai.APIStatusError as error:
            return error.code
        return [[made.function.arguments for made in choice.message.tool_calls or ()] for choice in reply.choices]

    return ask


def yes_at(clock, hour):
    def approve(approval):
        clock.hour = hour
        return approval.rule == "large"

    return approve


@pytest.mark.parametrize("hour", [17, 18])
@pytest.mark.parametrize(
    "document",
    [
        policy(LARGE, CLOSING),
        policy(LARGE, CLOSING | {"on_fail": "approve"}),
        policy(LARGE, limits=[{"within": "1h", "max": 5, "per": "now.getHours()"}]),
    ],
    ids=["denies", "needs approval", "charges another share"],
)
def test_a_yes_counts_only_if_the_time_has_changed_no_verdict(ask, clock, database, document, hour):
    got = ask([document], [LOOK_UP, refund(900)], approve=yes_at(clock, hour))
    clock.hour = 17
    checker = toolmend.Checker([document], approve=yes_at(clock, hour), database=database)
    outcome = checker.check("refund", refund(900).arguments).outcome
    assert (got, outcome) == (([[LOOK_UP.arguments, refund(900).arguments]], "valid") if hour == 17 else ([[]], "held"))


@pytest.mark.parametrize(("answer", "outcome"), [(True, "valid"), (False, "denied"), (None, "held")])
def test_the_answer_stands_though_the_limit_has_room_by_then(database, monkeypatch, answer, outcome):
    def approve(approval):
        tomorrow = time.time() + 86401
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        return answer

    checker = toolmend.Checker([policy(limits=[DAILY | {"on_fail": "approve"}])], approve=approve, database=database)
    results = [checker.check("refund", {"amount": amount}, caller=ANN) for amount in (500, 300)]
    assert [(result.outcome, result.arguments) for result in results] == [
        ("valid", {"amount": 500}),
        (outcome, {"amount": 300} if answer else None),
    ]


@pytest.mark.parametrize(("second", "outcome"), [(True, "valid"), (False, "denied"), (None, "held")])
def test_each_broken_rule_is_put_to_the_callback_once(database, second, outcome):
    asked = []

    def approve(approval):
        asked.append(approval.rule)
        assert len(asked) <= 2
        return approval.rule == "large" or second

    document = policy(LARGE, limits=[DAILY | {"on_fail": "approve"}])
    checker = toolmend.Checker([document], approve=approve, database=database)
    result = checker.check("refund", {"amount": 900}, caller=ANN)
    assert (result.outcome, result.arguments) == (outcome, {"amount": 900} if second else None)
    assert asked == ["large", "daily"]


def test_a_yes_is_for_one_choice(ask):
    answers = iter([True, None])
    got = ask([policy(LARGE)], [refund(900)], [refund(900)], approve=lambda approval: next(answers))
    assert got == [[refund(900).arguments], []]


@pytest.mark.parametrize(
    "choices", [([LOOK_UP], [refund(300)]), ([refund(100)], [LOOK_UP], [refund(300)], [refund(100)])], ids=len
)
def test_a_choice_that_grew_old_while_another_waited_stays_back_and_takes_nothing(ask, clock, choices):
    policies = [policy(LARGE, limits=[DAILY]), policy(CLOSING, name="get_order")]
    assert ask(policies, *choices, approve=yes_at(clock, 18)) == "tool_call_held"
    assert ask(policies, [refund(250), refund(250)]) == [[refund(250).arguments] * 2]


def test_what_has_gone_out_is_not_given_back(ask):
    policies = [policy(limits=[DAILY])]
    assert [ask(policies, [refund(300)]) for _ in range(2)] == [[[refund(300).arguments]], [[]]]


def test_with_the_database_away_only_a_limit_in_shadow_lets_a_call_go(ask, tmp_path):
    shadow = DAILY | {"name": "trial", "mode": "shadow"}
    assert ask([policy(limits=[DAILY])], [refund(5)]) == [[refund(5).arguments]]
    (tmp_path / "limits.db").unlink()
    got = [ask([policy(limits=limits)], [refund(5)]) for limits in ([shadow, DAILY], [shadow])]
    assert got == ["database_unavailable", [[refund(5).arguments]]]


def in_pieces(*pieces):
    async def answer(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for piece in pieces:
            await response.write(piece)
        return response

    return answer


def outcome_by(service, **options):
    """With a person who says yes to anything."""
    document = policy(checks=[{"url": service.url, "on_fail": "approve", **options}])
    checker = toolmend.Checker([document], approve=lambda approval: True, signing_secret=SECRET)
    return checker.check("refund", refund(5).arguments).outcome


@pytest.mark.parametrize(
    "answer",
    [
        Sends({"ok": "false"}),
        Sends([{"ok": True}]),
        Sends(b"{ok: True}"),
        Sends({"ok": True, "padding": "x" * 70_000}),
        in_pieces(b'{"ok": true}', b" is what you would like"),
        in_pieces(b"I won't say ", b'{"ok": true}'),
    ],
    ids=["a text", "a list", "no JSON", "too large", "words after it", "words before it"],
)
def test_a_service_that_gives_no_plain_answer_denies_the_call_and_nobody_can_lift_that(service, answer):
    service.play(YES, answer)
    assert [outcome_by(service) for _ in range(2)] == ["valid", "denied"]


def test_a_yes_from_a_service_after_its_timeout_does_not_count(service, monkeypatch):
    service.play(YES)
    monkeypatch.setattr("toolmend._guards.time", SimpleNamespace(monotonic=count(step=61).__next__))
    assert outcome_by(service, timeout=60) == "denied"
