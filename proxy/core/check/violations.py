"""Turns the validator's errors into faults that a model can act on."""

from collections.abc import Callable, Iterator
from typing import Any

from jsonschema import ValidationError

from proxy.core.model.excerpts import excerpt, listed, shown
from proxy.core.model.findings import Fault, Kind
from tool_registry.schema.formats import LAYOUTS
from tool_registry.schema.positions import SchemaPosition
from tool_registry.values import Path, dump

_MAX_LISTED = 50
_MAX_POSITIONS = 8
_LIMITS = frozenset(
    ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems")
) | frozenset(("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"))
# For each keyword: the fault's kind, its code, and how to tell what was wanted.
_COMPLAINTS: dict[str, tuple[Kind, str, Callable[[Any], str]]] = {
    "type": ("type", "type", " | ".join),
    "enum": ("enum", "enum", lambda options: listed(map(dump, options))),
    "const": ("enum", "enum", lambda option: listed([dump(option)])),
    "format": ("format", "format", lambda name: f"{name} ({LAYOUTS.get(name)})"),
    "pattern": ("format", "pattern", lambda pattern: excerpt(pattern, 200)),
    "oneOf": ("structure", "ambiguous-branch", lambda _: ""),
    # These two are how the validator reports the schema `false`.
    "None": ("structure", "keyword", lambda _: "false"),
    "additionalProperties": ("structure", "keyword", lambda _: "false"),
}


def violations(value: Any, root: SchemaPosition) -> Iterator[Fault]:
    for node in root.nodes:
        for error in node.schema.errors(value, node.body):
            yield from _faults(error, root)


def expected_at(root: SchemaPosition, path: Path) -> str:
    """What the schema takes at `path`, in a few words."""
    wanted: list[str] = []
    for position in positions_at(root, path):
        for branch in position.branches()[:_MAX_LISTED]:
            if branch.options:
                wanted.append(listed(map(dump, branch.options.values())))
            else:
                layouts = [LAYOUTS[name] for name in branch.stated("format") if name in LAYOUTS]
                wanted += layouts or next(iter(branch.stated("type")), [])
    return excerpt(" | ".join(dict.fromkeys(wanted)), 2000)


def description_at(root: SchemaPosition, path: Path) -> str:
    for position in positions_at(root, path):
        for branch in position.branches()[:_MAX_LISTED]:
            for description in branch.stated("description"):
                if isinstance(description, str):
                    return " ".join(description[:2000].split())
    return ""


def positions_at(root: SchemaPosition, path: Path) -> list[SchemaPosition]:
    positions = [root]
    for step in path:
        name = "*" if isinstance(step, int) else step
        positions = [inner for position in positions for inner in position.below(name)][:_MAX_POSITIONS]
    return positions


def _faults(error: ValidationError, root: SchemaPosition) -> list[Fault]:
    keyword, wanted = str(error.validator), error.validator_value
    path = tuple(error.absolute_path)
    if keyword in ("anyOf", "oneOf") and error.context:
        return _union_faults(error, root)
    if keyword in ("required", "dependentRequired"):
        return [Fault("missing", "required", path, expected_at(root, path))]
    if keyword == "additionalProperties" and isinstance(path[-1], str):
        fields = error.schema.get("properties", ()) if isinstance(error.schema, dict) else ()
        return [Fault("extra", "extra", path, listed(fields))]

    sent = shown(error.instance)
    if keyword in _LIMITS:
        return [Fault("range", keyword, path, dump(wanted), sent)]
    if keyword in _COMPLAINTS:
        kind, code, describe = _COMPLAINTS[keyword]
        return [Fault(kind, code, path, describe(wanted), sent)]
    kind = "extra" if keyword == "unevaluatedProperties" else "structure"
    return [Fault(kind, "keyword", path, shown({keyword: wanted}), sent)]


def _union_faults(error: ValidationError, root: SchemaPosition) -> list[Fault]:
    """The faults of the branch that the model seems to have meant, or else what the branches take."""
    by_branch: dict[Any, list[Fault]] = {}
    for inner in error.context or ():
        faults = by_branch.setdefault(next(iter(inner.relative_schema_path), None), [])
        if len(faults) < _MAX_LISTED:
            faults += _faults(inner, root)

    # A branch is out of the question if it refuses the value as a whole.
    depth = len(error.absolute_path)
    near, refusals = [], []
    for faults in by_branch.values():
        if refused := _at_depth(faults, depth, "enum") or _at_depth(faults, depth, "type"):
            refusals.append(refused[0])
        else:
            near.append(faults)
    if not near:
        return [_merged(refusals)]

    # Where several branches all refuse one field's value as no option of theirs, that field is a wrong tag.
    wrong_options = [_at_depth(faults, depth + 1, "enum") for faults in near]
    if len(near) > 1 and all(wrong_options):
        tags = [faults[0] for faults in wrong_options]
        if len({tag.path for tag in tags}) == 1:
            return [_merged(tags)]
    return min(near, key=lambda faults: (bool(_at_depth(faults, depth + 1, "enum")), len(faults)))


def _at_depth(faults: list[Fault], depth: int, code: str) -> list[Fault]:
    return [fault for fault in faults if fault.code == code and len(fault.path) == depth]


def _merged(faults: list[Fault]) -> Fault:
    details = dict.fromkeys(fault.detail for fault in faults)
    codes = {fault.code for fault in faults}
    if codes == {"enum"}:
        return faults[0]._replace(detail=excerpt(", ".join(details), 2000))
    kind: Kind = "enum" if "enum" in codes else "type"
    return faults[0]._replace(kind=kind, code="type", detail=excerpt(" | ".join(details), 2000))
