"""Cost is bounded, and `on_exhausted` says what the app gets then."""

import pytest

from tests.support.script import Call, Says
from tests.support.sdks import ERRORS, STATUS_ERRORS
from tests.support.tools import BAD, GOOD, REPHRASE, WEATHER, tool

ASK_USER = tool("ask_user", ["question"], question="string")
CUT = Call("get_weather", '{"city": "Oslo", "days": 3')


def test_at_the_cap_the_app_gets_a_message_and_no_call(client, provider):
    provider.improvise = lambda request: Says(GOOD, BAD)
    seen = client.ask()
    assert (seen.calls, seen.finish, seen.outcome) == ([], "stop", "exhausted")
    assert seen.text == REPHRASE
    assert len(provider.requests) == seen.report["attempts"] == 3


@pytest.mark.not_in("ollama", "gemini")
def test_the_error_names_the_faults_and_tells_sdks_not_to_retry(client, provider, app):
    app.configure(on_exhausted="error", max_retries=1)
    provider.play(Says(BAD), Says(BAD))
    with pytest.raises(ERRORS if client.stream else STATUS_ERRORS, match="/days: expected integer") as raised:
        client.ask()
    error = raised.value.body.get("error", raised.value.body)
    assert (error["code"], error["faults"][0]["path"]) == ("tool_call_invalid", "/days")
    if not client.stream:
        assert (raised.value.status_code, raised.value.response.headers["x-should-retry"]) == (422, "false")


@pytest.mark.not_in("ollama")
def test_a_forced_call_cannot_be_withdrawn_and_ends_in_an_error(client, provider):
    provider.play(Says(BAD), Says("Which day?"), Says("Really, which day?"))
    with pytest.raises(ERRORS, match="after 2 re-prompts"):
        client.ask(choice="forced")


def test_a_conversation_goes_on_after_a_fallback(client, provider, app):
    app.register(WEATHER, max_retries=0, fallback={"name": "ask_user", "arguments": {"question": "When?"}})
    provider.play(Says(BAD), Says("Done."))
    assert client.ask(WEATHER, ASK_USER).calls == [("ask_user", {"question": "When?"})]
    assert client.go_on().text == "Done."


def test_a_call_cut_twice_by_the_limit_gives_length_and_no_call(client, provider, app):
    app.configure(max_retries=5)
    provider.play(Says(CUT, cut=True), Says(GOOD, cut=True))
    seen = client.ask()
    assert (seen.calls, seen.finish, len(provider.requests)) == ([], "length", 2)
