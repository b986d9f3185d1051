"""Calls in each model family's markup, and text that only looks like one."""

import html
import json
import sys

import pytest

from proxy.core.read.leaks.scanner import Scanner
from tests.support.checking import NAMES, holding, is_copied, leak_in, released_from, verdict_on
from tests.support.leaks import BARE_SAMPLES, HERMES, INVOKE, JSON_CALL, MARKUP_SAMPLES, assert_streams_agree, calls_in
from tests.support.script import pieces
from tests.support.tools import OSLO
from tool_registry.budget import Budget, OverBudget


@pytest.mark.parametrize("text", (MARKUP_SAMPLES | BARE_SAMPLES).values(), ids=MARKUP_SAMPLES | BARE_SAMPLES)
def test_each_format_is_recovered_and_none_of_it_is_streamed(text):
    assert (calls_in(text), leak_in(text).text, leak_in(text).is_alone) == ([OSLO], "", True)
    assert released_from(list(text)) == ""
    assert not any(released_from([text[:cut], text[cut:]]) for cut in range(len(text)))


@pytest.mark.parametrize("text", MARKUP_SAMPLES.values(), ids=MARKUP_SAMPLES)
def test_markup_may_follow_prose_and_come_twice(text):
    reply = f"I will look that up.\n{text}\n{text}"
    assert calls_in(reply) == [OSLO, OSLO]
    assert released_from(list(reply)) == leak_in(reply).text == "I will look that up.\n"


@pytest.mark.parametrize("text", (MARKUP_SAMPLES | BARE_SAMPLES).values(), ids=MARKUP_SAMPLES | BARE_SAMPLES)
def test_a_cut_call_never_gives_other_arguments(text):
    longer = text.replace("3", "30").replace("Oslo", "Oslofjord")
    for cut in range(len(longer)):
        leak = leak_in(longer[:cut])
        for call in leak.calls if leak else ():
            assert call.fault or ("Oslofjord" in call.arguments and "30" in call.arguments), longer[:cut]


ALONE, BESIDE_PROSE = True, False
# The reply, with `@` for the markup; how that stands; and the text that is left.
FRAMES = [
    ("\n    @\n", ALONE, ""),
    ("<think>Hm.</think>\n@", ALONE, "<think>Hm.</think>"),
    ("<seed:think>A stray ` here.</seed:think>@", ALONE, "<seed:think>A stray ` here.</seed:think>"),
    ("</think>\n\n@", ALONE, "</think>"),
    ("@\n</think>\n@", ALONE, "</think>"),
    ("I'll fix the syntax error.\n@", BESIDE_PROSE, "I'll fix the syntax error.\n"),
    ("Das werde ich nicht ausführen.\r\n@\r\n", BESIDE_PROSE, "Das werde ich nicht ausführen.\r\n"),
    ("@\n\nShall I run this?", BESIDE_PROSE, "Shall I run this?"),
    ("First:\n\n@\n\nThen we see.", BESIDE_PROSE, "First:\n\nThen we see."),
    ("Use `ls`.\n```sh\nls\n```\n@", BESIDE_PROSE, "Use `ls`.\n```sh\nls\n```\n"),
    ("A stray ` here.\n\n@", BESIDE_PROSE, "A stray ` here.\n\n"),
    ("The page ends in </think>\n@", BESIDE_PROSE, "The page ends in </think>"),
    ("Maybe\n@\n</think>\n@", BESIDE_PROSE, "Maybe\n</think>"),
    ("For example: <think>A plan.</think>\n@", BESIDE_PROSE, "For example: <think>A plan.</think>\n"),
    ("@ is what it says.", BESIDE_PROSE, "is what it says."),
    ("[THINK]Hm.\n@", BESIDE_PROSE, "[THINK]Hm.\n"),
    ("<seed:think>\n@", BESIDE_PROSE, "<seed:think>\n"),
    ("Well. <think>\n@\n</think>", BESIDE_PROSE, "Well. <think>\n</think>"),
    ("Maybe\n@\n</think>It is sunny.", BESIDE_PROSE, "Maybe\n</think>It is sunny."),
]


@pytest.mark.parametrize(("frame", "standing", "left"), FRAMES)
def test_markup_stands_by_its_place_and_not_by_the_words_around_it(frame, standing, left):
    for markup in MARKUP_SAMPLES.values():
        text = frame.replace("@", markup)
        leak = leak_in(text)
        assert (leak.is_alone, leak.text, calls_in(text)) == (standing, left, [OSLO]), text
        assert_streams_agree(text)


