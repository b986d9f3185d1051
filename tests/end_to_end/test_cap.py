"""Cost is bounded, and `on_exhausted` says what the app gets then."""

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.sdks import ERRORS, STATUS_ERRORS
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, tool

ASK_USER = tool("ask_user", ["question"], question="string")
CUT = Call("get_weather", '{"city": "Oslo", "days": 3')


@pytest.mark.parametrize("max_retries", [0, 2])
def test_at_the_cap_the_app_gets_a_message_and_no_call(client, provider, app, max_retries):
    app.configure(max_retries=max_retries)
    provider.improvise = lambda request: Says(GOOD, BAD)
    seen = client.ask()
    assert (seen.calls, seen.finish, seen.outcome) == ([], "stop", "exhausted")
    assert "rephrase" in seen.text
    assert len(provider.requests) == seen.report["attempts"] == max_retries + 1


def test_the_error_names_the_faults_and_tells_sdks_not_to_retry(client, provider, app):
    app.configure(on_exhausted="error", max_retries=1)
    provider.play(Says(BAD), Says(BAD))
    with pytest.raises(ERRORS if client.stream else STATUS_ERRORS, match="/days: expected integer") as raised:
        client.ask()
    error = raised.value.body.get("error", raised.value.body)
    assert (error["code"], error["faults"][0]["path"]) == ("tool_call_invalid", "/days")
    if not client.stream:
        assert (raised.value.status_code, raised.value.response.headers["x-should-retry"]) == (422, "false")


def test_a_forced_call_cannot_be_withdrawn_and_ends_in_an_error(client, provider):
    provider.play(Says(BAD), Says("Which day?"), Says("Really, which day?"))
    with pytest.raises(ERRORS, match="after 2 re-prompts"):
        client.ask(choice="forced")


def test_passthrough_delivers_the_accepted_and_the_last_rejected(client, provider, app):
    app.configure(on_exhausted="passthrough", max_retries=1)
    provider.play(Says(GOOD, BAD), Says(call("get_weather", city="Lima", days=99)))
    seen = client.ask()
    assert (seen.calls, seen.outcome) == ([OSLO, ("get_weather", {"city": "Lima", "days": 99})], "exhausted")


@pytest.mark.parametrize(
    ("offered", "arguments", "expected"),
    [
        ([WEATHER, ASK_USER], {"question": "When?"}, [("ask_user", {"question": "When?"})]),
        ([WEATHER], {"question": "When?"}, []),
        ([WEATHER, ASK_USER], {}, []),
    ],
    ids=["offered", "not offered", "invalid"],
)
def test_a_fallback_is_used_only_if_offered_and_valid(client, provider, app, offered, arguments, expected):
    app.register(WEATHER, max_retries=0, fallback={"name": "ask_user", "arguments": arguments})
    provider.play(Says(BAD), Says("Done."))
    assert client.ask(*offered).calls == expected
    assert client.go_on().text == "Done."


@pytest.mark.parametrize("status", [400, 413])
def test_a_refused_retry_ends_as_at_the_cap(client, provider, status):
    provider.play(Says(BAD), fails(status, "context too long"))
    seen = client.ask()
    assert (seen.calls, seen.outcome, len(provider.requests)) == ([], "exhausted", 2)


def test_unclosed_json_is_never_closed(client, provider):
    provider.play(Says(CUT), Says(call("get_weather", city="Oslo", days=5)))
    assert client.ask().calls == [("get_weather", {"city": "Oslo", "days": 5})]
    assert "cut off" in provider.requests[1].feedback[0]


@pytest.mark.parametrize("policy", ["auto", "passthrough"])
def test_a_call_cut_twice_by_the_limit_gives_length_and_no_call(client, provider, app, policy):
    app.configure(max_retries=5, on_exhausted=policy)
    provider.play(Says(CUT, cut=True), Says(GOOD, cut=True))
    seen = client.ask()
    assert (seen.calls, seen.finish, len(provider.requests)) == ([], "length", 2)


def test_json_that_the_server_closed_at_the_token_limit_counts_as_cut(client, provider):
    provider.play(Says(call("get_weather", city="Os", days=3), tokens=(100, 50)), Says(GOOD))
    assert client.ask(limit=50).calls == [OSLO]


def test_text_that_the_limit_cut_is_no_bad_call(client, provider):
    provider.play(Says("It will be", cut=True))
    seen = client.ask()
    assert (seen.text, seen.finish, seen.report) == ("It will be", "length", None)


def test_a_filtered_reply_is_not_asked_for_again(chat, provider):
    provider.play(Sends(completion({"tool_calls": [entry(BAD)]}, finish="content_filter")))
    seen = chat.ask()
    assert (seen.calls, seen.finish, len(provider.requests)) == ([], "content_filter", 1)
