"""Full-width punctuation is syntax outside strings, and text within them."""

import pytest

from proxy.core.check.answers import check_answer
from proxy.core.read.lenient import Cut, Unreadable, read_json
from tests.support.checking import leak_in
from tests.support.leaks import assert_streams_agree, calls_in
from tests.support.readings import TEXTS, delivered, record, spec_of

READ = {
    '{"a"：[1，2]，"b"：{"c"："甲：乙，丙"}}': {"a": [1, 2], "b": {"c": "甲：乙，丙"}},
    "｛“a”：\u3000［“甲，乙”，“”］｝": {"a": ["甲，乙", ""]},
    '{"a"："他说“好”，“行”"}': {"a": "他说“好”，“行”"},
    '{＂a＂: “说\\"好\\"\\n”}': {"a": '说"好"\n'},
}


@pytest.mark.parametrize(("text", "value"), READ.items())
def test_it_is_read_as_the_mark_that_it_stands_for(text, value):
    assert read_json(text) == (value, ["full-width"])


@pytest.mark.parametrize("text", READ)
def test_no_start_of_such_a_text_is_read(text):
    for cut in range(1, len(text)):
        with pytest.raises(Cut):
            read_json(text[:cut])


@pytest.mark.parametrize(
    "text",
    [
        "{“a”：“说“好”，“b”：“走”}",
        '{“a”：“甲", "b": "乙”}',
        '{"a"："甲”，“b”：“乙"}',
        "{“a”：“甲\\”，“b”：1}",
        '{"a"：1，000}',
        '{"a"：[1、2]}',
        '{"a"：３}',
    ],
)
def test_a_second_reading_is_a_fault(text):
    with pytest.raises(Unreadable) as raised:
        read_json(text)
    assert raised.value.code == "syntax"


def test_valid_json_keeps_every_quote():
    assert read_json('{"a": "甲”，“b”：“乙"}') == ({"a": "甲”，“b”：“乙"}, [])


def test_an_answer_is_read_so_too():
    assert delivered(check_answer("｛“v”：［“甲”］｝", spec_of(record(v=TEXTS), None))) == {"v": ["甲"]}


@pytest.mark.parametrize(
    ("text", "city"),
    [
        ("<tool_call>{“name”：“get_weather”，“arguments”：{“city”：“北京”，“days”：3}}</tool_call>", "北京"),
        ("get_weather(city=“北京”，days=3)", "北京"),
        ("call:get_weather{city:“北京”,days:3}", "“北京”"),
    ],
)
def test_a_written_call_is_read_so_too_but_for_a_value_with_no_delimiters(text, city):
    assert calls_in(text) == [("get_weather", {"city": city, "days": 3})]
    assert_streams_agree(text)


def test_a_value_with_no_delimiters_does_not_swallow_the_next_key():
    assert [call.fault.code for call in leak_in("call:get_weather{city:北京，days：2}").calls] == ["markup"]
