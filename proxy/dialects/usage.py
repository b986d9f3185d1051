"""Token counts, over one attempt or several."""

from typing import Any, NamedTuple

from proxy.dialects.envelope import Json


class UsageFields(NamedTuple):
    """A dialect's names. A field whose name begins as one of `outputs` does, or of `details`, is about the output."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    total: str = "total_tokens"
    details: tuple[str, ...] = ()

    def input_tokens(self, usage: Json) -> int:
        return _count(usage, self.inputs)

    def output_tokens(self, usage: Json) -> int:
        return _count(usage, self.outputs)

    def with_output_of(self, first: Json, other: Json) -> Json:
        """The first's input with the other's output. Agents read the input as the size of their context."""
        usage = first | {key: value for key, value in other.items() if key.startswith(self.outputs + self.details)}
        if type(usage.get(self.total)) is int:
            usage[self.total] += self.output_tokens(usage) - self.output_tokens(first)
        return usage


def summed(usages: list[Json]) -> Json:
    total: Json = {}
    for usage in usages:
        total = _add(total, usage)
    return total


def _count(usage: Json, keys: tuple[str, ...]) -> int:
    total = 0
    for key in keys:
        if type(tokens := usage.get(key)) is int and 0 < tokens < 2**40:
            total += tokens
    return total


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _add(first.get(key), second.get(key)) for key in first | second}
    if type(first) in (int, float) and type(second) in (int, float):
        return first + second
    return second if first is None else first
