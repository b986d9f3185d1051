"""What the app gets for one call, on each API, whole and streamed."""

import json

import pytest

from tests.support.script import Call, Says, call, fails
from tests.support.sdks import ERRORS
from tests.support.tools import BAD, CLOCK, GOOD, NOT_DONE, OSLO, REPHRASE, SLOPPY, WEATHER, tool

pytestmark = pytest.mark.every_form


def test_a_valid_call_is_untouched(client, provider):
    provider.play(Says("Let me look.", Call("get_weather", '{"city": "Oslo", "days": 3}', id="call_kept")))
    seen = client.ask()
    assert seen.raw == [("call_kept", "get_weather", '{"city": "Oslo", "days": 3}')]
    assert (seen.text, seen.finish, seen.tokens, seen.report) == ("Let me look.", "calls", (100, 10), None)


def test_an_answer_in_words_is_untouched(client, provider):
    text = "I could use get_weather for that.\u2028See [1] or <b>this</b>: 你好"
    provider.play(Says(text))
    seen = client.ask()
    assert (seen.text, seen.calls, seen.finish, seen.report) == (text, [], "stop", None)


def test_a_call_with_one_reading_is_repaired_with_no_second_request(client, provider):
    provider.play(Says(Call("functions.GetWeather", '{"City": "Oslo", "days": "3"}', id="call_kept")))
    seen = client.ask()
    assert (seen.calls, seen.raw[0][0], len(provider.requests)) == ([OSLO], "call_kept", 1)
    assert (seen.outcome, seen.report["attempts"]) == ("repaired", 1)
    assert {"tool": "get_weather", "path": "/days", "repair": "quoted-number"} in seen.report["repairs"]
    assert set(seen.repairs) == {"name-prefix", "name-case", "key-case", "quoted-number"}


def test_a_bad_call_is_asked_for_again_unseen(client, provider):
    provider.play(Says("Let me look.", BAD), Says("Sorry about that.", GOOD, tokens=(150, 7)))
    seen = client.ask()
    assert (seen.text, seen.calls, seen.finish) == ("Let me look.", [OSLO], "calls")
    assert (seen.outcome, seen.report["attempts"]) == ("reprompted", 2)
    (feedback,) = provider.requests[1].feedback
    assert '/days: expected integer; got "soon"' in feedback
    assert "Do not change the user's intent; fix only the arguments." in feedback


@pytest.mark.parametrize(("usage", "tokens"), [("single", (100, 17)), ("summed", (250, 17))])
def test_usage_shows_what_the_retry_cost(client, provider, app, usage, tokens):
    app.configure(usage=usage)
    provider.play(Says(BAD), Says(GOOD, tokens=(150, 7)))
    seen = client.ask()
    assert seen.tokens == tokens
    assert {250, 17} <= {count for count in seen.report["usage"].values() if isinstance(count, int)}
    assert app.metric("toolmend_reprompt_tokens_total") == 157


def test_a_question_from_the_retry_reaches_the_user(client, provider):
    provider.play(Says("Let me look.", call("get_weather", days=2)), Says("Which city?"), Says(GOOD))
    seen = client.ask()
    text = f"Let me look.\n\nWhich city?\n\n{NOT_DONE}" if client.stream else "Which city?"
    assert (seen.text, seen.calls, seen.finish, seen.outcome) == (text, [], "stop", "withdrawn")


@pytest.mark.parametrize("script", [[SLOPPY], [BAD, GOOD], [BAD, "Which day?"], [BAD, BAD, BAD]], ids=str)
def test_the_conversation_goes_on_after_toolmend_stepped_in(client, provider, script):
    provider.play(*(Says(part, thinking=f"Thought {number}") for number, part in enumerate(script)), Says("Sunny."))
    assert client.ask().report
    assert "Thought 1" not in json.dumps(client.history)
    assert client.go_on().text == "Sunny."


def test_reasoning_is_echoed_to_the_retry_and_kept_for_the_app(client, provider):
    provider.play(Says(BAD, thinking="The user wants weather."), Says(GOOD))
    client.ask()
    assert "The user wants weather." in provider.requests[1].body.decode()
    assert "The user wants weather." in json.dumps(client.history)


def test_a_schema_that_cannot_be_read_blocks_nothing(chat, provider, app):
    odd = tool("fetch", url={"$ref": "https://127.0.0.1:9/schema.json"})
    provider.play(Says(call("fetch", url=1)), Says(call("fetch", url=2)))
    assert chat.ask(odd).calls == [("fetch", {"url": 1})]
    assert chat.go_on().calls == [("fetch", {"url": 2})]
    assert app.metric("toolmend_tool_calls_total", outcome="unchecked") == 2
    assert len(app.server.log_lines(level="warning", tool="fetch")) == 1


def test_an_upstream_error_on_a_retry_reaches_the_app(client, provider):
    provider.play(Says(BAD), fails(429, "slow down", type="rate_limit_error"))
    with pytest.raises(ERRORS, match="slow down"):
        client.ask()


def test_mode_off_only_forwards(client, provider, app):
    app.configure(mode="off")
    provider.play(Says(BAD))
    assert client.ask().calls == [("get_weather", {"city": "Oslo", "days": "soon"})]
    assert app.metric("toolmend_tool_calls_total") == 0


@pytest.mark.parametrize(
    ("profile", "user_agent", "attempts"),
    [("auto", "opencode/1.19.5", 1), ("auto", "OpenAI/Python", 2), ("app", "claude-cli/2.1", 2), ("agent", "curl", 1)],
)
def test_the_profile_follows_the_user_agent_unless_it_is_given(chat, provider, app, profile, user_agent, attempts):
    app.configure(profile=profile)
    provider.play(Says(BAD), Says(GOOD))
    chat.ask(extra_headers={"user-agent": user_agent})
    assert len(provider.requests) == attempts


def test_a_tool_that_is_not_listed_does_not_escape_its_policy(chat, provider, app):
    app.configure(profile="agent")
    app.register(WEATHER, rules=[{"check": "args.days < 3"}])
    provider.improvise = lambda request: Says(GOOD)
    seen = chat.ask(CLOCK)
    assert (seen.calls, seen.text, seen.outcome, len(provider.requests)) == ([], REPHRASE, "exhausted", 3)
