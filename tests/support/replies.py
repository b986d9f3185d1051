"""Replies that hold their call in an unusual place, or end in an unusual way."""

import json

from tests.support.chat_provider import completion, entry
from tests.support.script import Sends, fails
from tests.support.tools import OSLO


def finishing(finish, *calls, text=None):
    return Sends(completion({"content": text, "tool_calls": list(map(entry, calls))}, finish=finish))


GOOD_AS_JSON = json.dumps({"name": "get_weather", "arguments": OSLO[1]})
GOOD_AS_MARKUP = f"<tool_call>{GOOD_AS_JSON}</tool_call>"


def refused(generation):
    return fails(400, "Failed to call a function.", code="tool_use_failed", failed_generation=generation)


def markup(item):
    return f'<tool_call>\n{{"name": "{item.name}", "arguments": {item.arguments}}}\n</tool_call>'
