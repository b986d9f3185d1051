"""Turns with no call, and calls that came to nothing, in each API."""

from dataclasses import replace

import pytest

from proxy.journal.stats import stats
from proxy.journal.window import Window
from proxy.turns import RecordReader
from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.script import Says, Sends, call, fails
from tests.support.shop import FOUND, LIMIT, LOOK_UP, TOOLS, history, policy, refund, shop
from tests.support.tools import BAD, CLOCK, GOOD, SLOPPY, WEATHER, tool

EMPTY = Says(tokens=(100, 30))
DOWN = (LOOK_UP, "Error: the shop is down.")


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([Says(GOOD)], ("call", False, 0, False)),
        ([Says("It is sunny.")], ("words", False, 0, False)),
        ([Says("Let me check the forecast.")], ("words", True, 0, False)),
        ([EMPTY], ("empty", False, 1, False)),
        ([EMPTY, Says(GOOD)], ("call", False, 1, True)),
        ([Says(BAD), Says(GOOD)], ("call", False, 1, True)),
        ([Says(BAD), Says("Which day?")], ("rejected", False, 1, False)),
        ([Says(BAD)], ("rejected", False, 2, False)),
        ([fails(429)], ("upstream-failed", False, 0, False)),
        ([Says(BAD), fails(503)], ("upstream-failed", False, 1, False)),
    ],
)
def test_what_came_of_a_turn(play, replies, expected):
    assert RecordReader().read(play(*replies).record).turn == expected


@pytest.mark.parametrize(
    ("past", "reply", "expected"),
    [
        ([FOUND], "Done.", []),
        ([DOWN], "Sorry.", ["failed"]),
        ([(LOOK_UP, {"error": "no such order"})], "Sorry.", ["failed"]),
        ([DOWN], LOOK_UP, ["failed", "repeated"]),
        ([DOWN], call("get_order", id="B"), ["failed"]),
        ([DOWN, DOWN], "Sorry.", ["failed"]),
        ([DOWN, FOUND], "Done.", []),
        ([DOWN, "Try again."], LOOK_UP, []),
        ([FOUND, FOUND], "Done.", ["repeated"]),
        ([(LOOK_UP, "pending"), FOUND], "Done.", []),
        ([FOUND, "Again, please.", FOUND], "Done.", []),
        ([FOUND, (refund(5), "done"), FOUND], "Done.", []),
    ],
)
def test_a_result_counts_once_in_the_request_that_brings_it(play, past, reply, expected):
    setbacks = RecordReader().read(shop(play, None, Says(reply), past=past).record).setbacks
    assert [(setback.kind, setback.tool) for setback in setbacks] == [(kind, "get_order") for kind in expected]


def test_a_request_that_will_be_sent_again_counts_no_result(play):
    assert not RecordReader().read(shop(play, None, fails(503), past=[DOWN]).record).setbacks


def test_a_result_counts_once_and_against_the_model_that_made_the_call():
    reader, play = RecordReader(), Playbook()
    reader.read(play(Says(replace(LOOK_UP, id="past0")), tools=TOOLS, request={"model": "small"}).record)
    brought = [reader.read(shop(play, None, Says("Sorry."), past=[DOWN]).record).setbacks for _ in range(2)]
    assert [[setback.model for setback in setbacks] for setbacks in brought] == [["small"], []]


def test_another_choices_good_call_is_no_success_of_a_reprompt():
    both = completion({"tool_calls": [entry(GOOD)]}, finish="tool_calls")
    both["choices"].append(completion({"tool_calls": [entry(BAD)]}, finish="tool_calls")["choices"][0] | {"index": 1})
    assert RecordReader().read(Playbook()(Sends(both), Says(BAD)).record).turn == ("call", False, 2, False)


def test_a_request_that_forbids_calls_is_no_turn(journal):
    assert journal.rows_of(Playbook()(Says("No."), request={"tool_choice": "none"})) == []


def figures(journal):
    journal.writer.flush()
    return stats(journal.database, Window(0))


