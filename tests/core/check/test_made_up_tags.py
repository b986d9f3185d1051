"""What the app gets when the model writes a tag that is named for a tool."""

import pytest

from tests.support.script import Says, call
from tests.support.tools import tool

TOOLS = [tool("delete_file", ["path"], path="string"), tool("summary", [], text="string")]
DOCUMENT = "<summary>\n<text>Done.</text>\n</summary>"


def test_a_tag_with_the_tools_fields_goes_out_once_the_model_has_repeated_it(play):
    tags = Says("<delete_file>\n<path>7</path>\n</delete_file>")
    played = play(tags, tags, tools=TOOLS)
    assert (played.calls, played.text, played.attempts) == ([("delete_file", {"path": "7"})], "", 2)

    played = play(tags, Says("That is the XML that you asked for."), tools=TOOLS)
    assert (played.calls, played.text, played.attempts) == ([], tags.text, 2)


def test_an_answer_in_tags_costs_no_request(play):
    text = "<summary>\n<point>Done.</point>\n</summary>"
    played = play(Says(text), tools=TOOLS)
    assert (played.calls, played.text, played.attempts) == ([], text, 1)


@pytest.mark.parametrize("answer", [DOCUMENT, "That was my answer."], ids=["repeated", "disowned"])
def test_what_may_be_a_document_stays_text_unless_a_real_call_follows(play, answer):
    played = play(Says(DOCUMENT), Says(answer), tools=TOOLS)
    assert (played.calls, played.text, played.attempts) == ([], DOCUMENT, 2)


@pytest.mark.parametrize(
    ("text", "name", "arguments"),
    [
        (DOCUMENT, "summary", {"text": "Done."}),
        ("<delete_file><path>\n  a\n</path></delete_file>", "delete_file", {"path": "a"}),
        ("<delete_file><file>a</file></delete_file>", "delete_file", {"path": "a"}),
    ],
)
def test_a_real_call_confirms_it(play, text, name, arguments):
    played = play(Says(text), Says(call(name, **arguments)), tools=TOOLS)
    assert (played.calls, played.text, played.attempts) == ([(name, arguments)], "", 2)
