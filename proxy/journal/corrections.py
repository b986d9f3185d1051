"""What the model changed between a rejected call and the retry that was accepted."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from proxy.core.read.lenient import Unreadable, read_json
from proxy.journal.rejections import RejectedCall
from tool_registry.policy import dotted
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, Path, dump, identity


class Mistake(NamedTuple):
    """`field` is dotted. For a key it is the object that held it. `wrote` is the wrong value or key."""

    kind: Literal["value-alias", "key-alias"]
    field: str
    wrote: str = ""

    @property
    def folded(self) -> "Mistake":
        return self._replace(wrote=fold(self.wrote))


class NoCorrection(Enum):
    UNKNOWN = auto()
    """No retry says what was meant."""
    DROPPED = auto()
    """The retry put nothing in the mistake's place."""


Correction = str | NoCorrection
"""A value as JSON, or a field's name."""
Found = Iterator[tuple[Mistake, Correction]]


def mistakes_in(call: RejectedCall) -> Found:
    before, after = _read(call.raw), _read(call.final)
    if not isinstance(before, dict):
        return
    for fault in call.faults:
        path: Path = tuple(fault["path"])
        if not path:
            continue
        if fault["kind"] == "extra":
            yield from _extra_key(path, before, after)
        elif fault["kind"] == "missing":
            yield from _missing_field(path, before, after)
        else:
            yield from _wrong_value(path, before, after, fault["kind"])


def _wrong_value(path: Path, before: Any, after: Any, kind: str) -> Found:
    sent = _at(before, path)
    # Only a choice among fixed values keeps its meaning: "tomorrow" must never become an alias.
    is_a_choice = kind == "enum" or (kind == "type" and isinstance(_at(after, path), bool))
    can_be_an_alias = type(sent) is int or (isinstance(sent, str) and sent.strip())
    if is_a_choice and can_be_an_alias:
        yield Mistake("value-alias", dotted(path), str(sent)), _correction(after, path)


def _extra_key(path: Path, before: Any, after: Any) -> Found:
    holder, key = path[:-1], str(path[-1])
    renames = _renames(_at(before, holder), _at(after, holder))
    if key in renames:
        yield Mistake("key-alias", dotted(holder), key), renames[key]


def _missing_field(path: Path, before: Any, after: Any) -> Found:
    holder, field = path[:-1], path[-1]
    renames = _renames(_at(before, holder), _at(after, holder))
    for key, heir in renames.items():
        if key == field or heir in (field, NoCorrection.DROPPED):
            yield Mistake("key-alias", dotted(holder), key), heir


def _correction(after: Any, path: Path) -> Correction:
    if after is None:
        return NoCorrection.UNKNOWN
    value = _at(after, path)
    return NoCorrection.DROPPED if value is UNDEFINED else dump(value)


def _renames(before: Any, after: Any) -> dict[str, Correction]:
    """Each key that the retry gave up, with the one new key that has its value."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {}
    renames: dict[str, Correction] = {}
    for key in before.keys() - after.keys():
        heirs = [name for name in after.keys() - before.keys() if identity(after[name]) == identity(before[key])]
        # A field whose name is empty can't be named in a policy.
        renames[key] = heirs[0] if len(heirs) == 1 and heirs[0] else NoCorrection.DROPPED
    return renames


def _read(text: str | None) -> Any:
    try:
        return None if text is None else read_json(text)[0]
    except Unreadable:
        return None


def _at(value: Any, path: Path) -> Any:
    for step in path:
        if not _has(value, step):
            return UNDEFINED
        value = value[step]
    return value


def _has(value: Any, step: str | int) -> bool:
    if isinstance(value, list):
        return step in range(len(value))
    return isinstance(value, dict) and step in value
