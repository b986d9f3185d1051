"""A denied call ends the request, whatever else is set."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import denied, exhausted, result_of, withdrawn
from tests.support.script import Call, Says, call
from tests.support.shop import ASK, FOUND, IN_ALL, LIMIT, LOOK_UP, amounts, policy, refund, shop
from tests.support.tools import NOT_DONE

LIMITED = [policy(LIMIT)]
chat = Playbook()


def outcomes(played):
    return [call.end.outcome for call in played.record.calls()]


def test_the_app_gets_the_reason_and_no_call(play):
    played = shop(play, LIMITED, Says("One moment.", LOOK_UP, refund(500)), Says(refund(100)))
    assert (played.attempts, played.calls, played.outcome, played.finish) == (1, [], "denied", "stop")
    sent = f"One moment.\n\n{NOT_DONE}\n\n" if play.stream else ""
    assert played.text == f"{sent}I can't do that. Over 100 needs a manager."
    assert outcomes(played) == ["withdrawn", "denied"]
    assert dict(played.headers).get(b"x-toolmend-outcome") == (None if play.stream else b"denied")


@pytest.mark.parametrize(
    "settings",
    [{"on_exhausted": "passthrough"}, {"on_exhausted": "error"}, {"profile": "agent"}, {"max_retries": 0}],
    ids=str,
)
@pytest.mark.parametrize("name", ["refund", "functions.Refund"])
def test_no_setting_or_spelling_lets_it_through(settings, name):
    played = shop(chat, LIMITED, Says(Call(name, refund("500").arguments)), Says(refund(100)), **settings)
    assert result_of(played) == denied(LIMIT["message"])


@pytest.mark.parametrize("arguments", [refund("500 USD").arguments, '{"amount": 500, "order_id": A + 1}'])
def test_a_call_that_the_rule_could_not_read_is_never_passed_through(arguments):
    assert result_of(shop(chat, LIMITED, Says(Call("refund", arguments)), on_exhausted="passthrough")) == exhausted()


@pytest.mark.parametrize(
    ("first", "retry", "counted"),
    [
        (refund("much"), [refund(500)], ["denied"]),
        (call("get_order"), [refund(500)], ["withdrawn", "denied"]),
        (refund("much"), [refund(500), refund(50)], ["denied"]),
    ],
)
def test_a_retry_can_be_denied_too(first, retry, counted):
    played = shop(chat, LIMITED, Says(first), Says(*retry), Says(refund(100)))
    assert (result_of(played), outcomes(played)) == (denied(LIMIT["message"], attempts=2), counted)


def test_a_limit_cannot_be_split_over_parallel_calls():
    policies = [policy(IN_ALL | {"on_fail": "deny", "message": "Over 40 in all."})]
    played = shop(chat, policies, Says(refund(30, "A"), refund(30, "B")), past=[FOUND])
    assert result_of(played) == denied("Over 40 in all.")


def test_the_fallback_is_given_unless_it_is_the_same_tool(play):
    asking = {"name": ASK["name"], "arguments": {"question": "Shall I ask a manager?"}}
    played = shop(play, [policy(LIMIT, fallback=asking)], Says(refund(500)))
    assert (played.calls, played.outcome) == ([tuple(asking.values())], "denied")
    smaller = {"name": "refund", "arguments": {"order_id": "A-17", "amount": 100}}
    assert result_of(shop(play, [policy(LIMIT, fallback=smaller)], Says(refund(500)))) == denied(LIMIT["message"])


def test_quoted_markup_is_not_denied():
    text = f'Never send <tool_call>{{"name": "refund", "arguments": {refund(500).arguments}}}</tool_call> to us.'
    assert result_of(shop(chat, LIMITED, Says(text), Says("I only quoted it."))) == withdrawn(text)


@pytest.mark.parametrize(("own", "settings"), [({"mode": "shadow"}, {}), ({}, {"mode": "shadow"})])
def test_in_shadow_mode_it_is_only_counted(own, settings):
    played = shop(chat, [policy(LIMIT, **own)], Says(refund(500)), **settings)
    assert (amounts(played), played.report, outcomes(played)) == ([500], None, ["denied"])
