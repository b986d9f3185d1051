"""Each part of a registered tool's policy, through a running proxy, on the example tools."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.script import Call, Says, call
from tests.support.sdks import ERRORS
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER, tool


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


def today(zone="UTC"):
    return datetime.now(ZoneInfo(zone)).date().isoformat()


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


def test_today_follows_the_time_zone(app, outcome_of):
    days = []
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        app.register(tool("plan", day="string"), timezone=zone, fields={"day": {"default_expr": "today"}})
        days.append(outcome_of(call("plan"))["day"])
    assert days[0] > days[1]


def test_a_broken_rule_is_reprompted_in_its_own_words(app, outcome_of):
    app.register("get_weather")
    feedback = outcome_of(call("get_weather", city="Oslo", start_date="2030-01-02", end_date="2030-01-01"))
    assert "/end_date: end_date must not be before start_date" in feedback
    assert "format" in outcome_of(call("get_weather", city="Oslo", start_date="tomorrow"))


def test_a_rule_is_skipped_when_its_field_is_absent(app, outcome_of):
    app.register(tool("pick", low="number", high="number"), rules=[{"check": "args.low < args.high"}])
    assert outcome_of(call("pick", low=3)) == {"low": 3}
    assert outcome_of(call("pick", low=3, high=3.5)) == {"low": 3, "high": 3.5}
    assert "args.low < args.high" in outcome_of(call("pick", low=3, high=2.5))


def test_values_have_aliases_and_lists_are_never_trimmed(app, outcome_of):
    app.register("create_ticket")
    assert outcome_of(call("create_ticket", title="中", priority="中")) == {"title": "中", "priority": "medium"}
    assert "at most 10 items" in outcome_of(
        call("create_ticket", title="t", priority="low", labels=list("abcdefghijk"))
    )


def test_defaults_are_filled_and_unknown_keys_dropped(app, outcome_of):
    app.register("search")
    assert outcome_of(call("search", q="tea", page=3, sort="new")) == {"query": "tea", "page": 3, "page_size": 20}


@pytest.mark.parametrize("arguments", ['"amount": "12.50"', '"Amount": 12.50', '"amount": 12.505', '"amount": null'])
def test_a_critical_field_is_never_converted_or_renamed(app, outcome_of, arguments):
    app.register("send_payment")
    assert "invalid" in outcome_of(Call("send_payment", f'{{"account": "1", "currency": "EUR", {arguments}}}'))


def test_the_rest_of_a_call_with_a_critical_field_is_repaired(app, chat, provider):
    app.register("send_payment")
    provider.play(Says(Call("send_payment", '{"account": 12, "amount": 19.90, "currency": "eur",}')))
    assert chat.ask(tool("send_payment")).raw[0][2] == '{"account": "12", "amount": 19.90, "currency": "EUR"}'


def test_critical_covers_what_is_nested_under_it(app, outcome_of):
    line = tool("", price={"type": "number"}, count={"type": "integer", "default": 1})["parameters"]
    app.register(tool("order", lines={"type": "array", "items": line}), fields={"lines": {"critical": True}})
    assert "/lines/0/price" in outcome_of(call("order", lines=[{"price": "3"}]))
    assert "/lines" in outcome_of(call("order", lines={"price": 3}))
    assert outcome_of(call("order", lines=[{"price": 3}])) == {"lines": [{"price": 3}]}


def test_a_policy_reaches_each_item_of_a_list(app, outcome_of):
    line = tool("", size={"enum": ["small", "large"]})["parameters"]
    fields = {"lines.*.size": {"value_aliases": {"S": "small"}, "key_aliases": ["sz"]}}
    app.register(tool("order", lines={"type": "array", "items": line}), fields=fields)
    assert outcome_of(call("order", lines=[{"size": "S"}, {"sz": "large"}])) == {
        "lines": [{"size": "small"}, {"size": "large"}]
    }


@pytest.mark.parametrize(
    ("setting", "closed", "expected"),
    [("keep", True, {"a": 1, "b": 2}), ("drop", False, {"a": 1}), ("reprompt", False, None), (None, True, None)],
)
def test_unknown_keys(app, outcome_of, setting, closed, expected):
    app.configure(unknown_keys=setting)
    app.register(tool("f", closed=closed, a="integer"))
    got = outcome_of(call("f", a=1, b=2))
    assert got == expected if expected else "/b: is not a declared field" in got


def test_a_tool_overrides_the_apps_cap_and_ending(app, chat, provider):
    app.configure(max_retries=5)
    app.register("send_payment")
    provider.improvise = lambda request: Says(BAD, call("send_payment", amount=-1))
    with pytest.raises(ERRORS, match="after 1 re-prompt"):
        chat.ask(WEATHER, tool("send_payment"))


@pytest.mark.parametrize(("of_app", "of_tool"), [("enforce", "shadow"), ("enforce", "off"), ("shadow", "enforce")])
def test_a_tool_overrides_the_apps_mode(app, chat, provider, of_app, of_tool):
    app.configure(mode=of_app)
    app.register(WEATHER, mode=of_tool)
    provider.play(Says(SLOPPY, call("get_time", zone=1)))
    (_, weather), (_, time) = chat.ask(WEATHER, CLOCK).calls
    assert (weather["days"], time["zone"]) == ((3, 1) if of_tool == "enforce" else ("3", "1"))


@pytest.mark.parametrize(
    ("required", "sent"),
    [(["currency"], {"money": "euros"}), ([], {"currency_code": "EUR"}), ([], {"tool": "pay", "with": {"to": "a"}})],
    ids=["a required field is absent", "an option of an absent field", "a wrapper"],
)
def test_a_key_is_not_dropped_if_its_value_may_belong_to_an_absent_field(app, outcome_of, required, sent):
    currency = {"enum": ["EUR", "USD"], "default": "USD"}
    app.register(tool("pay", required, to="string", currency=currency), unknown_keys="drop")
    assert "is not a declared field" in outcome_of(call("pay", **sent))


def test_a_retry_cannot_bring_an_invented_tool_into_a_shadow_app(app, chat, provider):
    app.configure(mode="shadow")
    app.register(WEATHER, mode="enforce")
    provider.play(Says(BAD), Says(call("invented")), Says(GOOD))
    assert chat.ask().calls == [OSLO]
