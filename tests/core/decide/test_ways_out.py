"""What a retry, a fallback or `passthrough` could let out, and must not."""

import pytest

from tests.support.chat_provider import completion
from tests.support.playbook import Playbook
from tests.support.replies import finishing, markup, refused
from tests.support.responses_provider import Responses
from tests.support.results import denied, error_of, exhausted, reprompted, result_of, with_note, withdrawn
from tests.support.retries import BAD_CURRENCY, DELETES, NO_ZONE, PAY, TIME, TOOLS, pay, refund, says
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.shop import ASK, LIMIT, REFUND, history, policy
from tests.support.tools import BAD, CLOCK, GOOD, TICKET, WEATHER, asking_for, tool

chat = Playbook()
ASKING = {"name": "ask_user", "arguments": {"question": "Shall I ask a manager?"}}
TOO_MUCH = call("refund", order_id="A-17", amount=900)
ANNOUNCED = "Let me finish that."
CUSTOM = {"type": "custom", "custom": {"name": "ask_user"}}


def critical(name, *fields, **options):
    return {name: {"fields": {field: {"critical": True} for field in fields}, **options}}


@pytest.mark.parametrize(
    ("replies", "options"),
    [
        (says([BAD, BAD_CURRENCY], [BAD, pay("bob", 10, "EUR")]), {}),
        (says([BAD_CURRENCY], [Call("pay", '{"to": "bob", "amount": 10, "currency": EUR + 1}')]), {}),
        (says([BAD], [Call("", "{}")]), {}),
        ([Says(BAD), Says(f"I won't run {markup(DELETES)}")], {"request": {"tool_choice": "required"}}),
    ],
    ids=["a change behind a plain fault", "a change in broken JSON", "a call with no name", "quoted markup"],
)
def test_passthrough_sends_nothing_that_the_app_could_not_tell_to_be_wrong(replies, options):
    played = chat(*replies, tools=TOOLS, on_exhausted="passthrough", max_retries=1, **options)
    assert result_of(played) == exhausted(attempts=2)


@pytest.mark.parametrize("reason", ["content_filter", "abort"])
def test_a_reply_that_was_broken_off_gets_no_fallback(reason):
    played = chat(finishing(reason, TOO_MUCH), tools=[REFUND, ASK], policies=[policy(LIMIT, fallback=ASKING)])
    assert (played.calls, played.text, played.turn.reason) == ([], "", reason)


@pytest.mark.parametrize(
    ("offers", "registered"), [([], [ASK]), ([CUSTOM], [])], ids=["only registered", "a custom tool"]
)
def test_a_fallback_is_only_to_a_function_that_is_offered(offers, registered):
    request = {"tools": [{"type": "function", "function": REFUND}, *offers]}
    policies = [policy(LIMIT, fallback=ASKING), *registered]
    played = chat(Says(TOO_MUCH), request=request, policies=policies, unknown_tools="pass")
    assert result_of(played) == denied(LIMIT["message"])


def test_a_fallback_is_never_to_the_denied_tool_however_that_is_spelt():
    smaller = {"name": "Refund", "arguments": {"order_id": "A-17", "amount": 5}}
    policies = [policy(LIMIT, name="Refund", fallback=smaller)]
    played = chat(Says(Call("Refund", TOO_MUCH.arguments)), tools=[REFUND | {"name": "Refund"}], policies=policies)
    assert result_of(played) == denied(LIMIT["message"])


@pytest.mark.parametrize(
    "replies",
    [
        [[TIME, refund(900)], [TIME, pay("alice", 500), pay("alice", 400)]],
        [[Call("give_back", '{"amount": 900}{"amount": 7}')], [refund(7), refund(500), refund(400)]],
    ],
    ids=["into calls to another tool", "glued and misnamed"],
)
def test_a_call_that_broke_a_bound_is_not_split(replies):
    assert result_of(chat(*says(*replies), tools=TOOLS, max_retries=4)) == exhausted(attempts=5)


PAYEE = tool("", to="string", n="integer")["parameters"]
BATCH = tool("batch", day="integer", payee=PAYEE, payees={"type": "array", "items": PAYEE})


@pytest.mark.parametrize(
    ("check", "first", "retry"),
    [
        ("size(args.payee) < 2", {"payee": {"to": "alice", "n": 1}}, {"payee": {"to": "bob"}}),
        (
            "size(args.payees) < 3",
            {"day": "soon", "payees": [{"to": "alice"}] * 3},
            {"day": 1, "payees": [{"to": "alice"}, {"n": 1, "to": "bob"}]},
        ),
    ],
    ids=["an object", "a later item, after another fault"],
)
def test_a_fault_of_the_whole_brings_no_new_critical_value(check, first, retry):
    policies = critical("batch", "payee.to", "payees.*.to", rules=[{"check": check}])
    played = chat(*says([call("batch", **first)], [call("batch", **retry)]), tools=[BATCH], policies=policies)
    assert result_of(played) == exhausted()


