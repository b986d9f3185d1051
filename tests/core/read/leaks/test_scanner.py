"""What a stream may release, and how much work a hostile text can cause."""

import sys

import pytest

from proxy.core.read.leaks.scanner import Scanner
from tests.support.checking import NAMES, leak_in, released_from
from tests.support.leaks import INVOKE, JSON_CALL, assert_streams_agree
from tests.support.script import pieces


@pytest.mark.parametrize(
    "text",
    [
        "[1] says so.",
        "```python\nx = 1\n",
        "a < b, and [x] too.",
        '{"total": 3} is it.',
        "The <tool_call> tag opens it.",
        "It goes between <tool_call> and </tool_call>, as in <tool_call>...</tool_call>.",
        "Use <function_calls> <invoke> tags.",
        "Then\ncall:nobody{a:1} is text.",
    ],
)
def test_text_is_released_once_it_cannot_be_a_call(text):
    assert leak_in(text) is None
    assert released_from(list(text)) == text


FOUND_BY_FUZZING = [
    "~" * 13 + "x" + "~" * 46 + '\n<invoke name="f"><param',
    f"{JSON_CALL}<tool_call|>",
    f"<tool_call|>{JSON_CALL}",
]


@pytest.mark.parametrize("text", FOUND_BY_FUZZING)
def test_a_stream_releases_nothing_that_the_whole_reply_takes_for_a_call(text):
    assert_streams_agree(text)


# How a reply begins, and what it then repeats.
HOSTILE = [
    ("", "Sure. <tool_call> x\n"),
    ("", "<function_calls>"),
    ("", "```\n"),
    ("a", "` "),
    ("a", "`"),
    ("a", "<"),
    ("", "["),
    ("", " "),
    ("", "<|a|>"),
    ("a <tool_call>", " "),
    ("", "<think></think>"),
    ("", '</think>get_time(a="'),
    ("<think>", "<tool_call>{"),
    ("", "a <tool_call>{</tool_call>"),
    ("a", "\ncall:x{"),
    ("get_time(a=[", "1,"),
    (INVOKE, "</invoke>"),
    ("", "a <acme:tool_call>{ b.\n"),
    ("a", "<|acme_tool|> "),
    ("a</tool_call>", " "),
    ("<function=f>", "<parameter=a>\n1\n"),
    ('<invoke name="f">', "]<]minimax[>[<a>"),
    ("a", "\nfunctions.a:"),
    ("a", "\n<summary><b>"),
    ("", "<get_time><zone>a</zone></get_time>"),
    ("<get_time>", " "),
    ("", "to=user<|message|>\n"),
    ("to=f<|channel|>a <|constrain|>xml<|message|>", '<rfl:parameter name="a">\n1\n'),
]


def work_in(function, *arguments):
    """How many functions it calls, built-in ones too."""
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


def feed_all(text, size):
    return released_from(pieces(text, size))


@pytest.mark.parametrize(("start", "unit"), HOSTILE)
def test_no_text_makes_one_feed_long_or_the_work_more_than_linear(start, unit):
    def text(length):
        return start + unit * (length // len(unit))

    assert work_in(Scanner(NAMES, bare=True).feed, text(400_000)) < 40_000
    assert work_in(leak_in, text(8000)) <= 2.2 * work_in(leak_in, text(4000))
    assert work_in(feed_all, text(8000), 20) <= 2.2 * work_in(feed_all, text(4000), 20)


def test_text_that_one_feed_did_not_reach_is_released_by_the_next_ones():
    burst = "Sure. <tool_call> x\n" * 2000 + "That is all."
    assert len(released_from([burst])) < len(burst)
    assert released_from([burst, *"." * 20]) == burst + "." * 20


def test_a_fence_of_other_tags_streams():
    text = "```html\n<div>Hello</div>\n```\n"
    assert (leak_in(text), released_from(list(text))) == (None, text)
