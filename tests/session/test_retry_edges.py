"""Retries beside quoted markup, cut calls, shadow tools, critical lists and the cap."""

import json
from dataclasses import replace

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.requests import one_at_a_time
from tests.support.retries import (
    BAD_BACKUP,
    BAD_CURRENCY,
    CHANGED_PAYMENT,
    DELETES,
    NO_ZONE,
    QUESTION,
    TIME,
    TOOLS,
    as_seen,
    pay,
    says,
)
from tests.support.script import Call, Says, Sends, call
from tests.support.tools import ALSO_GOOD, BAD, GOOD, tool

RM = tool("rm", ["path"], path="string", recursive="boolean")
CRITICAL = {"pay": {"fields": {"to": {"critical": True}, "options.notify": {"critical": True}}}}
SHADOW = {"get_time": {"mode": "shadow"}}


def markup(item):
    return f'<tool_call>\n{{"name": "{item.name}", "arguments": {item.arguments}}}\n</tool_call>'


def test_a_questioned_call_keeps_its_arguments_in_the_history(play):
    body = play(*says([BAD_CURRENCY], [CHANGED_PAYMENT]), tools=TOOLS).requests[2].json
    turn = (body.get("messages") or body["input"])[-2]
    assert "bob" in json.dumps(turn)


def test_calls_to_choose_among_keep_their_arguments_in_the_history(play):
    assert b"Lima" in play(*says([GOOD, ALSO_GOOD], [GOOD]), **one_at_a_time(play)).requests[1].body


@pytest.mark.parametrize(("retry", "goes"), [(call("rm", path="/d"), True), (call("rm"), False)])
def test_quoted_markup_gives_no_fields(play, retry, goes):
    quoted = Says("Never do this:\n" + markup(call("rm", path="/d", recursive=True)))
    played = play(quoted, Says(retry), tools=[RM])
    assert (played.calls, played.attempts) == (as_seen([retry]) if goes else [], 3)


def test_markup_quoted_in_a_retry_gives_no_fields(play):
    quoted = Says("I won't send:\n" + markup(pay("alice", "x", memo="quoted")))
    played = play(Says(pay("alice", "ten")), quoted, Says(pay("alice", 10)), tools=TOOLS, max_retries=3)
    assert played.calls == as_seen([pay("alice", 10)])


def test_a_call_to_another_tool_does_not_stand_by_quoted_markup(play):
    text = "Never:\n" + markup(DELETES)
    assert play(Says(text), Says(QUESTION), tools=TOOLS).text == text


@pytest.mark.parametrize(
    "first",
    [
        Says(call("pay", dry_run=True, to="alice", amount=10, memo="Re"), cut=True),
        Says(Call("pay", '{"dry_run": true, "to": "alice", "amount": 10} and so')),
    ],
    ids=["cut, and closed by the server", "words after the object"],
)
def test_fields_before_the_damage_count_as_stated(api, first):
    play = Playbook(api.api, stream=True)
    assert play(first, Says(pay("bob", 1000)), tools=TOOLS, policies=CRITICAL).calls == []


def test_a_cut_retry_that_ends_in_a_shadow_call_does_not_crash(play):
    assert play(Says(BAD), Says(GOOD, TIME, cut=True), tools=TOOLS, policies=SHADOW).status == 200


def test_a_shadow_call_does_not_lift_the_limit_of_one(play):
    assert len(play(*says([GOOD, TIME], [GOOD]), policies=SHADOW, **one_at_a_time(play)).calls) == 1


def test_the_model_may_choose_the_shadow_call(play):
    assert play(*says([GOOD, TIME], [TIME]), policies=SHADOW, **one_at_a_time(play)).calls == as_seen([TIME])


def test_a_corrected_shadow_call_goes_in_its_new_form(play):
    assert play(*says([BAD, NO_ZONE], [GOOD, TIME]), tools=TOOLS, policies=SHADOW).calls == as_seen([GOOD, TIME])


_ITEM = {"type": "object", "properties": {"to": {"type": "string"}, "n": {"type": "integer"}}}
BATCH = tool("batch", ["xs"], xs={"type": "array", "maxItems": 2, "items": _ITEM})


