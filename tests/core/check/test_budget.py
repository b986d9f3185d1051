"""A reply that is too large or too costly to check is no call."""

import pytest

from proxy.core.check.arguments import check_all
from proxy.core.decide.comparison import compare_all
from proxy.core.model.findings import MAX_CALLS
from proxy.core.read.leaks.recovery import recover
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_MARKUP
from tests.support.results import exhausted, reprompted, result_of, untouched, withdrawn
from tests.support.script import Says
from tests.support.tools import BAD, GOOD

chat = Playbook("chat")


@pytest.mark.parametrize(
    ("count", "result"),
    [(MAX_CALLS, untouched(*[GOOD] * MAX_CALLS)), (MAX_CALLS + 1, reprompted(GOOD))],
    ids=["most", "more"],
)
def test_a_reply_with_too_many_calls_is_asked_for_again(count, result):
    assert result_of(chat(Says(*[GOOD] * count), Says(GOOD))) == result


@pytest.mark.parametrize(
    ("work", "replies", "result"),
    [
        (check_all, [GOOD], exhausted()),
        (recover, [GOOD_AS_MARKUP], untouched(text=GOOD_AS_MARKUP)),
        (compare_all, [BAD, GOOD], exhausted()),
        (compare_all, [f"Like this: {GOOD_AS_MARKUP}", GOOD], withdrawn(f"Like this: {GOOD_AS_MARKUP}")),
    ],
    ids=["arguments", "markup", "a retry", "a confirmation"],
)
def test_what_is_too_costly_to_check_is_no_call(work, replies, result):
    played = Playbook(too_costly=(work,))(*map(Says, replies))
    assert result_of(played) == result
