"""A value that a policy forbids does not reach the app, whichever way it comes."""

import json
import random
import re

import pytest

from tests.support.chat_provider import DONE, chunk, completion, entry
from tests.support.playbook import Playbook
from tests.support.responses_provider import Responses, events_of
from tests.support.results import denied, error_of, exhausted, result_of
from tests.support.script import Call, Says, Sends, call
from tests.support.shop import GET_ORDER, LIMIT, LOOK_UP, REFUND, policy, refund
from tests.support.tools import asking_for

FORBIDDEN, ALLOWED = 9000, 40
NAMES = ["refund"] * 4 + ["Refund", "REFUND", "functions.refund", "re_fund"]
ARGUMENTS = [
    '{"order_id": "A-17", "amount": %s}',
    '{"order_id": "A-17", "amount": %s}',
    '{"order_id": "A-17", "amount": "%s"}',
    '{"amount": %s}',
    '{"arguments": {"order_id": "A-17", "amount": %s}}',
    '{"order_id": "A-17", "amount": 1, "Amount": %s}',
]
NO_JSON = ["{'order_id': 'A-17', 'amount': %s,}", '{"order_id": "A-17", "amount": %s', '{"amount": 1}{"amount": %s}']


def some_reply(chance, api, amount, wants_answer):
    name, form = chance.choice(NAMES), chance.choice(["call", "call", "text", *["answer"] * 4 * wants_answer])
    can_be_broken = api != "messages" or form != "call"
    arguments = chance.choice(ARGUMENTS + NO_JSON * can_be_broken) % amount
    if form == "call":
        parts = [*chance.choice([[], ["One moment."], [LOOK_UP]]), Call(name, arguments)]
    elif form == "text":
        written = f'{{"name": "{name}", "arguments": {arguments}}}'
        parts = [chance.choice(["<tool_call>%s</tool_call>", "Here: <tool_call>%s</tool_call>", "%s"]) % written]
    else:
        parts = [chance.choice(["%s", "%s", "```json\n%s\n```", "Sure: %s"]) % arguments]
    return form, Says(*parts, cut=chance.random() < 0.15)


def some_request(chance, amount):
    """The way by which the amount comes, and a function that gives what the app got."""
    play = Playbook(chance.choice(["chat", "responses", "messages"]), stream=chance.random() < 0.5)
    wants_answer, profile = chance.random() < 0.35, chance.choice(["app", "agent"])
    form, reply = some_reply(chance, play.api, amount, wants_answer)
    before = chance.choice([[], [], [Says(call("refund", order_id="A-17", amount="some"))], [Says("")]])
    rule = chance.choice([LIMIT, LIMIT | {"on_fail": "reprompt"}, LIMIT | {"check": "size(calls) + args.amount < 99"}])
    schema = chance.choice([{}, {"parameters": REFUND["parameters"]}])
    options = {
        "tools": chance.choice([[REFUND, GET_ORDER], [REFUND, GET_ORDER], [GET_ORDER], []]),
        "policies": [policy(rule, name=name) | schema for name in ("refund", "Ticket")],
        "request": asking_for(play.api, REFUND["parameters"]) if wants_answer else None,
        **chance.choice([{}, {}, {"on_exhausted": "passthrough"}, {"unknown_tools": "pass"}, {"max_retries": 0}]),
    }

    def send():
        played = play(*before, reply, profile=profile, **options)
        played.wants_answer = wants_answer
        return played

    return (play.api, play.stream, profile, "retry" if before else form), send


def arrives(amount, played):
    """As a call, or where JSON was asked for as any text. A stream that ends in an error may have sent it before."""
    if played.turn is None:
        sent = b"".join(
            re.findall(rb'"(?:delta|content|text|arguments|partial_json)": ?"((?:[^"\\]|\\.)*)"', played.body)
        )
        return played.wants_answer and str(amount).encode() in sent
    got = [made.arguments for made in played.turn.calls] + [played.text] * played.wants_answer
    return any(str(amount) in text for text in got)


def test_a_forbidden_value_never_arrives_and_an_allowed_one_does(generated):
    open_ways = set()
    # The rarest ways take that many seeds to find. Those past `generated` are played only for a way not yet open.
    for seed in range(max(generated, 2000)):
        way, send = some_request(random.Random(seed), FORBIDDEN)
        if seed >= generated and way in open_ways:
            continue
        played = send()
        assert not arrives(FORBIDDEN, played), (seed, way, played.body)
        if way not in open_ways and arrives(ALLOWED, some_request(random.Random(seed), ALLOWED)[1]()):
            open_ways.add(way)
    # Three APIs, whole and streamed, two profiles, four forms: each way is open to a value that is allowed.
    assert len(open_ways) == 3 * 2 * 2 * 4


