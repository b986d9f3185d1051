"""A registered tool's policy, through a running proxy, on the example tools."""

from datetime import UTC, datetime

import pytest

from tests.support.script import Call, Says, call
from tests.support.sdks import ERRORS
from tests.support.tools import BAD, GOOD, OSLO, WEATHER, tool


@pytest.fixture
def outcome_of(app, chat, provider):
    """The arguments that the app gets, or else the feedback that the model gets."""

    def outcome_of(sent):
        provider.reset()
        provider.play(Says(sent), Says("I give up."))
        chat.history = chat.history[:1]
        seen = chat.ask(tool(sent.name))
        return seen.calls[0][1] if seen.calls else provider.requests[1].feedback[0]

    return outcome_of


def today():
    return datetime.now(UTC).date().isoformat()


def test_a_registered_schema_binds_on_the_next_request_but_is_not_shown(client, provider, app):
    provider.play(Says(GOOD), Says(GOOD), Says(call("get_weather", city="Oslo", days=2)))
    assert client.ask().calls == [OSLO]
    app.register(tool("get_weather", days={"maximum": 2}))
    assert client.go_on().calls == [("get_weather", {"city": "Oslo", "days": 2})]
    assert provider.requests[2].json["tools"] == provider.requests[0].json["tools"]


def test_the_requests_own_schema_binds_too(chat, provider, app):
    app.register(tool("get_weather", days={"maximum": 100}))
    provider.play(Says(call("get_weather", city="Oslo", days=50)), Says(GOOD))
    assert chat.ask().calls == [OSLO]


def test_dates_default_to_today_and_keys_have_aliases(app, outcome_of):
    app.register("get_weather")
    days = {today()}
    got = outcome_of(call("get_weather", location="Oslo"))
    assert got in [{"city": "Oslo", "start_date": day, "end_date": day} for day in days | {today()}]
    assert outcome_of(call("get_weather", city="Oslo", start_date="2030-01-02"))["end_date"] == "2030-01-02"
    assert "second key" in outcome_of(call("get_weather", city="Oslo", location="Lima"))


def test_the_rest_of_a_call_with_a_critical_field_is_repaired(app, chat, provider):
    app.register("send_payment")
    provider.play(Says(Call("send_payment", '{"account": 12, "amount": 19.90, "currency": "eur",}')))
    assert chat.ask(tool("send_payment")).raw[0][2] == '{"account": "12", "amount": 19.90, "currency": "EUR"}'


def test_a_tool_overrides_the_apps_cap_and_ending(app, chat, provider):
    app.configure(max_retries=5)
    app.register("send_payment")
    provider.improvise = lambda request: Says(BAD, call("send_payment", amount=-1))
    with pytest.raises(ERRORS, match="after 1 re-prompt"):
        chat.ask(WEATHER, tool("send_payment"))
