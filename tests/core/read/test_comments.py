"""A comment may stand for values or be part of a string, so the model is asked."""

import pytest

from tests.support.checking import verdict_on
from tests.support.readings import codes


@pytest.mark.parametrize(
    "sent",
    [
        '{\n"v": "rm -rf /srv/cache/"#old""\n}',
        '{\n"v": "<a href="#top">Top</a>"\n}',
        '{"v": "<a href="#top">Top</a>"}',
        '{\n"v": "<img src="//cdn/x.png">"\n}',
        '{\n"v": "git commit -m " # 12 is fixed""\n}',
        '{\n"v": "a", // b",\n"w": 1}',
        '{"v": "a"} # b"}',
        '{"v": "a" /* b", "w": "*/}',
        "{\n'v': 'grep ' # x' f'\n}",
    ],
)
def test_a_string_is_not_cut_at_a_quote_before_what_looks_like_a_comment(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]


@pytest.mark.parametrize(
    "sent",
    [
        "{ /* same filter as before */ }",
        '{"v": { /* wie zuvor */ }}',
        '{"v": {} /* wie zuvor */}',
        "{} // wie zuvor",
        '{"v": [1, 2 /* and the other 48 */]}',
        '{"v": [1, /* 2 bis 49 */ 50]}',
        '{"v": (1, 2, # bis 49\n 50)}',
        '{"v": [\n#general,\n#random\n]}',
        '{"v": [#general, #random]}',
        '{"v": 1, /* usw. */}',
        '{"v": 1\n// usw.\n}',
        '{\n// usw.\n"v": 1}',
        '{"v": 1 /* other fields unchanged */}',
        '{"v": 1 /* 其余不变 */}',
        '{"v": 1, #w: 2,\n"x": 3}',
    ],
)
def test_a_comment_that_may_stand_for_values_is_not_dropped(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]


@pytest.mark.parametrize(
    "sent",
    [
        '{"v": "a", // the "main" page\n"w": [1]}',
        '{"v": "a", # the user\'s page\n"w": [1] // days\n}',
        '{/* page */ "v": "a"/* url */, "w": /* days */ [1]}',
        '// the call\n{"v": "a", "w": [1]} // done',
    ],
)
def test_any_comment_is_a_reason_to_ask(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]
