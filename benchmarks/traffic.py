"""What is asked and what is answered. The request's last message names the reply, so it survives any proxy."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Json = dict[str, Any]

SLOW_PAUSE = 0.05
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
    if script in ("slow", "text"):
        return [_WORDS[index % len(_WORDS)] for index in range(size)], _GOOD
    if script in ("arguments", "repairs"):
        stop = {"name": "Sintra", "nights": "2" if script == "repairs" else 2}
        return [], json.dumps({"city": "Lisbon", "days": 3, "stops": [stop] * size})
    return [], _SLOPPY if script == "sloppy" else _GOOD


@dataclass(frozen=True)
class Ask:
    """`history` is about how many bytes of earlier turns the request carries, and `padding` each tool."""

    script: str = "valid"
    size: int = 0
    stream: bool = False
    tools: int = 1
    padding: int = 0
    history: int = 0

    @cached_property
    def body(self) -> bytes:
        source = 'def forecast(city):\n    return fetch("/v2/" + city)["days"]\n' * 30
        turns = [{"role": ("user", "assistant")[n % 2], "content": source} for n in range(self.history // 2000)]
        messages = [*turns, {"role": "user", "content": f"script:{self.script}:{self.size}"}]
        tools = [{"type": "function", "function": tool(number, self.padding)} for number in range(self.tools)]
        return json.dumps({"model": "mock", "messages": messages, "tools": tools, "stream": self.stream}).encode()

    @property
    def needs_repair(self) -> bool:
        return self.script in ("sloppy", "repairs")
