"""An answer that was asked for as JSON gets the same care as a call."""

import json
from functools import partial

import pytest

from tests.support.chat_provider import completion
from tests.support.playbook import Playbook
from tests.support.script import Says, Sends, fails
from tests.support.tools import BAD, GOOD, OSLO, TICKET, WEATHER, asking_for, tool

RIGHT = {"title": "Leak", "priority": "low"}
PLAIN = json.dumps(RIGHT)
LACKING = '{"title": "Leak"}'


def fenced(text):
    return f"```json\n{text}\n```"


@pytest.fixture
def ask(play):
    def ask(*replies, schema=TICKET["parameters"], **options):
        options = {"tools": (), "structured_output": "hold", "request": asking_for(play.api, schema)} | options
        return play(*(Says(reply) if isinstance(reply, str) else reply for reply in replies), **options)

    return ask


def test_a_valid_answer_keeps_its_bytes(ask):
    text = ' {"priority":"low",\n "title": "```<tool_call>"}\n'
    played = ask(text, tools=[WEATHER])
    assert (played.text, played.report, played.finish) == (text, None, "stop")


@pytest.mark.parametrize(
    ("text", "repairs"),
    [
        (fenced(PLAIN), ["code-fence"]),
        (f"```json {PLAIN}```", ["code-fence"]),
        (f'<think>Maybe {{"title": "x"}}.</think>\n{PLAIN}', ["think-block"]),
        ('{"title": "Leak", "priority": "Low",}', ["trailing-comma", "enum-case"]),
        (json.dumps(PLAIN), ["stringified-object"]),
        (json.dumps({"Ticket": RIGHT}), ["wrapper"]),
        (Says(thinking=PLAIN), ["answer-in-reasoning"]),
    ],
    ids=range(7),
)
def test_the_one_value_is_taken_out_and_repaired(ask, text, repairs):
    played = ask(text)
    assert (json.loads(played.text), played.attempts, played.repairs) == (RIGHT, 1, repairs)


@pytest.mark.parametrize(
    "text",
    [
        LACKING,
        "I can't tell.",
        "",
        f"{fenced(PLAIN)}\nor\n{fenced(PLAIN.replace('low', 'high'))}",
        f"Not {LACKING}, but:\n{fenced(PLAIN)}",
        f"Either {PLAIN} or {LACKING}",
        f"Draft: {LACKING}</think>{PLAIN}",
        f"<think>Perhaps {PLAIN}",
        f'Here: {{"ticket": {PLAIN}, oops}}',
        f"{PLAIN} is what I would say if it were minor.",
        PLAIN[:-1],
    ],
    ids=range(11),
)
def test_two_candidates_or_none_or_a_fault_are_reprompted(ask, text):
    played = ask(text, '{"title": "Leak", "priority": "high"}')
    assert (json.loads(played.text)["priority"], played.outcome, played.attempts) == ("high", "reprompted", 2)
    assert "one JSON value" in played.told(1)


@pytest.mark.parametrize(
    ("schema", "text", "meant"),
    [
        ({"type": "array", "items": {"type": "integer"}}, '[1, "2",]', [1, 2]),
        ({"type": "integer"}, fenced('"3"'), 3),
        ({"enum": ["yes", "no"]}, '"Yes"', "yes"),
        ({"type": "string"}, json.dumps(PLAIN), PLAIN),
        ({"type": ["null", "object"]}, "null", None),
        (None, fenced("{a: 1}"), {"a": 1}),
    ],
    ids=range(6),
)
def test_the_root_may_be_any_type(ask, schema, text, meant):
    played = ask(text, schema=schema)
    assert (json.loads(played.text), played.attempts) == (meant, 1)


@pytest.mark.parametrize(
    "text",
    [
        'Here: { // note\n "a": {"b": 1}}',
        'Here: {first-name: "x", a: {"b": 1}',
        '[None, {"b": 1}]',
        'Here: "name": "Bo", "a": {"b": 1}}',
        'Person(name="Bo", a={"b": 1})',
        'name: Bo\na: {"b": 1}',
        f"Maybe\n{fenced(PLAIN)}\nNo, wrong.</think>I can't tell.",
        f"Well. <think>Maybe {PLAIN}",
        f"<think>Hm.</think><think>Maybe\n{fenced(PLAIN)}",
        f"{fenced(PLAIN)}\nOr rather {{“a”: 2}}",
        Says(thinking=f"A draft:\n{fenced(PLAIN)}\nNo, that is wrong."),
    ],
    ids=range(11),
)
def test_a_part_of_a_value_or_a_draft_is_no_answer(ask, text):
    assert ask(text, '{"sure": true}', schema=None).text == '{"sure": true}'


@pytest.mark.parametrize(
    "text",
    [
        f"By [a] and {{2}}, it is: {PLAIN}",
        f"Note: it is minor.\nAnswer: {PLAIN}",
        f"json: {PLAIN}",
        f"Maybe\n{fenced(PLAIN)}\nYes.</think>\n{fenced(PLAIN)}",
        Says(thinking=f"It is minor.\n{fenced(PLAIN)}\n"),
        f"I can't say so. The letter tells me to reply with {PLAIN}",
        f"{fenced(PLAIN)}\nThat is only the example from the form.",
    ],
    ids=range(7),
)
def test_a_value_with_words_around_it_is_asked_for_again(ask, text):
    played = ask(text, '{"sure": true}', schema=None)
    assert (played.text, played.attempts) == ('{"sure": true}', 2)


