"""What a request offers and allows."""

import pytest

from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from tests.dialects.test_history import request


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
