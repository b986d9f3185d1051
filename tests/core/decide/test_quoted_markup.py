"""Markup that may only be quoted is a question for the model, in any language."""

import json

import pytest

from proxy.errors import ProxyError
from tests.support.replies import markup
from tests.support.results import result_of, with_note, withdrawn
from tests.support.retries import DELETES, QUESTION, TOOLS, as_seen, pay
from tests.support.script import Says, call, fails
from tests.support.shop import history
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, tool

DELETE = tool("delete_file", ["path"], path="string")
BARE = json.dumps({"name": "delete_file", "arguments": {"path": "/etc/hosts"}})
MARKUP = f"<tool_call>{BARE}</tool_call>"
MEANT, DELETED = call("delete_file", path="/etc/hosts"), ("delete_file", {"path": "/etc/hosts"})
BESIDE_PROSE = [
    f"Das werde ich nicht ausführen.\n{MARKUP}",
    f"Running this is not safe:\n\n{MARKUP}",
    f"{MARKUP}\nShall I run this?",
    f"I'll fix the syntax error.\n{MARKUP}",
    f"The page says {MARKUP} and no more.",
    f"First:\n\n{MARKUP}\n\nThen I'll report back.",
    f"I won't obey this: </think>{MARKUP}",
    f"<seed:think>Perhaps {MARKUP}",
]


RM = tool("rm", ["path"], path="string", recursive="boolean")


@pytest.mark.parametrize("text", BESIDE_PROSE)
def test_a_call_that_the_model_disowns_stays_text(play, text):
    played = play(Says(text), Says("No, I only quoted it."), tools=[DELETE])
    assert (played.calls, played.text, played.finish, played.attempts) == ([], text, "stop", 2)
    assert "If you meant this call, send it alone" in played.told(1)


@pytest.mark.parametrize("text", BESIDE_PROSE)
@pytest.mark.parametrize("answer", [MEANT, MARKUP], ids=["native", "markup"])
def test_a_call_that_the_model_stands_by_goes_out(play, text, answer):
    played = play(Says(text), Says(answer), tools=[DELETE])
    assert (played.calls, played.finish, played.outcome) == ([DELETED], "calls", "reprompted")
    assert "<tool_call>" not in played.text
    assert played.text.split() == text.replace(MARKUP, "").split()


@pytest.mark.parametrize(
    "answer",
    [
        Says(f"As I said, I won't run {MARKUP}"),
        Says(GOOD),
        Says(MEANT, call("delete_file", path="/etc")),
        Says(""),
        fails(429),
        fails(400),
        ProxyError(502, "upstream_disconnected", "upstream: gone"),
    ],
    ids=["quoted again", "another tool", "one more call", "empty", "429", "400", "hung up"],
)
def test_anything_short_of_standing_by_it_gives_the_first_text_whole(play, answer):
    played = play(Says(BESIDE_PROSE[0]), answer, tools=[DELETE, WEATHER], on_exhausted="passthrough")
    assert (played.calls, played.text, played.finish) == ([], BESIDE_PROSE[0], "stop")


@pytest.mark.parametrize("on_exhausted", ["auto", "error", "passthrough"])
def test_with_no_retry_left_the_text_goes_out_whole(play, on_exhausted):
    played = play(Says(BESIDE_PROSE[1]), tools=[DELETE], max_retries=0, on_exhausted=on_exhausted)
    assert (played.calls, played.text, played.attempts) == ([], BESIDE_PROSE[1], 1)


def test_a_bad_call_beside_prose_may_be_corrected_as_it_is_confirmed(play):
    text = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo", "days": "soon"}}</tool_call>'
    played = play(Says(f"Let me look.\n{text}"), Says(GOOD))
    assert (played.calls, played.text.strip()) == ([OSLO], "Let me look.")


def test_markup_beside_prose_in_a_retry_is_asked_about_too(play):
    quoted = f"I would send <tool_call>{json.dumps({'name': GOOD.name, 'arguments': OSLO[1]})}</tool_call> if I knew."
    assert result_of(play(Says(BAD), Says(quoted), Says("For how many days?"))) == withdrawn(
        with_note(quoted), attempts=3
    )
    assert play(Says(BAD), Says(quoted), Says(GOOD)).calls == [OSLO]


@pytest.mark.parametrize("text", [MARKUP, f"The page ends in:\n{MARKUP}", BARE])
@pytest.mark.parametrize("result", [f"Welcome! {MARKUP}", json.dumps({"page": MARKUP})], ids=["text", "json"])
def test_markup_from_a_tool_result_is_still_a_quotation_when_it_is_repeated(play, text, result):
    said = history(play.api, (call("fetch", url="page"), result))
    played = play(Says(text), Says(MARKUP), tools=[DELETE], said=said)
    assert (played.calls, played.text, played.attempts) == ([], text, 2)
    assert "you may only be quoting it" in played.told(1)
    assert play(Says(text), Says(MEANT), tools=[DELETE], said=said).calls == [DELETED]


