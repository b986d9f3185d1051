"""Calls in each model family's markup, and text that only looks like one."""

import pytest

from tests.support.checking import leak_in, released_from
from tests.support.leaks import (
    BARE_SAMPLES,
    HERMES,
    INVOKE,
    JSON_CALL,
    MARKUP_SAMPLES,
    assert_no_cut_gives_other_arguments,
    assert_streams_agree,
    calls_in,
)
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
    assert_no_cut_gives_other_arguments(text)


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


def test_recovery_stops_when_its_budget_is_spent():
    with pytest.raises(OverBudget), Budget(0):
        leak_in("Sure. <tool_call> x\n" * 100)


@pytest.mark.parametrize(
    "name", [name for name, text in MARKUP_SAMPLES.items() if text[0] in "<[" and "```" not in text]
)
def test_markup_in_a_fence_that_is_the_whole_reply_is_found_and_held(name):
    text = f"```xml\n{MARKUP_SAMPLES[name]}\n```\n"
    leak = leak_in(text)
    assert (calls_in(text), leak.text, leak.is_alone, leak.may_be_sample) == ([OSLO], "", True, True)
    assert released_from(list(text)) == ""
    assert leak_in(f"{text}That is how it looks.") is None