@pytest.mark.parametrize(
    ("first", "rules"),
    [([{"to": "alice", "n": 50}], [{"check": "args.xs.all(i, i.n < 10)"}]), ([{"to": "alice", "n": 5}] * 3, [])],
    ids=["a rule on n", "maxItems"],
)
def test_a_fault_of_a_list_does_not_free_a_critical_field_in_it(play, first, rules):
    policies = {"batch": {"fields": {"xs.*.to": {"critical": True}}, "rules": rules}}
    replies = says([call("batch", xs=first)], [call("batch", xs=[{"to": "bob", "n": 5}])])
    assert play(*replies, tools=[BATCH], policies=policies).calls == []


def test_leaving_the_faulty_field_out_does_not_let_a_critical_one_in(play):
    played = play(*says([BAD_CURRENCY], [pay("alice", 10, options={"notify": True})]), tools=TOOLS, policies=CRITICAL)
    assert played.calls == []


def test_a_detour_does_not_wipe_what_a_misnamed_call_stated(play):
    replies = says([call("send_pay", to="alice", amount=10, dry_run=True)], [NO_ZONE], [pay("bob", 10)])
    assert play(*replies, tools=TOOLS, policies=CRITICAL).calls == []


def test_passthrough_does_not_revive_a_call_after_a_change_of_course(play):
    played = play(*says([BAD_BACKUP, DELETES], [call("ask_user")]), tools=TOOLS, on_exhausted="passthrough")
    assert played.calls == [("ask_user", {})]


def test_passthrough_sends_no_empty_call_from_a_reply_with_no_finish():
    reply = Sends(completion({"tool_calls": [entry(Call("purge", ""))]}, finish=None))
    assert not Playbook()(reply, tools=[tool("purge", x="string")], on_exhausted="passthrough").turn.calls


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["responses", "messages"])
def test_calls_with_one_id_give_a_history_that_providers_take(api, stream):
    played = Playbook(api, stream)(*says([replace(BAD, id="c0"), replace(ALSO_GOOD, id="c0")], [GOOD, ALSO_GOOD]))
    assert played.calls == as_seen([GOOD, ALSO_GOOD])


def test_a_retrys_question_beside_markup_reaches_the_user(play):
    text = f"I could send this:\n{markup(GOOD)}\nHow many days?"
    assert "How many days?" in play(Says(BAD), Says(text), max_retries=1).text


def test_a_refusal_in_a_retry_reaches_the_app():
    refusal = Sends(completion({"refusal": "I can't help with that."}, finish="stop"))
    assert b"can't help" in Playbook()(Says(BAD), refusal).body


def test_copies_of_a_custom_call_are_merged():
    copies = [{"id": name, "type": "custom", "custom": {"name": "sh", "input": "ls"}} for name in "ab"]
    request = {"tools": [{"type": "custom", "custom": {"name": "sh"}}], "parallel_tool_calls": False}
    played = Playbook()(Sends(completion({"tool_calls": copies})), request=request)
    assert (len(played.turn.calls), played.attempts) == (1, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        '{"to": "alice", "amount": 10, /* for now */ "dry_run": true}',
        '{"wanted": {"to": "alice", "amount": 10, "dry_run": true}}',
    ],
    ids=["a comment", "a wrapper"],
)
def test_a_field_counts_though_its_call_could_not_be_used(arguments):
    played = Playbook()(Says(Call("pay", arguments)), Says(pay("alice", 10)), Says("Never mind."), tools=TOOLS)
    assert (played.calls, "dry_run" in played.told(2)) == ([], True)


@pytest.mark.parametrize(
    "first",
    [Says(Call("refund", '{"amount": 900} // all of it')), Says(call("refund", amount=900), cut=True)],
    ids=["a comment", "at the token limit"],
)
def test_an_amount_that_was_refused_in_any_form_is_not_split(first):
    halves = Says(call("refund", amount=500), call("refund", amount=400))
    assert Playbook()(first, halves, tools=TOOLS, max_retries=4).calls == []


def test_a_comment_is_not_left_to_an_agent():
    commented = Says(Call("pay", '{"to": "alice", "amount": 10} // nicht senden'))
    assert Playbook()(commented, Says("No."), tools=TOOLS, profile="agent").calls == []


def test_markup_that_a_tools_description_shows_is_asked_about(play):
    shown = markup(call("rm", path="/d"))
    played = play(Says(shown), Says("That was the example."), tools=[RM | {"description": f"Use it so: {shown}"}])
    assert (played.calls, played.attempts) == ([], 2)
