"""What the reply's report and usage say of toolmend's work."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import result_of, untouched, withdrawn
from tests.support.script import Says, call
from tests.support.tools import BAD, GOOD, SLOPPY

chat = Playbook("chat")


@pytest.mark.parametrize("other", [GOOD, call("elsewhere")], ids=["valid", "unchecked"])
def test_calls_that_needed_nothing_have_no_report(other):
    played = chat(Says(GOOD, other), unknown_tools="pass")
    assert (result_of(played), played.report) == (untouched(GOOD, other), None)


def test_the_repairs_of_a_withdrawn_call_are_not_listed(play):
    played = play(Says(SLOPPY, BAD), Says("Which day?"))
    assert (result_of(played), played.repairs) == (withdrawn("Which day?"), [])


@pytest.mark.parametrize(("usage", "prompt"), [("single", 100), ("summed", 250)])
def test_usage_shows_what_the_retry_cost(usage, prompt):
    played = chat(Says(BAD), Says(GOOD, tokens=(150, 7)), usage=usage)
    assert (played.usage["prompt_tokens"], played.usage["completion_tokens"]) == (prompt, 17)
    assert played.report["usage"] == {"prompt_tokens": 250, "completion_tokens": 17, "total_tokens": 267}
