"""A call that the model's reasoning ends in."""

import pytest

from proxy.core.read.leaks.recovery import call_ending
from tests.support.checking import NAMES, is_copied

CALL = '<tool_call>{"name": "get_time", "arguments": {"zone": "CET"}}</tool_call>'


@pytest.mark.parametrize(
    "reasoning",
    [CALL, f"The zone is known.{CALL}\n", f"<think>Maybe {CALL.replace('CET', 'UTC')}. No.\n{CALL}\n</think>"],
)
def test_reasoning_gives_the_call_that_it_ends_in(reasoning):
    assert [(call.name, call.arguments) for call in call_ending(reasoning, NAMES).calls] == [
        ("get_time", '{"zone": "CET"}')
    ]


@pytest.mark.parametrize(
    "reasoning", ["", "Nothing to call.", f"{CALL} or not", f"It said:\n> {CALL}", f"```\n{CALL}", CALL[:-16]]
)
def test_reasoning_that_ends_otherwise_gives_none(reasoning):
    assert call_ending(reasoning, NAMES) is None


def test_a_call_that_ends_the_reasoning_is_a_leak_that_may_be_a_copy():
    leak = call_ending(f"I need the time.\n{CALL}", NAMES)
    assert (leak.calls[0].leaked, is_copied(leak, [CALL]), is_copied(leak, ["No."])) == (True, True, False)


def test_a_call_with_no_markup_in_reasoning_is_a_draft():
    assert call_ending('get_time(zone="CET")', NAMES) is None