@pytest.mark.parametrize(("was", "now"), [(True, 1), (1, True), ("a", {"a": 1})], ids=str)
def test_a_value_of_another_type_is_a_change(was, now):
    replies = says([call("set", day="soon", value=was)], [call("set", day=1, value=now)])
    played = chat(*replies, tools=[tool("set", day="integer", value={})], max_retries=1)
    assert result_of(played) == exhausted(attempts=2)


@pytest.mark.parametrize(
    ("between", "last"),
    [(Says(NO_ZONE), pay("bob", 10, "EUR")), (refused(""), pay("bob", 1000, "EUR"))],
    ids=["a detour", "one more change, after a reply that upstream refused"],
)
def test_only_the_very_reply_that_was_asked_about_confirms_a_change(between, last):
    played = chat(Says(BAD_CURRENCY), Says(pay("bob", 10, "EUR")), between, Says(last), tools=TOOLS, max_retries=3)
    assert result_of(played) == exhausted(attempts=4)


def test_an_answer_that_breaks_a_format_which_upstream_never_got_stays_back():
    replies = fails(400, "response_format is not supported"), Says("{}")
    played = Playbook()(*replies, tools=(), request=asking_for("chat", TICKET["parameters"]))
    assert (played.turn, error_of(played)) == (None, ("tool_call_invalid", 4))


def test_glued_calls_gain_no_critical_field_when_they_are_sent_apart():
    glued = Call("pay", pay("alice", 10).arguments + pay("bob", 5).arguments)
    replies = says([glued], [pay("alice", 10, "USD"), pay("bob", 5)])
    assert result_of(chat(*replies, tools=TOOLS, policies=critical("pay", "currency"))) == exhausted()


def test_a_change_to_a_call_of_the_providers_own_is_asked_about():
    def running(command, made):
        reply = Responses().whole(Says(made), {"model": "m", "store": False})
        reply["output"].insert(
            0, {"type": "shell_call", "id": "sh", "call_id": "sh", "action": {"commands": [command]}}
        )
        return Sends(reply)

    played = Playbook("responses")(running("ls", BAD), running("rm x", GOOD), max_retries=1)
    assert result_of(played) == exhausted(attempts=2)


def test_the_question_about_markup_in_a_retry_brings_no_other_call():
    quoting = f"I won't run {markup(DELETES)}"
    played = chat(Says(BAD), Says(quoting), Says(GOOD), tools=TOOLS)
    assert result_of(played) == withdrawn(with_note(quoting), attempts=3)


@pytest.mark.parametrize("ran_with", ["EUR", "euro"], ids=["as repaired", "as sent"])
def test_a_call_that_has_run_does_not_come_back_through_an_alias(ran_with):
    policies = {"pay": {"fields": {"currency": {"value_aliases": {"euro": "EUR"}}}}}
    said = history("chat", (call("pay", to="alice", amount=10, currency=ran_with), "Sent."))
    options = {"tools": [PAY, WEATHER], "policies": policies, "said": said, "stopped_short": "ask"}
    assert result_of(chat(Says(ANNOUNCED), Says(BAD_CURRENCY), **options)) == withdrawn(ANNOUNCED)


def test_a_retry_that_stops_short_brings_back_no_call_that_has_run():
    paid = pay("alice", 10, "EUR")
    options = {"tools": [PAY, WEATHER], "said": history("chat", (paid, "Sent.")), "stopped_short": "ask"}
    played = chat(Says(BAD), Says(ANNOUNCED), Says(paid), **options)
    assert result_of(played) == withdrawn(with_note(ANNOUNCED), attempts=3)


def test_a_custom_call_that_has_run_does_not_come_back():
    def asking(id):
        return {"tool_calls": [{"id": id, "type": "custom", "custom": {"name": "ask_user", "input": "Why?"}}]}

    result = {"role": "tool", "tool_call_id": "past", "content": "Because."}
    said = [*history("chat"), {"role": "assistant", **asking("past")}, result]
    options = {"request": {"tools": [CUSTOM]}, "said": said, "stopped_short": "ask"}
    assert result_of(chat(Says(ANNOUNCED), Sends(completion(asking("new"))), **options)) == withdrawn(ANNOUNCED)


@pytest.mark.parametrize("rules", [[], [{"check": "args.amount < 600"}]], ids=["a bound", "a rule"])
def test_words_about_an_amount_that_was_refused_do_not_stay_beside_its_correction(rules):
    offered = tool("refund", amount="integer") if rules else tool("refund", amount={"maximum": 500})
    replies = Says("I have refunded 900.", TIME, refund(900)), Says(TIME, refund(500))
    played = chat(*replies, tools=[CLOCK, offered], policies={"refund": {"rules": rules}})
    assert result_of(played) == reprompted(TIME, refund(500))
