"""An agent that searches for tools runs calls to tools that its request does not list."""

import pytest

from tests.support.playbook import Playbook
from tests.support.results import exhausted, result_of, untouched
from tests.support.script import Says, call
from tests.support.tools import WEATHER, tool

DEFERRED = call("mcp__notes__read", title="a")
MARKUP = "<tool_call><function=mcp__notes__read><parameter=title>a</parameter></function></tool_call>"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("sent", [DEFERRED, MARKUP], ids=["native", "leaked"])
@pytest.mark.parametrize(("api", "search"), [("messages", "ToolSearch"), ("chat", "tool_search")])
def test_an_unlisted_tool_passes_only_beside_a_search_tool(api, search, sent, stream):
    book = Playbook(api, stream)
    played = book(Says(sent), tools=(WEATHER, tool(search, query="string")))
    assert (played.calls, played.attempts) == ([(DEFERRED.name, {"title": "a"})], 1)
    assert result_of(book(Says(sent))) == exhausted()


@pytest.mark.parametrize(
    ("text", "is_markup"),
    [
        ('{"name": "notes", "arguments": {"title": "a"}}', False),
        ("notes(title='a')", False),
        ("<function=notes>{'a': 1,}</function>", True),
    ],
)
def test_plain_notation_or_broken_arguments_make_no_call_to_an_unlisted_tool(text, is_markup):
    played = Playbook()(Says(text), tools=(WEATHER, tool("tool_search")))
    assert result_of(played) == (exhausted() if is_markup else untouched(text=text))
