"""The lenient reader, at the edges of what has one reading."""

import pytest

from proxy.core.read.lenient import MAX_DEPTH, MAX_NUMBER_LENGTH, Unreadable, read_json
from tool_registry.values import dump

READ = {
    "tuples in a tuple": ("((1,), (2, 3))", "[[1], [2, 3]]"),
    "a tuple of one": ("(1, )", "[1]"),
    "triple quotes": ('{"v": """a "b" c"""}', r'{"v": "a \"b\" c"}'),
    "triple single quotes": ("{'v': '''it's'''}", """{"v": "it's"}"""),
    "either quote, escaped": (r"""['\'', '\"']""", r"""["'", "\""]"""),
    "a unicode escape": (r"['\u0041', '\ud83d\ude00']", '["A", "😀"]'),
    "an escaped newline": (r"['a\nb']", r'["a\nb"]'),
    "an escaped slash in JSON": (r'["a\/b",]', '["a/b"]'),
    "a path with a u": (r'["C:\users"]', r'["C:\\users"]'),
    "a stray bracket after a field": ('{"v": 1], "w": 2}', '{"v": 1, "w": 2}'),
    "a lone number in a fence": ("```\n-5\n```", "-5"),
    "the longest number": ("1." + "0" * (MAX_NUMBER_LENGTH - 2),) * 2,
}
REFUSED = {
    "a number in brackets": ("(1)", "syntax"),
    "a closer before the value": (']{"v": 1}', "syntax"),
    "a bracket that may close an outer list": ('{"v": [{"a": 1], "w": 2}]}', "syntax"),
    "an object after an empty list": ('[]{"v": 1}', "syntax"),
    "a list after an empty object": ("{}[1]", "syntax"),
    "a word that is no literal": ('{"v": t}', "syntax"),
    "a word at the end": ('{"v": soon', "syntax"),
    "a lone slash": ('{"v": 1 / 2}', "syntax"),
    "a division after one digit": ('{"v": 8 // 2\n}', "comment"),
    "a cut literal": ('{"v": tru', "cut-off"),
    "a cut number": ('{"v": 1.', "cut-off"),
    "a cut comment": ('{"v": 1 /* no', "cut-off"),
    "a comment that may go on": ('{"v": 1 // other', "comment"),
    "a hex escape": (r'["\x41"]', "escapes"),
    "a terminal's escape": (r'["\e[0m"]', "escapes"),
    "an escape of Markdown": (r'["a\_b"]', "escapes"),
    "an escaped slash in Python": (r"['a\/b']", "escapes"),
    "a single quote, escaped in JSON": (r"""["it\'s"]""", "escapes"),
    "a unicode escape beside a raw backslash": (r'["\u0041", "\d"]', "escapes"),
    "a comment that touches a string": ('{"v": "a"// b\n}', "comment"),
    "a comment on its own line, after a list": ('{"v": [1],\n// w\n"x": 2}', "comment"),
    "a comment after the brace": ('{ // w\n"x": 2}', "comment"),
    "a comment after a comment": ('{"v": 1, /* a */ // w\n"x": 2}', "comment"),
    "a block comment on its own line": ('{\n/* w */\n"x": 2}', "comment"),
    "too long a number": ("1." + "0" * (MAX_NUMBER_LENGTH - 1), "number-size"),
    "infinity": ("[1e999]", "number-size"),
    "next to nothing": ("[1e-999]", "number-size"),
    "an exponent beyond all": ("[1e99999999999999999999]", "number-size"),
}


@pytest.mark.parametrize(("text", "value"), READ.values(), ids=READ)
def test_read(text, value):
    assert dump(read_json(text)[0]) == value


@pytest.mark.parametrize(("text", "code"), REFUSED.values(), ids=REFUSED)
def test_refused(text, code):
    with pytest.raises(Unreadable) as raised:
        read_json(text)
    assert raised.value.code == code


@pytest.mark.parametrize("inner", ["1", "True"], ids=["strict", "lenient"])
@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"v":', "}")], ids=["lists", "objects"])
def test_the_depth_has_one_limit(opener, closer, inner):
    deepest = opener * (MAX_DEPTH - 1) + inner + closer * (MAX_DEPTH - 1)
    assert len(read_json(f"[{deepest}, {deepest}]")[0]) == 2
    with pytest.raises(Unreadable) as raised:
        read_json(opener * 2 + deepest + closer * 2)
    assert raised.value.code == "too-deep"
