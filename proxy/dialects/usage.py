"""Token counts over several attempts. The three dialects' field names don't clash, so one reading serves."""

from typing import Any

from proxy.dialects.envelope import Json

_OUTPUT = ("completion_tokens", "output_tokens")
_INPUT = ("prompt_tokens", "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def output_tokens(usage: Json | None) -> int:
    return _count(usage, _OUTPUT)


def total_tokens(usage: Json | None) -> int:
    return _count(usage, _INPUT + _OUTPUT)


def summed(usages: list[Json]) -> Json:
    total: Json = {}
    for usage in usages:
        total = _add(total, usage)
    return total


def as_one_request(usages: list[Json]) -> Json:
    """The first attempt's input with every attempt's output. Agents read the input as the size of their context."""
    outputs = [{key: value for key, value in usage.items() if key.startswith(_OUTPUT)} for usage in usages[1:]]
    total = summed([usages[0], *outputs])
    if type(total.get("total_tokens")) is int:
        total["total_tokens"] += sum(map(output_tokens, outputs))
    return total


def with_output_of(first: Json, other: Json) -> Json:
    """The first attempt's input with the other's output."""
    total = first | {key: value for key, value in other.items() if key.startswith(_OUTPUT)}
    if type(total.get("total_tokens")) is int:
        total["total_tokens"] += output_tokens(total) - output_tokens(first)
    return total


def _count(usage: Json | None, keys: tuple[str, ...]) -> int:
    if not usage:
        return 0
    return sum(count for count in map(usage.get, keys) if type(count) is int and 0 < count < 2**40)


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _add(first.get(key), second.get(key)) for key in first | second}
    if type(first) in (int, float) and type(second) in (int, float):
        return first + second
    return second if first is None else first
