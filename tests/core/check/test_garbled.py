"""Strings that are valid JSON, but not what their writer meant."""

import pytest

from tests.support.checking import verdict_on
from tests.support.readings import codes


@pytest.mark.parametrize(
    ("written", "code"),
    [
        (r"Half is $\frac{1}{2}$.", "lost-backslash"),
        (r"$\beta$", "lost-backslash"),
        (r"3 \times 4", "lost-backslash"),
        (r"$a \neq b$", "lost-backslash"),
        (r"$\theta$ and $\rho$", "lost-backslash"),
        (r"5 \text{kg}", "lost-backslash"),
        (r"x \to y", "lost-backslash"),
        (r"(x\right)", "lost-backslash"),
        (r"\bword\b", "lost-backslash"),
        (r"\u5京", "escapes"),
        (r"\u京", "escapes"),
        (r"\ud917京", "half-character"),
        (r"<|\"|>Back at six<|\"|>", "delimiter"),
        (r"Back at six<|\"|>", "delimiter"),
    ],
)
def test_a_garbled_string_is_asked_about_at_any_depth(written, code):
    assert codes(verdict_on(f'{{"v": [{{"w": "{written}"}}]}}', {})) == [code]


@pytest.mark.parametrize(
    "meant",
    [
        "func f() {\n\text := path.Ext(p)\n\tfrac := 1\n}",
        "name\tprice\nfig\t$2\tan\t$3",
        "echo $a\ne $b",
        r"$\frac{1}{2} \times \beta$",
        "page one\f\npage two 😀",
        'Gemma writes <|"|> around its strings.',
    ],
)
def test_a_string_that_only_looks_garbled_is_valid(meant):
    assert verdict_on({"v": meant}, {}).outcome == "valid"


def test_a_control_character_that_is_spelt_out_is_meant():
    assert verdict_on(r'{"v": "ab\u0008c"}', {}).outcome == "valid"
