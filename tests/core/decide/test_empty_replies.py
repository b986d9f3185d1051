"""A reply that used tokens and holds nothing is asked for once more."""

import pytest

from tests.support.requests import choosing
from tests.support.results import result_of, untouched
from tests.support.script import Says, fails
from tests.support.tools import CLOCK, GOOD, OSLO, WEATHER


def test_a_reply_whose_tokens_went_nowhere_is_asked_for_again(play):
    played = play(Says(tokens=(100, 30)), Says(GOOD), tools=[WEATHER, CLOCK])
    assert (played.calls, played.outcome) == ([OSLO], "reprompted")
    assert "get_weather, get_time" in played.told(1)


@pytest.mark.parametrize("again", [Says(tokens=(100, 30)), fails(503)], ids=["empty", "503"])
def test_an_empty_reply_is_asked_for_only_once(play, again):
    played = play(Says(tokens=(100, 30)), again, max_retries=5)
    assert (played.text, played.finish, played.attempts) == ("", "stop", 2)


def test_words_after_an_empty_reply_reach_the_app(play):
    played = play(Says(tokens=(100, 30)), Says("No tool fits."))
    assert (played.text, played.attempts) == ("No tool fits.", 2)


@pytest.mark.parametrize(
    "reply", [Says(tokens=(100, 2)), Says(thinking="Hm."), Says(cut=True)], ids=["silent", "thought", "cut"]
)
def test_a_reply_that_is_empty_for_a_reason_passes(play, reply):
    played = play(reply)
    assert (result_of(played), played.report) == (untouched(), None)


@pytest.mark.not_in("ollama")
def test_an_empty_reply_passes_where_no_call_was_allowed(play):
    assert result_of(play(Says(tokens=(100, 30)), Says(GOOD), **choosing(play, "none"))) == untouched()
