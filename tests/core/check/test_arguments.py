"""The arguments as a whole: empty, encoded, no object, or too large."""

import json

import pytest

from proxy.core.model.findings import MAX_ARGUMENT_BYTES
from tests.support.checking import holding, verdict_on
from tests.support.readings import ASKED, TEXT, WHOLE, Case, assert_delivers, codes, record

ARGUMENTS = {
    "null is no arguments": Case(record(v=TEXT), "null", {}),
    "an encoded empty text is no arguments": Case(record(v=TEXT), '""', {}),
    "an encoded empty text gets no default": Case(holding(TEXT | {"default": "all"}), '""', ASKED),
    "encoded three times": Case(holding(WHOLE), json.dumps(json.dumps('{"v": 1}')), {"v": 1}),
    "encoded after a space": Case(holding(WHOLE), json.dumps(' {"v": 1}'), {"v": 1}),
    "a list is no object": Case({}, "[1]", ASKED),
    "a text that holds a list is no object": Case({}, '"[1]"', ASKED),
    "undefined in a list": Case({}, '{"v": [undefined]}', ASKED),
    "undefined for a required field": Case(holding({}), '{"v": undefined}', ASKED),
    "undefined under a bare type": Case(holding({"type": "array"}), '{"v": [undefined]}', ASKED),
    "undefined under a bare object": Case(holding({"type": "object"}), '{"v": {"a": [undefined]}}', ASKED),
    "undefined under no keywords": Case(holding({"title": "V"}), '{"v": undefined}', ASKED),
}


@pytest.mark.parametrize("case", ARGUMENTS.values(), ids=ARGUMENTS)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize(("spare", "codes"), [(0, []), (1, ["too-large"])])
def test_the_limit_on_arguments_counts_bytes(spare, codes):
    text = '{"v":"' + "😀" * (MAX_ARGUMENT_BYTES // 4 - 2) + " " * spare + '"}'
    assert [fault.code for fault in verdict_on(text, holding(TEXT)).faults] == codes


def test_no_text_is_no_arguments_only_for_a_tool_that_needs_none():
    assert verdict_on("", holding(TEXT, required=False)).arguments == "{}"
    assert codes(verdict_on("", holding(TEXT | {"default": "all"}))) == ["required"]
