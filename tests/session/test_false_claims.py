"""Words beside a call that the app does not get are dropped. Where a stream has sent them, a correction follows."""

import pytest

from tests.support.playbook import Playbook
from tests.support.retries import TIME, TOOLS, as_seen, refund
from tests.support.script import Says
from tests.support.tools import NOT_DONE

CLAIM = "Done! I have refunded you."
BAD = refund("all", order="A")
CEILING = {"refund": {"rules": [{"check": "args.amount < 100", "message": "Too much.", "on_fail": "deny"}]}}


@pytest.mark.parametrize(
    ("first", "retry", "calls", "words"),
    [
        (refund(400), [], [], "I can't do that. Too much."),
        (BAD, [BAD], [], "Sorry."),
        (BAD, [TIME], [TIME], ""),
        (BAD, [refund(5, order="B")], [refund(5, order="B")], ""),
    ],
    ids=["denied", "at the cap", "a change of course", "another order"],
)
def test_a_claim_does_not_stand(play, first, retry, calls, words):
    played = play(Says(CLAIM, first), Says(*retry), tools=TOOLS, policies=CEILING, exhausted_message="Sorry.")
    text = f"{CLAIM}\n\n{NOT_DONE}\n\n{words}".rstrip() if play.stream else words
    assert (played.text, played.calls) == (text, as_seen(calls))


def test_words_beside_a_call_that_is_corrected_stay(play):
    played = play(Says("One moment.", BAD), Says("Sorry.", refund(5, order="A")), tools=TOOLS)
    assert (played.text, played.calls) == ("One moment.", as_seen([refund(5, order="A")]))


@pytest.mark.parametrize(
    ("words", "is_corrected"),
    [(CLAIM, True), ("Done. Anything else?", True), ("How much?", False), ("退多少？", False)],
)
def test_words_in_place_of_a_correction_get_the_note_unless_they_only_ask(play, words, is_corrected):
    played = play(Says(BAD), Says(words), tools=TOOLS)
    assert (played.text, played.calls) == (f"{words}\n\n{NOT_DONE}" if is_corrected else words, [])


def test_the_note_is_in_the_apps_language():
    assert (
        Playbook()(Says(BAD), Says("已退款。"), tools=TOOLS, language="zh").text == "已退款。\n\n注意：此操作并未执行。"
    )
