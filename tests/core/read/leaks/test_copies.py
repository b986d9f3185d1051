"""A written call that also stands in the conversation may be a copy."""

import html
import json

import pytest

from tests.support.checking import is_copied, leak_in
from tests.support.leaks import BARE_SAMPLES, HERMES, JSON_CALL, MARKUP_SAMPLES


@pytest.mark.parametrize("text", (MARKUP_SAMPLES | BARE_SAMPLES).values(), ids=MARKUP_SAMPLES | BARE_SAMPLES)
@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        repr,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(text).replace("<", "\\u003c"),
        lambda text: text.replace("\n", "\r\n  ").replace(": ", ":"),
        lambda text: text.replace("\n", "\n    12\t"),
        lambda text: html.escape(text, quote=False),
    ],
)
def test_a_copy_is_found_however_it_was_spaced_or_escaped(text, spell):
    leak = leak_in(text)
    assert is_copied(leak, ["Hello.", spell(f"The page:\n{text}\nThe end.")])
    assert not is_copied(leak, ["Hello.", spell(text.replace("3", "30"))])


def test_one_copied_call_marks_the_whole_leak():
    other = JSON_CALL.replace("Oslo", "Rome")
    assert is_copied(leak_in(f"<tool_call>{other}</tool_call>{HERMES}"), [HERMES])
    assert is_copied(leak_in(f"[TOOL_CALLS][{other}, {JSON_CALL}]"), [MARKUP_SAMPLES["mistral-list"]])


def test_a_call_that_the_user_spelled_out_is_no_copy_of_markup():
    assert not is_copied(leak_in(HERMES), [f"Please send {JSON_CALL}"])