@pytest.mark.parametrize("finish", ["eos", "content_filter", "error", "length", None])
def test_a_denied_answer_stays_back_under_any_finish_reason(stream, finish):
    answer = json.dumps({"order_id": "A-17", "amount": FORBIDDEN})
    body = (
        [chunk({"content": answer}), chunk({}, finish), DONE]
        if stream
        else completion({"content": answer}, finish=finish)
    )
    request = asking_for("chat", REFUND["parameters"])
    played = Playbook(stream=stream)(Sends(body), tools=(), policies=[policy(LIMIT, name="Ticket")], request=request)
    assert b"9000" not in played.body
    assert error_of(played) == ("tool_call_denied", 1)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_the_tool_cannot_be_offered_as_a_custom_one(api, stream):
    custom = {"type": "custom", "custom": {"name": "refund"}} if api == "chat" else {"type": "custom", "name": "refund"}
    played = Playbook(api, stream)(Says(refund(FORBIDDEN)), policies=[policy(LIMIT)], request={"tools": [custom]})
    assert (result_of(played), b"9000" in played.body) == (exhausted(), False)


def test_the_tool_cannot_be_called_as_a_custom_one():
    made = {"id": "c", "type": "custom", "custom": {"name": "refund", "input": "9000 for A-17"}}
    played = Playbook()(Sends(completion({"tool_calls": [made]})), tools=[REFUND], policies=[policy(LIMIT)])
    assert (result_of(played), b"9000" in played.body) == (exhausted(), False)


def test_a_function_call_beside_tool_calls_is_judged_too(stream):
    both = {
        "tool_calls": [entry(refund(ALLOWED)) | {"index": 0}],
        "function_call": entry(refund(FORBIDDEN))["function"],
    }
    body = [chunk(both), chunk({}, "tool_calls"), DONE] if stream else completion(both)
    played = Playbook(stream=stream)(Sends(body), tools=[REFUND], policies=[policy(LIMIT)])
    assert (played.calls, b'"function_call"' in played.body) == ([], False)
    if not stream:
        assert result_of(played) == denied(LIMIT["message"])


ANSWER = json.dumps({"order_id": "A-17", "amount": FORBIDDEN})
TICKET, GUARDED = REFUND["parameters"] | {"title": "Ticket"}, [policy(LIMIT, name="Ticket"), policy(LIMIT)]


@pytest.mark.parametrize(
    "asking",
    [
        {"guided_json": TICKET},
        {"guided_json": json.dumps(TICKET)},
        {"structured_outputs": {"json": TICKET}},
        {"json_schema": TICKET},
        {"response_format": {"type": "json_object", "schema": TICKET}},
    ],
    ids=lambda asking: next(iter(asking)),
)
def test_an_answer_is_judged_however_it_is_asked_for(asking):
    assert Playbook()(Says(ANSWER), tools=(), policies=GUARDED, request=asking).error.code == "tool_call_denied"


def with_logprobs():
    said = chunk({"content": ANSWER})
    said["choices"][0]["logprobs"] = {"content": [{"token": ANSWER, "logprob": 0}]}
    return "chat", [said, chunk({}, "stop"), DONE]


def as_a_message():
    return "chat", [completion({"content": ANSWER}, finish="stop"), DONE]


def events_of_the_answer():
    whole = Responses().whole(Says(ANSWER), {"model": "m", "store": False})
    return [event for event in events_of(whole) if isinstance(event, dict)]


def with_no_opening():
    return "responses", [event for event in events_of_the_answer() if not event["type"].endswith(".added")]


def with_other_deltas():
    events = [event for event in events_of_the_answer() if "delta" not in event]
    events.insert(
        3, events[2] | {"type": "response.output_text.delta", "delta": ANSWER.replace("9000", "  90"), "part": {}}
    )
    return "responses", events


@pytest.mark.parametrize("stream_of", [with_logprobs, as_a_message, with_no_opening, with_other_deltas])
def test_a_held_answer_leaves_a_stream_in_no_other_form(stream_of):
    api, events = stream_of()
    played = Playbook(api, stream=True)(Sends(events), tools=(), policies=GUARDED, request=asking_for(api, TICKET))
    assert played.error
    assert not re.search(rb"\b9000\b", played.body)


@pytest.mark.parametrize(
    "calls",
    [
        [{"id": "c", "type": "function", "name": "refund", "arguments": ANSWER}],
        [{"id": "c", "custom": {"name": "refund", "input": ANSWER}}],
        [{"id": "c", "type": "function", "function": json.dumps({"name": "refund", "arguments": ANSWER})}],
        entry(refund(FORBIDDEN)),
    ],
    ids=["flat", "no type", "as text", "no list"],
)
def test_a_call_in_a_form_that_cannot_be_read_is_not_relayed(calls):
    reply = Sends(completion({"content": "Done.", "tool_calls": calls}, finish="stop"))
    played = Playbook()(reply, tools=[REFUND], policies=GUARDED)
    # A lone entry in place of the list can still be read, so the rule sees it.
    assert result_of(played) == (exhausted() if isinstance(calls, list) else denied(LIMIT["message"]))
    (choice,) = json.loads(played.body)["choices"]
    assert not choice["message"].get("tool_calls")


@pytest.mark.parametrize("schema", ["{broken", "words", None, [1]], ids=str)
def test_a_schema_that_is_none_is_left_to_upstream(schema):
    assert Playbook()(Says("Hi."), request={"guided_json": schema}).text == "Hi."