def test_a_model_and_a_tool_with_no_call_have_rows(journal):
    for _ in range(3):
        journal.add(Playbook()(Says("No."), tools=[WEATHER, CLOCK]), model="talker")
    journal.add(Playbook()(Says(GOOD)))
    found = figures(journal)

    def turns(rows, name):
        return {row[name]: (row["calls"], row["turns"]["turns"], row["turns"]["no_call"]) for row in rows}

    assert turns(found["models"], "model") == {"m": (1, 1, 0), "talker": (0, 3, 3)}
    assert turns(found["tools"] + found["uncalled_tools"], "tool") == {"get_weather": (1, 4, 3), "get_time": (0, 3, 3)}
    assert turns(found["apps"], "app") == {"app": (1, 4, 3)}


def test_the_schemas_of_requests_have_versions_with_no_registration(journal):
    better = tool("get_weather", ["city", "days"], city="string", days={"type": "integer", "description": "1 to 7"})
    journal.now -= 3600
    for reply in (Says(SLOPPY), Says("No.")):
        journal.add(Playbook()(reply), journal="summary")
    journal.now += 3600
    journal.add(Playbook()(Says(GOOD), tools=[better]), journal="summary")
    (weather,) = figures(journal)["tools"]
    assert [(row["valid"], row["repaired"], row["turns"]["no_call"]) for row in weather["schemas"]] == [
        (0, 1, 1),
        (1, 0, 0),
    ]


@pytest.mark.parametrize("options", [None, {}, {"include_usage": False, "include_obfuscation": False}])
def test_a_streamed_reprompt_is_counted_though_the_app_asked_for_no_usage(journal, options):
    played = Playbook(stream=True)(Says(BAD), Says(GOOD, tokens=(120, 11)), request={"stream_options": options})
    assert [request.json["stream_options"] for request in played.requests] == [
        options,
        (options or {}) | {"include_usage": True},
    ]
    assert played.outcome == "reprompted"
    assert b"prompt_tokens" not in played.body and b'"choices":[]' not in played.body
    assert journal.rows_of(played)[0]["retry_tokens"] == 131


def test_a_cost_that_was_not_reported_is_never_zero(journal):
    refusal = fails(400, "Unrecognized request argument supplied: stream_options")
    played = Playbook(stream=True)(Says(BAD), refusal, Says(GOOD), request={"stream_options": None})
    assert (played.outcome, played.requests[-1].json["stream_options"]) == ("reprompted", None)
    (row,) = journal.rows_of(played)
    totals = figures(journal)["totals"]
    assert (row["tokens"], row["retry_tokens"], totals["retry_tokens"], totals["added_tokens_per_call"]) == (None,) * 4
    journal.add(Playbook()(Says(BAD, BAD), Says(GOOD, GOOD, tokens=(100, 11))))
    totals = figures(journal)["totals"]
    assert (totals["retry_tokens"], totals["unreported"], totals["retried"]) == (111, 1, 3)


def test_a_field_is_ranked_by_all_its_faults(journal):
    offered = tool("get_weather", ["days"], days={"type": "integer", "maximum": 7}, unit={"enum": ["c", "f"]})
    for arguments, times in (({"days": "soon"}, 8), ({"days": 9}, 8), ({"days": 1, "unit": "k"}, 11)):
        played = Playbook()(Says(call("get_weather", **arguments)), tools=[offered], max_retries=0)
        for _ in range(times):
            journal.add(played)
    assert [(row["field"], row["calls"]) for row in figures(journal)["fields"]] == [("days", 16), ("unit", 11)]


FALLBACK = {"fallback": {"name": "ask_user", "arguments": {"question": "How much?"}}}


@pytest.mark.parametrize(
    ("replies", "options", "label", "words"),
    [
        ([EMPTY], {}, "Empty reply", "The reply was empty"),
        ([Says(refund("much")), fails(400)], {}, "Exhausted", "Upstream answered the retry with 400."),
        ([fails(429)], {}, "Upstream failed", "Upstream answered the request with 429."),
        ([Says(refund(900))], {"policies": [policy(LIMIT, **FALLBACK)]}, "Fallback", "toolmend made this call"),
        ([Says(refund(900))], {"policies": [policy(LIMIT)], "mode": "shadow"}, "Would be denied", "it went out"),
    ],
)
def test_a_row_says_whose_doing_it_was(journal, replies, options, label, words):
    row = journal.rows_of(Playbook()(*replies, tools=TOOLS, said=history("chat"), **options))[-1]
    assert (row["label"], words in row["summary"]) == (label, True)