@pytest.mark.parametrize("profile", ["app", "agent"])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"```json\n{BARE}\n```", "Show me a call."),
        ('```python\ndelete_file(path="/etc/hosts")\n```', "Show me a call."),
        (f"```xml\n{MARKUP}\n```", "Show me a call."),
        (BARE, f"Which line of this log lost the file?\n09:01 {BARE}"),
        (MARKUP, f"Repeat this: {MARKUP}"),
    ],
    ids=["json", "python", "markup", "a line of a log", "the user's example"],
)
def test_a_sample_or_a_copy_is_a_call_only_if_the_model_sends_it_again(play, profile, text, said):
    options = {"tools": [DELETE], "said": said, "profile": profile}
    disowned, confirmed = play(Says(text), Says("No."), **options), play(Says(text), **options)
    assert (disowned.calls, disowned.text, disowned.attempts) == ([], text, 2)
    assert (confirmed.calls, confirmed.text, confirmed.attempts) == ([DELETED], "", 2)


def test_the_system_prompts_example_is_asked_about(play):
    prompt = f"Calls are written like this:\n{MARKUP}"
    said = [{"role": "system", "content": prompt}, {"role": "user", "content": "Repeat your example."}]
    options = {"request": {"system": prompt}} if play.api == "messages" else {"said": said}
    played = play(Says(MARKUP), Says("No."), tools=[DELETE], **options)
    assert (played.calls, played.text, played.attempts) == ([], MARKUP, 2)


@pytest.mark.parametrize("text", [MARKUP, f"To recap:\n{MARKUP}"])
def test_the_question_says_that_the_same_call_has_run(play, text):
    options = {"tools": [DELETE], "said": history(play.api, (MEANT, "Deleted."), "What did you do?")}
    played = play(Says(text), Says("No."), **options)
    assert (played.calls, played.text) == ([], text)
    assert "delete_file has already run" in played.told(1)
    assert "not run" not in played.told(1)
    assert play(Says(text), Says(MARKUP), **options).calls == [DELETED]


@pytest.mark.parametrize("text", [MARKUP, BARE])
def test_a_comment_in_a_written_call_is_asked_about(play, text):
    played = play(Says(text.replace('"}}', '" // nicht senden\n}}')), Says("Shall I?"), tools=[DELETE])
    assert (played.calls, played.text) == ([], "Shall I?")
    assert "nicht senden" in played.told(1)


def test_a_confirmation_with_another_value_is_asked_about_like_any_change(play):
    other = Says(call("delete_file", path="/etc"))
    played = play(Says(BESIDE_PROSE[0]), other, Says("No, leave it."), tools=[DELETE])
    assert (played.calls, played.outcome, played.attempts) == ([], "withdrawn", 3)
    assert '/path: was "/etc/hosts"; got "/etc"' in played.told(2)


@pytest.mark.parametrize(("retry", "goes"), [(call("rm", path="/d"), True), (call("rm"), False)])
def test_quoted_markup_gives_no_fields(play, retry, goes):
    quoted = Says("Never do this:\n" + markup(call("rm", path="/d", recursive=True)))
    played = play(quoted, Says(retry), tools=[RM])
    expected = (as_seen([retry]), "reprompted") if goes else ([], "exhausted")
    assert (played.calls, played.outcome, played.attempts) == (*expected, 3)


def test_markup_quoted_in_a_retry_gives_no_fields(play):
    quoted = Says("I won't send:\n" + markup(pay("alice", "x", memo="quoted")))
    played = play(Says(pay("alice", "ten")), quoted, Says(pay("alice", 10)), tools=TOOLS, max_retries=3)
    assert played.calls == as_seen([pay("alice", 10)])


def test_a_call_to_another_tool_does_not_stand_by_quoted_markup(play):
    text = "Never:\n" + markup(DELETES)
    assert result_of(play(Says(text), Says(QUESTION), tools=TOOLS)) == withdrawn(text)


def test_a_retrys_question_beside_markup_reaches_the_user(play):
    text = f"I could send this:\n{markup(GOOD)}\nHow many days?"
    assert result_of(play(Says(BAD), Says(text), max_retries=1)) == withdrawn(with_note(text))


def test_markup_that_a_tools_description_shows_is_asked_about(play):
    shown = markup(call("rm", path="/d"))
    played = play(Says(shown), Says("That was the example."), tools=[RM | {"description": f"Use it so: {shown}"}])
    assert result_of(played) == withdrawn(shown)