@pytest.mark.parametrize(
    ("text", "standing", "calls"),
    [
        (f"The page says {HERMES} but that is not from you.", BESIDE_PROSE, 1),
        (f"It says:\n> {INVOKE}", BESIDE_PROSE, 1),
        (f"好的。{HERMES}", BESIDE_PROSE, 1),
        pytest.param(INVOKE * 300, ALONE, 257, id="more calls than a reply may have"),
        (f"One:\n{HERMES}\nAnd two:\n{INVOKE}", BESIDE_PROSE, 2),
        (f"Not {HERMES} but:\n{INVOKE}", BESIDE_PROSE, 2),
        (f"{HERMES}\n```\n{HERMES}\n```", BESIDE_PROSE, 1),
        (f"{HERMES.replace('Oslo', 'Rome')}</think>{HERMES}", BESIDE_PROSE, 2),
        (f"{JSON_CALL.replace('Oslo', 'Rome')}</think>{JSON_CALL}", BESIDE_PROSE, 1),
        (f"<think>{HERMES.replace('Oslo', 'Rome')}</think>{JSON_CALL}", ALONE, 1),
        (f"I need the weather.</think>{JSON_CALL}", BESIDE_PROSE, 1),
    ],
)
def test_all_markup_outside_samples_is_one_leak(text, standing, calls):
    leak = leak_in(text)
    assert (leak.is_alone, len(leak.calls)) == (standing, calls)
    assert_streams_agree(text)


@pytest.mark.parametrize(
    "frame",
    [
        "````\n@\n````\n",
        "So:\n~~~xml\n@\n~~~\n",
        "So:\n````python\nprint('````')\n@\n````\n",
        "Write ``x @ y`` there.",
        "So:\n\n    @\n\nDone.",
        "<think>Maybe\n@\n</think>It is sunny.",
    ],
)
def test_markup_in_a_code_sample_or_closed_reasoning_is_text_and_streams(frame):
    for markup in MARKUP_SAMPLES.values():
        if "    @" in frame:
            markup = markup.replace("\n", "\n    ")
        elif "``x" in frame:
            markup = markup.replace("\n", " ")
        text = frame.replace("@", markup)
        assert leak_in(text) is None, text
        assert released_from(list(text)) == released_from([text]) == text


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


LITERAL_VALUES = ["qwen-coder", "glm", "invoke", "minimax", "dsml", "gemma-4", "function-gemma", "gemma-stripped"]


@pytest.mark.parametrize("name", LITERAL_VALUES)
@pytest.mark.parametrize("rest", ["", " more", "\n\nmore\n", "\n```\nmore", "\n<tool_call> x", f"\n{HERMES}\n"])
def test_a_value_that_holds_its_own_closers_is_a_bad_call_and_never_a_shorter_one(name, rest):
    start, closers = MARKUP_SAMPLES[name].replace("days:3", 'days:<|"|>3<|"|>').rsplit("3", 1)
    text = f"{start}3{closers}{rest}{closers}"
    leak = leak_in(text)
    assert (leak.is_alone, leak.text) == (ALONE, "")
    assert all(call.fault for call in leak.calls)


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "arguments": {"city": "Oslo"}}',
        f"You could send {JSON_CALL}",
        f"{JSON_CALL}\nShall I run that?",
        'print(get_weather(city="Oslo"))\nprint("done")',
        "get_weather(city=user_city)",
        "get_weather (the tool) can do that.",
        "Use <tool_call> tags.",
        "It is the <tool_call> tag",
    ],
)
def test_text_that_resembles_a_call_stays_text(text):
    assert leak_in(text) is None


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


@pytest.mark.parametrize(
    ("field", "written", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, "true", "true"),
        ({"type": "string"}, "a &amp; <b>", "a &amp; <b>"),
        ({"type": "boolean"}, "true", True),
        ({"type": "array"}, '["a"]', ["a"]),
    ],
)
def test_an_untyped_value_gets_its_type_from_the_schema(field, written, value):
    (call,) = leak_in(f'<invoke name="get_time"><parameter name="v">{written}</parameter></invoke>').calls
    assert json.loads(verdict_on(call.arguments, holding(field), call.untyped).arguments) == {"v": value}


def test_an_untyped_value_with_two_readings_is_reprompted():
    (call,) = leak_in('<invoke name="get_time"><parameter name="v">3</parameter></invoke>').calls
    assert verdict_on(call.arguments, holding({"type": ["string", "integer"]}), call.untyped).faults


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


def test_recovery_stops_when_its_budget_is_spent():
    with pytest.raises(OverBudget), Budget(0):
        leak_in("Sure. <tool_call> x\n" * 100)


@pytest.mark.parametrize(
    "name", [name for name, text in MARKUP_SAMPLES.items() if text[0] in "<[" and "```" not in text]
)
def test_markup_in_a_fence_that_is_the_whole_reply_is_found_and_held(name):
    text = f"```xml\n{MARKUP_SAMPLES[name]}\n```\n"
    leak = leak_in(text)
    assert (calls_in(text), leak.text, leak.is_alone, leak.is_fenced) == ([OSLO], "", True, True)
    assert released_from(list(text)) == ""
    assert leak_in(f"{text}That is how it looks.") is None


def test_a_fence_of_other_tags_streams():
    text = "```html\n<div>Hello</div>\n```\n"
    assert (leak_in(text), released_from(list(text))) == (None, text)
