"""What a request offers and allows."""

import pytest

from proxy.core.model.names import qualified
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from tests.support.requests import request


def function(name):
    return {"type": "function", "name": name, "parameters": {}, "input_schema": {}}


@pytest.mark.parametrize("dialect", [ChatRequest, ResponsesRequest, MessagesRequest])
def test_a_changed_request_offers_its_own_tools(dialect):
    first = request(dialect, tools=[function("a")])
    assert list(first.offers.names) == ["a"]
    assert list(first.replacing(tools=[function("b")]).offers.names) == ["b"]


@pytest.mark.parametrize(
    ("dialect", "fields", "allowed"),
    [
        (ChatRequest, {}, True),
        (ChatRequest, {"parallel_tool_calls": None}, True),
        (ChatRequest, {"parallel_tool_calls": False}, False),
        (ChatRequest, {"functions": [function("a")]}, False),
        (ResponsesRequest, {"parallel_tool_calls": True}, True),
        (ResponsesRequest, {"parallel_tool_calls": False}, False),
        (MessagesRequest, {"tool_choice": {"type": "any"}}, True),
        (MessagesRequest, {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}, False),
    ],
)
def test_parallel_calls(dialect, fields, allowed):
    assert request(dialect, **fields).allows_parallel_calls is allowed


def named(name):
    return {"type": "function", "function": {"name": name}}


def allowed(mode, *tools):
    return {"type": "allowed_tools", "mode": mode, "tools": list(tools)}


CHAT_TOOLS = [named("a"), named("b"), {"type": "custom", "custom": {"name": "c"}}]
RESPONSES_TOOLS = [
    function("a"),
    function("web_search"),
    {"type": "custom", "name": "c"},
    {"type": "namespace", "name": "n", "tools": [function("a"), function("b")]},
    {"type": "web_search"},
]
MESSAGES_TOOLS = [function("a"), function("b"), {"type": "web_search_20250305", "name": "web_search"}]
TOOLS = {ChatRequest: CHAT_TOOLS, ResponsesRequest: RESPONSES_TOOLS, MessagesRequest: MESSAGES_TOOLS}


def permitted(asked):
    return " ".join(
        qualified(*key) for key, tool in asked.offers.by_name.items() if asked.tool_choice.permits(tool, asked.offers)
    )


@pytest.mark.parametrize(
    ("dialect", "choice", "mode", "tools"),
    [
        (ChatRequest, None, "auto", "a b c"),
        (ChatRequest, "none", "none", ""),
        (ChatRequest, "required", "forced", "a b c"),
        (ChatRequest, {"type": "auto"}, "auto", "a b c"),
        (ChatRequest, named("b"), "forced", "b"),
        (ChatRequest, CHAT_TOOLS[2], "forced", "c"),
        (ChatRequest, {"type": "allowed_tools", "allowed_tools": allowed("auto", *CHAT_TOOLS[1:])}, "auto", "b c"),
        (ChatRequest, {"type": "allowed_tools", "allowed_tools": allowed("required", named("a"))}, "forced", "a"),
        (ResponsesRequest, "none", "none", ""),
        (ResponsesRequest, function("a"), "forced", "a"),
        (ResponsesRequest, function("b"), "forced", "n.b"),
        (ResponsesRequest, function("a") | {"namespace": "n"}, "forced", "n.a"),
        (ResponsesRequest, {"type": "web_search"}, "auto", ""),
        (ResponsesRequest, {"type": "mcp", "server_label": "s", "name": "a"}, "auto", ""),
        (ResponsesRequest, allowed("required", {"type": "namespace", "name": "n"}), "forced", "n.a n.b"),
        (
            ResponsesRequest,
            allowed("auto", {"type": "namespace", "name": "n", "tools": [function("a")]}),
            "auto",
            "n.a",
        ),
        (ResponsesRequest, allowed("auto", {"type": "custom", "name": "c"}, {"type": "web_search"}), "auto", "c"),
        (ResponsesRequest, allowed("auto"), "none", ""),
        (MessagesRequest, {"type": "none"}, "none", ""),
        (MessagesRequest, {"type": "any"}, "forced", "a b web_search"),
        (MessagesRequest, {"type": "tool", "name": "a"}, "forced", "a"),
        (MessagesRequest, {"type": "tool", "name": "web_search"}, "auto", "web_search"),
    ],
)
def test_tool_choice(dialect, choice, mode, tools):
    asked = request(dialect, tools=TOOLS[dialect], tool_choice=choice)
    assert (asked.tool_choice.mode, permitted(asked)) == (mode, tools)


def test_a_legacy_choice_may_name_a_function_that_is_called_like_a_mode():
    asked = request(ChatRequest, functions=[{"name": "a"}, {"name": "any"}], function_call={"name": "any"})
    assert (asked.tool_choice.mode, [tool.name for tool in asked.tool_choice.chosen], permitted(asked)) == (
        "forced",
        ["any"],
        "any",
    )
