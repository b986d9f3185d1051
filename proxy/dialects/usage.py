"""Token counts, over one attempt or several."""

from typing import Any, NamedTuple

from proxy.dialects.envelope import Json


class UsageFields(NamedTuple):
    """A dialect's names. A field whose name begins as `output` does holds its details."""

    inputs: tuple[str, ...]
    output: str
    total: str = "total_tokens"

    def input_tokens(self, usage: Json) -> int:
        tokens = 0
        for key in self.inputs:
            tokens += _count(usage.get(key))
        return tokens

    def output_tokens(self, usage: Json) -> int:
        return _count(usage.get(self.output))

    def with_output_of(self, first: Json, other: Json) -> Json:
        """The first's input with the other's output. Agents read the input as the size of their context."""
        usage = first | {key: value for key, value in other.items() if key.startswith(self.output)}
        if type(usage.get(self.total)) is int:
            usage[self.total] += self.output_tokens(usage) - self.output_tokens(first)
        return usage


def summed(usages: list[Json]) -> Json:
    total: Json = {}
    for usage in usages:
        total = _add(total, usage)
    return total


def _count(tokens: Any) -> int:
    return tokens if type(tokens) is int and 0 < tokens < 2**40 else 0


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _add(first.get(key), second.get(key)) for key in first | second}
    if type(first) in (int, float) and type(second) in (int, float):
        return first + second
    return second if first is None else first
