"""A reply that is too large or too costly to check is no call."""

import pytest

from proxy.core.check.arguments import check_all
from proxy.core.decide.comparison import compare_all
from proxy.core.model.findings import MAX_CALLS
from proxy.core.read.leaks.recovery import recover
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_MARKUP
from tests.support.script import Says
from tests.support.tools import BAD, GOOD

chat = Playbook("chat")


@pytest.mark.parametrize(("count", "delivered"), [(MAX_CALLS, MAX_CALLS), (MAX_CALLS + 1, 1)])
def test_a_reply_with_too_many_calls_is_asked_for_again(count, delivered):
    assert len(chat(Says(*[GOOD] * count), Says(GOOD)).calls) == delivered


@pytest.mark.parametrize(
    ("work", "replies"),
    [
        (check_all, [GOOD]),
        (recover, [GOOD_AS_MARKUP]),
        (compare_all, [BAD, GOOD]),
        (compare_all, [f"Like this: {GOOD_AS_MARKUP}", GOOD]),
    ],
    ids=["arguments", "markup", "a retry", "a confirmation"],
)
def test_what_is_too_costly_to_check_is_no_call(work, replies):
    played = Playbook(too_costly=(work,))(*map(Says, replies))
    assert (played.calls, played.error) == ([], None)
