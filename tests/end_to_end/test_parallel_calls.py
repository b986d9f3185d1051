"""Calls of one reply are delivered together, and none twice."""

from dataclasses import replace

from tests.support.script import Says, call
from tests.support.tools import ALSO_GOOD, BAD, CLOCK, GOOD, OSLO, WEATHER

TIME = call("get_time", zone="CET")
IN_LIMA, IN_CET = ("get_weather", {"city": "Lima", "days": 1}), ("get_time", {"zone": "CET"})


def test_all_calls_are_asked_for_again_and_go_out_in_the_retrys_order(client, provider):
    provider.play(Says(BAD, ALSO_GOOD), Says(ALSO_GOOD, GOOD), Says("Done."))
    assert client.ask().calls == [IN_LIMA, OSLO]
    rejected, accepted = provider.requests[1].feedback
    assert "invalid" in rejected
    assert "send all the calls again" in accepted
    assert client.go_on().text == "Done."


def test_a_retry_in_words_takes_the_accepted_calls_with_it(client, provider):
    provider.play(Says(ALSO_GOOD, BAD), Says("For how many days?"))
    seen = client.ask()
    assert (seen.calls, seen.text, seen.outcome) == ([], "For how many days?", "withdrawn")


def test_calls_under_one_id_are_one_call_if_they_are_the_same(client, provider):
    provider.play(Says(*(replace(made, id="call_0") for made in (ALSO_GOOD, ALSO_GOOD, GOOD))))
    seen = client.ask()
    assert (seen.calls, seen.repairs) == ([IN_LIMA, OSLO], ["repeated-call", "repeated-id"])
    assert len({call_id for call_id, _, _ in seen.raw}) == 2


def test_each_call_of_the_first_reply_is_counted_once(chat, provider, app):
    provider.play(Says(ALSO_GOOD, BAD), Says(ALSO_GOOD, BAD), Says(ALSO_GOOD, GOOD))
    chat.ask(WEATHER, CLOCK)
    counted = app.server.samples("toolmend_tool_calls_total", application=app.name)
    assert {sample.labels["outcome"]: sample.value for sample in counted} == {"valid": 1, "reprompted": 1}
    assert app.metric("toolmend_reprompts_total") == 2


def test_a_change_that_the_model_stands_by_is_listed_for_the_app_and_the_operator(client, provider, app):
    provider.play(Says(BAD), Says(ALSO_GOOD), Says(ALSO_GOOD), Says("Done."))
    seen = client.ask()
    assert (seen.calls, seen.report["changed"]) == ([IN_LIMA], [{"tool": "get_weather", "path": "/city"}])
    assert app.journal(1)[0]["changed"] == ["city"]
    assert client.go_on().text == "Done."


def test_a_change_of_course_goes_out_alone(client, provider):
    provider.play(Says(ALSO_GOOD, BAD), Says(TIME), Says("Done."))
    assert client.ask(WEATHER, CLOCK).calls == [IN_CET]
    assert client.go_on().text == "Done."