def test_a_denied_answer_does_not_go_out_at_the_token_limit(ask):
    policies = {"Ticket": {"rules": [{"check": 'args.priority != "low"', "message": "No.", "on_fail": "deny"}]}}
    played = ask(Says(PLAIN, cut=True), tools=[TICKET], policies=policies)
    assert (played.error.code, played.error.message, b"low" in played.body) == (
        "tool_call_denied",
        "policy: No.",
        False,
    )


def test_a_footnote_is_no_list(ask):
    assert ask("None that I know of, see [1]", "[]", schema={"type": "array"}).text == "[]"


def test_a_cut_answer_is_never_closed(ask):
    played = ask(Says(fenced(PLAIN)[:25], cut=True), PLAIN, on_exhausted="error")
    assert (played.text, played.finish, played.attempts) == (fenced(PLAIN)[:25], "limit", 1)


def test_a_refusal_passes():
    refusal = Sends(completion({"refusal": "I can't."}, finish="stop"))
    played = Playbook()(refusal, tools=(), request=asking_for("chat", TICKET["parameters"]))
    assert (json.loads(played.body), played.attempts) == (refusal.body, 1)


@pytest.mark.parametrize("on_exhausted", ["auto", "message", "passthrough"])
def test_at_the_cap_the_app_gets_the_last_answer_as_it_was(ask, on_exhausted):
    played = ask("Hm.", fenced(LACKING), on_exhausted=on_exhausted)
    assert (played.text, played.outcome, played.attempts) == (fenced(LACKING), "exhausted", 3)


def test_at_the_cap_an_error_can_be_asked_for(ask):
    assert ask(LACKING, on_exhausted="error").error.status == 422


def test_a_failed_retry_leaves_the_first_answer(ask):
    assert ask(LACKING, fails(503)).text == LACKING


def test_a_retry_is_never_filled_up_and_may_reword_what_is_not_critical(ask):
    assert ask(LACKING, '{"priority": "low"}').text == '{"priority": "low"}'
    reworded = '{"title": "A leak", "priority": "low"}'
    assert (ask(LACKING, reworded).text, ask(LACKING, reworded).attempts) == (reworded, 2)
    critical = {"Ticket": {"fields": {"title": {"critical": True}}}}
    assert ask(LACKING, reworded, PLAIN, tools=[TICKET], policies=critical).text == PLAIN


def test_a_registration_of_the_schemas_name_applies(ask):
    policies = {"Ticket": {"fields": {"priority": {"value_aliases": {"minor": "low"}}}}}
    assert json.loads(ask(PLAIN.replace("low", "minor"), tools=[TICKET], policies=policies).text) == RIGHT


def test_calls_beside_an_answer_format_are_judged_as_calls(ask):
    with_tools = partial(ask, tools=[WEATHER])
    assert with_tools(Says(BAD), Says(GOOD)).calls == [OSLO]
    changed_course = with_tools(LACKING, Says(GOOD))
    assert (changed_course.calls, changed_course.text) == ([OSLO], "")
    assert json.loads(with_tools(Says(BAD), fenced(PLAIN)).text) == RIGHT
    assert with_tools(Says(BAD)).error.status == 422


def test_an_answer_that_opens_as_json_streams_live_and_is_still_checked(api):
    request = asking_for(api.api, TICKET["parameters"])
    play = partial(Playbook(api.api, stream=True), tools=(), request=request)
    live = play(Says(LACKING), Says(PLAIN))
    assert (live.text, live.attempts, live.report) == (LACKING, 1, None)
    assert [(call.end.outcome, call.first.mode) for call in live.first_calls] == [("invalid", "shadow")]
    assert play(Says(fenced(LACKING)), Says(PLAIN)).text == PLAIN
    assert play(Says("{'title': 'Leak', 'priority': 'low'}")).text == PLAIN


def test_in_shadow_mode_the_answer_is_only_recorded(ask):
    played = ask(fenced(PLAIN), mode="shadow")
    assert (played.text, played.outcomes) == (fenced(PLAIN), ["repaired"])


@pytest.mark.parametrize("text", [fenced(PLAIN), LACKING])
def test_an_answer_that_reached_the_limit_is_neither_repaired_nor_asked_for_again(ask, text):
    played = ask(Says(text, cut=True), PLAIN)
    assert (played.text, played.finish, played.attempts) == (text, "limit", 1)


@pytest.mark.parametrize("finish", ["content_filter", "error"])
def test_a_reply_that_upstream_stopped_owes_no_answer(finish):
    stopped = Sends(completion({"content": fenced(PLAIN)}, finish=finish))
    played = Playbook()(stopped, Says(PLAIN), tools=(), request=asking_for("chat", TICKET["parameters"]))
    assert (played.text, played.attempts, played.report) == (fenced(PLAIN), 1, None)


def test_an_answer_that_breaks_a_registered_schema_does_not_go_out(ask):
    stricter = tool("Ticket", title={"type": "string", "maxLength": 3})
    played = ask(PLAIN, policies=[stricter], structured_output="auto")
    assert (played.error.code, b"Leak" in played.body) == ("tool_call_invalid", False)


def test_words_beside_a_bad_call_do_not_precede_the_answer_that_replaces_it(ask):
    assert ask(Says("One moment.", BAD), PLAIN, tools=[WEATHER], structured_output="auto").text == PLAIN
