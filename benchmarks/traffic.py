"""What is asked and what is answered. The request's last message names the reply, so it survives any proxy."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]

# Seconds between the events of a stream.
PAUSES = {"slow": 0.05, "crawl": 1.0}
_GOOD = '{"city": "Lisbon", "days": 3, "units": "metric"}'
_SLOPPY = '{"city": "Lisbon", "days": "3", "units": "Metric",}'
_WORDS = "The forecast for the coast is mild, with rain in the hills. ".replace(" ", " |").split("|")[:-1]
_FIELDS = {
    "city": {"type": "string", "description": "The city's name."},
    "days": {"type": "integer", "minimum": 1, "maximum": 14, "description": "How many days to cover."},
    "units": {"type": "string", "enum": ["metric", "imperial"], "description": "The system of units."},
    "stops": {
        "type": "array",
        "items": {"type": "object", "properties": {"name": {"type": "string"}, "nights": {"type": "integer"}}},
    },
}


def tool(number: int, padding: int = 0) -> Json:
    schema = {"type": "object", "properties": _FIELDS, "required": ["city", "days"], "additionalProperties": False}
    description = "Gets the forecast for a city. " * (1 + padding // 30)
    return {"name": f"forecast_{number}", "description": description, "parameters": schema}


def reply_of(script: str, size: int) -> tuple[list[str], str]:
    """The pieces of the reply's text, and the arguments of its call."""
    if script in ("slow", "crawl", "text"):
        return [_WORDS[index % len(_WORDS)] for index in range(size)], _GOOD
    if script in ("arguments", "repairs"):
        stop = {"name": "Sintra", "nights": "2" if script == "repairs" else 2}
        return [], json.dumps({"city": "Lisbon", "days": 3, "stops": [stop] * size})
    return [], _SLOPPY if script == "sloppy" else _GOOD


def _past_call(number: int, tools: int) -> list[Json]:
    arguments = json.dumps({"city": f"City {number}", "days": 12, "units": "metric"})
    function = {"name": f"forecast_{number % tools}", "arguments": arguments}
    call = {"id": f"call_{number:024}", "type": "function", "function": function}
    days = [{"day": day, "high": 20 + day, "low": number % 15, "outlook": "".join(_WORDS)} for day in range(12)]
    return [
        {"role": "assistant", "content": "I will look up the next city.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(days)},
    ]


@dataclass(frozen=True)
class Ask:
    """`padding` is about how many bytes describe each tool. A past call adds about 1.8 KB, with its result."""

    script: str = "valid"
    size: int = 0
    stream: bool = False
    tools: int = 1
    padding: int = 0
    past_calls: int = 0

    @cached_property
    def body(self) -> bytes:
        turns = [turn for number in range(self.past_calls) for turn in _past_call(number, self.tools)]
        messages = [*turns, {"role": "user", "content": f"script:{self.script}:{self.size}"}]
        tools = [{"type": "function", "function": tool(number, self.padding)} for number in range(self.tools)]
        return json.dumps({"model": "mock", "messages": messages, "tools": tools, "stream": self.stream}).encode()

    @property
    def needs_repair(self) -> bool:
        return self.script in ("sloppy", "repairs")
