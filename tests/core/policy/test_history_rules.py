"""Rules that read the conversation, `grounded` and `max_repeats`, through a session."""

from dataclasses import replace

import pytest

from proxy.core.policy.history_rules import check_in_conversation
from proxy.dialects.chat.request import ChatRequest
from tests.support.playbook import Playbook
from tests.support.results import exhausted, repaired, result_of, untouched, with_note, withdrawn
from tests.support.script import Says, call
from tests.support.shop import FOUND, IN_ALL, LOOK_UP, TOOLS, WITHIN_TOTAL, amounts, policy, refund, shop
from tests.support.tools import NOT_DONE

CHECKED = [policy(WITHIN_TOTAL)]
GROUNDED = [policy(fields={"order_id": {"grounded": ["user", "tool"]}})]
TWICE = [policy(name="get_order", max_repeats=2)]
GIVES_UP = Says("I can't.")
chat = Playbook()


def test_a_call_within_what_was_looked_up_is_untouched(play):
    played = shop(play, CHECKED, Says(refund(40)), past=[FOUND])
    assert (amounts(played), played.attempts, played.report) == ([40], 1, None)


def test_the_look_up_goes_out_as_a_change_of_course(play):
    played = shop(play, CHECKED, Says(refund(40)), Says(LOOK_UP))
    assert played.calls == [("get_order", {"id": "A-17"})]
    assert "Look the order up first." in played.told(1)
    assert "another step" in played.told(1)
    assert "fix only" not in played.told(1)
    assert [(fault["tool"], fault["rule"]) for fault in played.report["faults"]] == [("refund", "within-total")]


def test_a_look_up_in_the_same_reply_proves_nothing_and_may_go_alone(play):
    by_name = [policy({"check": 'calls.exists(c, c.name == "get_order")'})]
    assert shop(play, by_name, Says(LOOK_UP, refund(40)), Says(LOOK_UP)).calls == [("get_order", {"id": "A-17"})]


@pytest.mark.parametrize(
    "result", ["Error: no such order", "", [1], None, {"id": "A-17"}, {"id": "A-17", "total": "40"}]
)
def test_a_result_of_another_shape_breaks_the_rule(result):
    assert result_of(shop(chat, CHECKED, Says(refund(40)), past=[(LOOK_UP, result)])) == exhausted()
    assert amounts(shop(chat, CHECKED, Says(refund(40)), past=[(LOOK_UP, result), FOUND])) == [40]


def test_rules_see_repaired_arguments_and_messages(play):
    confirmed = {"check": 'messages.filter(m, m.role == "user").last().text == "yes"'}
    policies = [policy(WITHIN_TOTAL, confirmed)]
    assert result_of(shop(play, policies, Says(refund("40")), past=[FOUND, "yes"])) == repaired(refund(40))
    assert result_of(shop(play, policies, Says(refund("40")), past=["yes", FOUND, "no"])) == exhausted()


@pytest.mark.parametrize(
    ("policies", "past", "first", "second"),
    [
        (CHECKED, [FOUND], refund(50), refund(40)),
        (GROUNDED, [FOUND], refund(5, "A-1"), refund(5)),
        (TWICE, [FOUND, FOUND], LOOK_UP, call("get_order", id="A-18")),
    ],
)
def test_what_was_faulted_is_free_to_change(policies, past, first, second):
    played = shop(chat, policies, Says(first), Says(second), past=past)
    assert (played.attempts, played.turn.calls[0].arguments) == (2, second.arguments)
    assert "changed" not in played.report
    played = shop(chat, policies, Says(first), GIVES_UP, Says(second), past=past)
    assert (played.attempts, played.calls, played.text) == (2, [], f"I can't.\n\n{NOT_DONE}")


def test_a_fallback_is_held_to_the_conversation():
    fallback = {"name": "get_order", "arguments": {"id": "A-17"}}
    policies = [policy(WITHIN_TOTAL, fallback=fallback), *TWICE]
    assert shop(chat, policies, Says(refund(50)), past=[FOUND]).calls == [("get_order", {"id": "A-17"})]
    assert result_of(shop(chat, policies, Says(refund(50)), past=[FOUND, FOUND])) == exhausted()


def test_parallel_calls_share_a_limit(play):
    limited, first = [policy(IN_ALL)], Says(refund(30, "A"), refund(30, "B"))
    assert amounts(shop(play, limited, Says(refund(30, "A"), refund(10, "B")))) == [30, 10]
    assert amounts(shop(play, limited, first, Says(refund(30, "A"), refund(10, "B")))) == [30, 10]
    assert result_of(shop(play, limited, first, Says(refund(30, "A"), refund(20, "B")))) == exhausted()


def test_a_rule_that_needs_a_partners_result_asks_for_one_call_at_a_time():
    once = {"check": '!calls.exists(c, c.name == "refund" && c.result.ok)', "on_fail": "deny"}
    played = shop(chat, [policy(once)], Says(refund(1, "A"), refund(2, "B")), Says(refund(1, "A")))
    assert amounts(played) == [1]
    assert "have their results" in played.told(1)


@pytest.mark.parametrize(
    ("results", "passes"),
    [(["a"], True), (["a", "a"], False), (["a", "b"], True), (["a", "a", "b"], True), (["b", "a", "a"], False)],
)
def test_only_repeats_that_bring_nothing_new_are_stopped(results, passes):
    past = [(LOOK_UP, result) for result in results] + [(call("get_order", id="B"), "a")]
    assert result_of(shop(chat, TWICE, Says(LOOK_UP), past=past)) == (untouched(LOOK_UP) if passes else exhausted())


def test_repeats_are_equal_as_json_and_count_within_a_reply():
    once, past = [policy(max_repeats=1)], [(call("refund", amount=5.0, order_id="A-17"), "no")]
    assert result_of(shop(chat, once, Says(refund("5")), past=past)) == exhausted()
    assert result_of(shop(chat, TWICE, Says(LOOK_UP, LOOK_UP))) == untouched(LOOK_UP, LOOK_UP)
    thrice = Says(LOOK_UP, LOOK_UP, LOOK_UP)
    assert result_of(shop(chat, TWICE, thrice, GIVES_UP)) == withdrawn(with_note(GIVES_UP.text))
    assert result_of(shop(chat, TWICE, thrice, request={"parallel_tool_calls": False})) == repaired(LOOK_UP)


def test_a_check_that_runs_out_of_time_lets_nothing_through_unless_it_is_in_shadow():
    slow = replace(chat, too_costly=(check_in_conversation,))
    assert result_of(shop(slow, CHECKED, Says(refund(5)), past=[FOUND])) == exhausted()
    assert amounts(shop(slow, [policy(WITHIN_TOTAL | {"mode": "shadow"})], Says(refund(5)))) == [5]


def test_history_is_not_read_for_other_policies(monkeypatch):
    monkeypatch.setattr(ChatRequest, "read_history", None)
    played = chat(Says(refund(5)), tools=TOOLS, policies=[policy({"check": "args.amount < 9"}), *TWICE])
    assert amounts(played) == [5]


def test_a_rule_in_shadow_records_while_the_rest_goes_on(play):
    policies = [policy(WITHIN_TOTAL | {"mode": "shadow", "on_fail": "deny"}, {"check": "args.amount < 9"})]
    played = shop(play, policies, Says(refund("50")), Says(refund("5")))
    assert (amounts(played), played.repairs) == ([5], ["quoted-number"])
    assert "Look the order up" not in played.told(1)
    broken = {(rule.name, rule.mode) for rule in played.first_calls[0].broken_rules}
    assert broken == {("within-total", "shadow"), ("rule-2", "enforce")}
