"""Calls of functions that fail whatever the arguments are. They are looked for when a policy is registered."""

from collections.abc import Callable, Iterator
from typing import Any

from tool_registry.cel import times
from tool_registry.cel.functions import compiled_pattern
from tool_registry.cel.tree import ZONE, Call, Constant, Term, Variable

# A method's receiver counts. Any other function that has a name takes one.
_OPERANDS = dict.fromkeys(("contains", "startsWith", "endsWith", "matches"), (2,)) | dict.fromkeys(
    times.GETTERS, (1, 2)
)
# For each function, the operand that is a small language of its own, what that is called, and what reads it.
_READERS: dict[str, tuple[int, str, Callable[[Any], object]]] = {
    "matches": (1, "an RE2 pattern", compiled_pattern),
    "duration": (0, "a duration such as 1h30m", times.duration),
    **dict.fromkeys(times.GETTERS, (1, "a time zone", times.zone_named)),
}


def mistakes_in(root: Term) -> Iterator[str]:
    for term in root.walk():
        if not isinstance(term, Call) or not term.name.isidentifier() or term.name == "in":
            continue
        operands = [child for child in term.children if not (isinstance(child, Variable) and child.name == ZONE)]
        if len(operands) not in _OPERANDS.get(term.name, (1,)):
            yield f"{term.name} has the wrong number of arguments"
        elif term.name in _READERS:
            position, wanted, read = _READERS[term.name]
            written = operands[position] if position < len(operands) else None
            try:
                if isinstance(written, Constant):
                    read(written.constant)
            except (TypeError, ValueError) as error:
                yield ": ".join(filter(None, (f"{term.name} needs {wanted}", str(error))))
