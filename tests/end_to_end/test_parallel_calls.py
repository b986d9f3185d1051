"""Calls of one reply are delivered together, and none twice."""

from dataclasses import replace

from tests.support.script import Call, Says, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, WEATHER

LIMA = call("get_weather", city="Lima", days=1)
TIME = call("get_time", zone="CET")
IN_LIMA, IN_CET = ("get_weather", {"city": "Lima", "days": 1}), ("get_time", {"zone": "CET"})


def test_an_accepted_call_stays_and_the_retry_fills_the_other_place(client, provider):
    provider.play(Says(BAD, replace(LIMA, id="call_lima")), Says(GOOD), Says("Done."))
    seen = client.ask()
    assert (seen.calls, seen.raw[1][0]) == ([OSLO, IN_LIMA], "call_lima")
    rejected, accepted = provider.requests[1].feedback
    assert "invalid" in rejected
    assert "has not run yet" in accepted
    assert client.go_on().text == "Done."


def test_an_exact_repeat_is_dropped_however_it_is_spaced(client, provider):
    provider.play(Says(LIMA, BAD), Says(Call("get_weather", '{"days":1,"city":"Lima"}'), GOOD))
    assert client.ask().calls == [IN_LIMA, OSLO]


def test_a_reworded_repeat_with_no_place_is_dropped(client, provider):
    provider.play(Says(TIME, BAD), Says(call("get_time", zone="Europe/Oslo"), GOOD))
    assert client.ask(WEATHER, CLOCK).calls == [IN_CET, OSLO]


def test_more_calls_than_places_is_a_failed_retry(client, provider):
    provider.play(Says(LIMA, BAD), Says(call("get_weather", city="Lima, Peru", days=1), GOOD), Says(GOOD))
    seen = client.ask()
    assert (seen.calls, seen.report["attempts"]) == ([IN_LIMA, OSLO], 3)


def test_a_call_to_another_tool_joins(client, provider):
    provider.play(Says(BAD), Says(GOOD, TIME))
    assert client.ask(WEATHER, CLOCK).calls == [OSLO, IN_CET]


def test_a_retry_of_nothing_but_repeats_has_failed(client, provider):
    provider.play(Says(LIMA, BAD), Says(LIMA), Says(LIMA))
    seen = client.ask()
    assert (seen.calls, seen.outcome) == ([], "exhausted")
    assert "/days" in provider.requests[2].feedback[0]


def test_an_unknown_name_leaves_a_place_for_any_tool(client, provider):
    provider.play(Says(LIMA, call("forecast", city="Oslo")), Says(GOOD))
    assert client.ask().calls == [IN_LIMA, OSLO]


def test_a_retry_in_words_takes_the_accepted_calls_with_it(client, provider):
    provider.play(Says(LIMA, BAD), Says("For how many days?"))
    seen = client.ask()
    assert (seen.calls, seen.text, seen.outcome) == ([], "For how many days?", "withdrawn")


def test_the_same_call_twice_in_one_reply_is_delivered_twice(client, provider):
    provider.play(Says(LIMA, LIMA, BAD), Says(GOOD))
    assert client.ask().calls == [IN_LIMA, IN_LIMA, OSLO]


def test_ids_stay_distinct_when_the_server_numbers_its_calls(client, provider):
    provider.play(Says(replace(LIMA, id="call_0"), replace(BAD, id="call_1")), Says(replace(GOOD, id="call_0")))
    assert len({call_id for call_id, _, _ in client.ask().raw}) == 2


def test_each_call_of_the_first_reply_is_counted_once(chat, provider, app):
    provider.play(Says(LIMA, BAD), Says(BAD), Says(GOOD, TIME))
    chat.ask(WEATHER, CLOCK)
    counted = app.server.samples("toolmend_tool_calls_total", application=app.name)
    assert {sample.labels["outcome"]: sample.value for sample in counted} == {"valid": 1, "reprompted": 1}
    assert app.metric("toolmend_reprompts_total") == 2


def test_a_reworded_repeat_does_not_take_the_place_of_a_rejected_call(client, provider):
    provider.play(Says(LIMA, BAD), Says(call("get_weather", city="Lima", days=1, note="")), Says(GOOD))
    assert client.ask().calls == [IN_LIMA, OSLO]


def test_a_retry_that_corrects_only_one_of_two_calls_delivers_neither(client, provider):
    no_zone = call("get_time")
    provider.play(Says(BAD, no_zone), Says(GOOD, no_zone), Says(no_zone))
    seen = client.ask(WEATHER, CLOCK)
    assert (seen.calls, seen.outcome) == ([], "exhausted")
