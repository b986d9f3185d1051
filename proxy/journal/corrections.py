"""What the model changed between a rejected call and the retry that was accepted."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from proxy.journal.rejections import RejectedCall
from proxy.repair.lenient import Unreadable, read_json
from tool_registry.spelling import fold
from tool_registry.tool import dotted
from tool_registry.values import UNDEFINED, Path, dump, identity

TODAY = "today"


class Mistake(NamedTuple):
    """`field` is dotted. For a key it is the object that held it. `wrote` is the wrong value or key."""

    kind: Literal["value-alias", "key-alias", "default"]
    field: str
    wrote: str = ""

    @property
    def folded(self) -> "Mistake":
        return self._replace(wrote=fold(self.wrote))


def mistakes_in(call: RejectedCall) -> Iterator[tuple[Mistake, str | None]]:
    """Each mistake with its correction as JSON (or a field's name, or TODAY): "" for none, None if no retry says."""
    before, after = _read(call.raw), _read(call.final)
    for fault in call.faults if isinstance(before, dict) else ():
        path: Path = tuple(fault["path"])
        if not path:
            continue
        sent, fixed = _at(before, path), _at(after, path)
        correction = None if after is None else "" if fixed is UNDEFINED else dump(fixed)
        # Only a choice among fixed values keeps its meaning: "tomorrow" must never become an alias.
        if fault["kind"] == "enum" or (fault["kind"] == "type" and isinstance(fixed, bool)):
            if (isinstance(sent, str) and sent.strip()) or type(sent) is int:
                yield Mistake("value-alias", dotted(path), str(sent)), correction
        elif fault["kind"] in ("extra", "missing"):
            renames = list(_renames(_at(before, path[:-1]), _at(after, path[:-1])))
            for key, field in renames:
                if path[-1] == key or (fault["kind"] == "missing" and (path[-1] == field or not field)):
                    yield Mistake("key-alias", dotted(path[:-1]), key), field
            if fault["kind"] == "missing" and all(field != path[-1] for _, field in renames):
                yield Mistake("default", dotted(path)), TODAY if fixed == call.day else correction


def _renames(before: Any, after: Any) -> Iterator[tuple[str, str]]:
    """Each key that the retry gave up, with the one new key that has its value, or else ""."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() - after.keys():
            heirs = [name for name in after.keys() - before.keys() if identity(after[name]) == identity(before[key])]
            yield key, heirs[0] if len(heirs) == 1 else ""


def _read(text: str | None) -> Any:
    try:
        return None if text is None else read_json(text)[0]
    except Unreadable:
        return None


def _at(value: Any, path: Path) -> Any:
    for step in path:
        present = step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))
        if not present:
            return UNDEFINED
        value = value[step]
    return value
