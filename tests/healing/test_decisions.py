"""When a request is healed, of what, and for how long that is remembered."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from proxy.errors import ProxyError
from proxy.healing.memory import HealingMemory
from tests.support.playbook import Playbook
from tests.support.refusing import (
    LLAMA_ARGUMENTS,
    LLAMA_PATTERN,
    SYSTEM,
    USER,
    broken_history,
    error,
    history_of,
    past_call,
    refusing,
    result,
    strict_about_history,
)
from tests.support.script import Call, Says
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, asking_for, tool

CODED = tool("find", code={"type": "string", "pattern": "[A-Z]"})
BOTH_FAULTS = {"said": broken_history("chat"), "tools": [WEATHER, CODED]}
LLAMA = strict_about_history("chat", refusing('"pattern"', LLAMA_PATTERN, Says(GOOD)))
WORDS = Says("Done.")


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def chat(clock):
    return Playbook(healings=HealingMemory(lambda: clock.now))


def test_a_request_that_upstream_takes_is_not_changed(play):
    played = play(WORDS, tools=[CODED])
    assert b'"pattern": "[A-Z]"' in played.requests[0].body
    assert (played.attempts, played.report, played.record.healing) == (1, None, None)


@pytest.mark.parametrize("second", [error("other", 400), error("busy", 429), ProxyError(502, "lost", "lost")])
def test_if_healing_does_not_help_the_app_gets_the_first_error(play, second):
    played = play(error("first", 422), second, said=broken_history(play.api))
    assert (played.status, json.loads(played.body), played.attempts) == (422, {"error": {"message": "first"}}, 2)
    assert not played.record.healing.helped


@pytest.mark.parametrize(
    "refusal",
    [
        *(error("no", status) for status in (401, 404, 413, 429, 502, 503)),
        error("This model's maximum context length is 8192 tokens."),
    ],
)
def test_other_errors_go_straight_to_the_app(chat, refusal):
    played = chat(refusal, **BOTH_FAULTS)
    assert (played.status, played.attempts) == (refusal.status, 1)


@pytest.mark.parametrize("settings", [{"heal_requests": False}, {"mode": "shadow"}])
def test_some_settings_rule_healing_out_even_where_it_is_known_to_help(chat, settings):
    chat(LLAMA, tools=[WEATHER, CODED])
    played = chat(LLAMA, tools=[WEATHER, CODED], **settings)
    assert (played.status, played.attempts) == (400, 1)


@pytest.mark.parametrize("choice", ["auto", "none"])
def test_a_bad_call_error_is_no_refusal_of_the_request(chat, choice):
    bad_call = error("Failed to parse input at pos 9: <tool_call>", 500)
    played = chat(bad_call, Says(GOOD), tools=[WEATHER, CODED], request={"tool_choice": choice})
    assert played.record.healing is None


def test_words_that_are_also_said_of_bad_calls_blame_the_request_under_a_400(chat):
    played = chat(error("failed to parse JSON: unexpected end"), WORDS, said=broken_history("chat"))
    assert played.report["healed"] == ["past-arguments"]


@pytest.mark.parametrize(
    ("message", "healed"),
    [
        (LLAMA_ARGUMENTS, ["past-arguments"]),
        ("Unterminated string starting at: line 1 column 10 (char 9)", ["past-arguments"]),
        ("Assistant tool call function.arguments must be valid JSON.", ["past-arguments"]),
        ("invalid tool call arguments", ["past-arguments"]),
        ("Computer says no", ["past-arguments"]),
    ],
)
def test_no_more_is_healed_than_the_error_asks_for(chat, message, healed):
    assert chat(error(message), Says(GOOD), **BOTH_FAULTS).report["healed"] == healed


def test_what_worked_saves_the_next_refusal(play):
    upstream, said = strict_about_history(play.api, Says(GOOD)), broken_history(play.api)
    first, second = play(upstream, said=said), play(upstream, said=said)
    assert [request.body for request in second.requests] == [first.requests[1].body]
    assert (second.report["healed"], second.record.healing.from_memory) == (["past-arguments"], True)


@pytest.mark.parametrize("other", [{"request": {"model": "other"}}, {"upstream": "http://127.0.0.2:9/v1"}])
def test_it_is_remembered_for_one_upstream_and_model(chat, other):
    chat(error(LLAMA_PATTERN), WORDS, tools=[CODED])
    assert chat(WORDS, tools=[CODED], **other).report is None


def test_only_the_fault_that_was_refused_is_healed_from_memory(chat):
    chat(LLAMA, said=broken_history("chat"))
    assert chat(WORDS, tools=[CODED]).report is None


@pytest.mark.parametrize(("message", "seconds"), [(LLAMA_PATTERN, 3600), ("Computer says no", 600)])
def test_use_does_not_keep_a_healing_alive(chat, clock, message, seconds):
    chat(error(message), WORDS, tools=[CODED])
    clock.now = seconds - 1
    assert chat(WORDS, tools=[CODED]).report["healed"] == ["schema-pattern"]
    clock.now = seconds
    assert chat(WORDS, tools=[CODED]).report is None


def test_a_500_that_names_no_fault_must_happen_twice_in_a_short_time(chat, clock):
    for clock.now in (0, 600):
        chat(error("Internal Server Error", 500), WORDS, tools=[CODED])
        assert chat(WORDS, tools=[CODED]).report is None
    chat(error("Internal Server Error", 500), WORDS, tools=[CODED])
    assert chat(WORDS, tools=[CODED]).report["healed"] == ["schema-pattern"]


def test_a_new_fault_is_healed_beside_the_remembered_one(chat):
    chat(LLAMA, tools=[WEATHER, CODED])
    played = chat(LLAMA, **BOTH_FAULTS)
    assert (played.attempts, played.report["healed"]) == (2, ["past-arguments", "schema-pattern"])


def test_two_kinds_of_fault_cost_a_refusal_each_and_only_once(chat):
    tries = [chat(LLAMA, **BOTH_FAULTS) for _ in range(2)]
    assert [(played.calls, played.attempts) for played in tries] == [([OSLO], 3), ([OSLO], 1)]


def test_an_unknown_wording_gets_two_guesses(chat):
    upstream = strict_about_history("chat", refusing('"pattern"', "No.", Says(GOOD)), "No.", 400)
    played = chat(upstream, **BOTH_FAULTS)
    assert (played.calls, played.attempts, played.report["healed"]) == ([OSLO], 3, ["past-arguments", "schema-pattern"])


def test_the_same_error_is_answered_twice_at_most(chat):
    def upstream(received):
        return error(f"messages.{len(received.body)}: system message must be at the beginning")

    played = chat(upstream, said=[*broken_history("chat"), SYSTEM], tools=[CODED])
    assert (played.status, played.attempts) == (400, 3)


MANY_FAULTS = {
    "said": [
        SYSTEM | {"role": "developer"},
        USER,
        past_call("chat", '{"city": "Os', "a.1") | {"reasoning_content": "Hm."},
        result("chat", "Sunny \ud83c", "a.1"),
        SYSTEM,
        USER,
    ],
    "tools": [WEATHER, CODED, tool("keep", value=True)],
    "request": {"tool_choice": "required"},
}
ONE_AT_A_TIME = [
    ("ud83c", "no low surrogate in string"),
    ('"developer"', "unknown variant `developer`"),
    ('"a.1"', "Invalid 'messages[2].tool_calls[0].id': string does not match pattern."),
    ('"pattern"', LLAMA_PATTERN),
    ('"value": true', "Unrecognized schema: true"),
    ('"reasoning_content"', "property 'reasoning_content' is unsupported"),
    ('"tool_choice": "required"', "Thinking mode does not support this tool_choice"),
]


def test_many_faults_that_are_named_one_at_a_time_are_cured_within_the_bound(chat):
    upstream = Says(GOOD)
    for mark, message in reversed(ONE_AT_A_TIME):
        upstream = refusing(mark, message, upstream)
    played = chat(upstream, **MANY_FAULTS)
    assert (played.calls, played.attempts) == ([OSLO], 6)


def test_errors_that_never_repeat_end_at_the_bound(chat):
    messages = [message for _, message in ONE_AT_A_TIME[:3] + ONE_AT_A_TIME[5:]] + ["System role not supported"]
    played = chat(*map(error, messages), Says(GOOD), **MANY_FAULTS)
    assert (json.loads(played.body), played.attempts) == ({"error": {"message": messages[0]}}, 6)


def test_a_field_that_an_error_only_quotes_is_not_named(chat):
    quoting = error("temperature: too hot; input was {'model': 'm', 'tool_choice': 'required', 'temperature': 9}")
    played = chat(quoting, Says(GOOD), request={"tool_choice": "required"})
    assert (played.status, played.attempts) == (400, 1)


def test_a_guess_leaves_the_demands_and_the_reasoning_as_they_are(chat):
    said = [USER, past_call("chat") | {"reasoning_content": "Hm."}, result("chat")]
    played = chat(
        error("No."), said=said, request={"tool_choice": "required", **asking_for("chat", {"type": "object"})}
    )
    assert (played.status, played.attempts) == (400, 1)


def test_a_re_prompt_is_healed_though_the_first_request_was_taken(chat):
    replies = Says(Call(BAD.name, BAD.arguments, "call_long_1")), Says(GOOD)
    upstream = [
        refusing("call_long_1", "Tool call IDs should be alphanumeric strings with length 9!", r) for r in replies
    ]
    tries = [chat(*upstream, max_retries=1) for _ in range(2)]
    assert [(played.calls, played.attempts, played.report["healed"]) for played in tries] == [
        ([OSLO], 3, ["past-id"]),
        ([OSLO], 2, ["past-id"]),
    ]


def test_a_remembered_healing_that_upstream_refuses_is_dropped(chat):
    chat(error(LLAMA_PATTERN), WORDS, tools=[CODED])
    changed = refusing("regular expression", "Invalid `signature` in `thinking` block", WORDS)
    tries = [chat(changed, tools=[CODED]) for _ in range(2)]
    assert [(played.text, played.attempts, played.report) for played in tries] == [
        ("Done.", 2, None),
        ("Done.", 1, None),
    ]


def test_a_refused_history_does_not_cost_the_strict_form(chat):
    upstream = strict_about_history("chat", Says(GOOD), status=400)
    played = replace(chat, stream=True)(upstream, said=broken_history("chat"), strict=True)
    assert played.report["healed"] == ["past-arguments"]
    (later,) = chat(upstream, said=broken_history("chat"), strict=True).requests
    assert later.json["tools"][0]["function"]["strict"]
    assert history_of(later) == history_of(played.requests[-1])
