"""Turns the validator's errors into faults that a model can act on."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from proxy.repair.excerpts import excerpt, listed, shown
from proxy.repair.findings import Fault, Kind
from tool_registry.schema.formats import LAYOUTS
from tool_registry.schema.positions import SchemaPosition
from tool_registry.values import Path, dump

_MAX_LISTED = 50
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), "range"),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), "range"),
    "uniqueItems": "range",
    "pattern": "format",
}


def violations(value: Any, root: SchemaPosition) -> Iterator[Fault]:
    for node in root.nodes:
        for error in node.schema.errors(value, node.body):
            yield from _faults(error, value, root)


def _faults(error: ValidationError, whole: Any, root: SchemaPosition) -> Iterator[Fault]:
    keyword, wanted, path = str(error.validator), _wanted(error), tuple(error.absolute_path)
    if keyword in ("anyOf", "oneOf") and error.context:
        yield from _union_faults(error, whole, root)
    elif keyword in ("required", "dependentRequired"):
        yield Fault("missing", "required", path, expected_at(root, path))
    elif keyword == "additionalProperties" and isinstance(path[-1], str):
        fields = error.schema.get("properties", ()) if isinstance(error.schema, dict) else ()
        yield Fault("extra", "extra", path, listed(fields))
    elif keyword == "type":
        yield Fault("type", "type", path, " | ".join(wanted), shown(error.instance))
    elif keyword in ("enum", "const"):
        yield Fault("enum", "enum", path, listed(map(dump, _options(error))), shown(error.instance))
    elif keyword == "format":
        yield Fault("format", "format", path, f"{wanted} ({LAYOUTS.get(wanted)})", shown(error.instance))
    elif keyword in _KINDS:
        detail = excerpt(wanted, 200) if isinstance(wanted, str) else dump(wanted)
        yield Fault(_KINDS[keyword], keyword, path, detail, shown(error.instance))
    elif keyword == "oneOf":
        yield Fault("structure", "ambiguous-branch", path, sent=shown(error.instance))
    else:
        kind: Kind = "extra" if keyword == "unevaluatedProperties" else "structure"
        detail = "false" if keyword in ("None", "additionalProperties") else shown({keyword: wanted})
        yield Fault(kind, "keyword", path, detail, shown(error.instance))


def _union_faults(error: ValidationError, whole: Any, root: SchemaPosition) -> Iterator[Fault]:
    """The faults of the branch that the model seems to have meant, or else what the branches take."""
    path = tuple(error.absolute_path)
    branches: dict[Any, list[Fault]] = {}
    for inner in error.context or ():
        faults = branches.setdefault(next(iter(inner.relative_schema_path), None), [])
        if len(faults) < _MAX_LISTED:
            faults += _faults(inner, whole, root)

    def refusals(faults: list[Fault], depth: int, *codes: str) -> list[Fault]:
        return [fault for fault in faults if fault.code in codes and len(fault.path) == len(path) + depth]

    near = [faults for faults in branches.values() if not refusals(faults, 0, "type", "enum")]
    if not near:
        refused = [(refusals(faults, 0, "enum") or refusals(faults, 0, "type"))[0] for faults in branches.values()]
        yield _merged(refused)
        return
    tags = [refusals(faults, 1, "enum") for faults in near]
    if len(near) > 1 and all(tags) and len({faults[0].path for faults in tags}) == 1:
        yield _merged([faults[0] for faults in tags])
    else:
        yield from min(near, key=lambda faults: (bool(refusals(faults, 1, "enum")), len(faults)))


def _merged(faults: list[Fault]) -> Fault:
    details = list(dict.fromkeys(fault.detail for fault in faults))
    if all(fault.code == "enum" for fault in faults):
        return faults[0]._replace(detail=excerpt(", ".join(details), 2000))
    kind: Kind = "enum" if any(fault.code == "enum" for fault in faults) else "type"
    return faults[0]._replace(kind=kind, code="type", detail=excerpt(" | ".join(details), 2000))


def _wanted(error: ValidationError) -> Any:
    return error.validator_value


def _options(error: ValidationError) -> Any:
    return _wanted(error) if str(error.validator) == "enum" else [_wanted(error)]


def expected_at(root: SchemaPosition, path: Path) -> str:
    places = [root]
    for step in path:
        places = [inner for place in places[:8] for inner in place.below("*" if isinstance(step, int) else step)]
    wanted: dict[str, None] = {}
    for branch in (branch for place in places[:8] for branch in place.branches()[:_MAX_LISTED]):
        if branch.options:
            wanted[listed(map(dump, branch.options.values()))] = None
        else:
            layouts = [LAYOUTS[name] for name in branch.stated("format") if name in LAYOUTS]
            wanted |= dict.fromkeys(layouts or [name for names in branch.stated("type")[:1] for name in names])
    return excerpt(" | ".join(wanted), 2000)
