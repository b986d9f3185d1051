"""Turns the validator's errors into faults that a model can act on."""

from collections.abc import Callable, Iterator
from typing import Any

from jsonschema import ValidationError

from proxy.core.model.excerpts import excerpt, listed, shown
from proxy.core.model.findings import Fault, Kind
from tool_registry.schema.formats import LAYOUTS
from tool_registry.schema.positions import Branch, SchemaPosition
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
            wanted += _takes(branch)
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


def _takes(branch: Branch) -> list[str]:
    if branch.options:
        return [listed(map(dump, branch.options.values()))]
    layouts = [LAYOUTS[name] for name in branch.stated("format") if name in LAYOUTS]
    return layouts or next(iter(branch.stated("type")), [])


def _faults(error: ValidationError, root: SchemaPosition) -> list[Fault]:
    keyword = str(error.validator)
    path = tuple(error.absolute_path)
    if keyword in ("anyOf", "oneOf") and error.context:
        return _union_faults(error, root)
    if keyword in ("required", "dependentRequired"):
        return [Fault("missing", "required", path, expected_at(root, path))]
    if keyword == "additionalProperties" and isinstance(path[-1], str):
        fields = error.schema.get("properties", ()) if isinstance(error.schema, dict) else ()
        return [Fault("extra", "extra", path, listed(fields))]
    kind, code, detail = _complaint(keyword, error.validator_value)
    return [Fault(kind, code, path, detail, shown(error.instance))]


def _complaint(keyword: str, wanted: Any) -> tuple[Kind, str, str]:
    """The kind, code and detail of the fault of a value that breaks a keyword."""
    if keyword in _LIMITS:
        return "range", keyword, dump(wanted)
    if keyword in _COMPLAINTS:
        kind, code, describe = _COMPLAINTS[keyword]
        return kind, code, describe(wanted)
    if keyword == "unevaluatedProperties":
        return "extra", "keyword", shown({keyword: wanted})
    return "structure", "keyword", shown({keyword: wanted})


def _union_faults(error: ValidationError, root: SchemaPosition) -> list[Fault]:
    """The faults of the branch that the model seems to have meant, or else what the branches take."""
    depth = len(error.absolute_path)
    branches = _faults_by_branch(error, root)
    near = [faults for faults in branches if not _refusals(faults, depth)]
    if not near:
        return [_merged([_refusals(faults, depth)[0] for faults in branches])]
    tags = _wrong_tags(near, depth + 1)
    if tags:
        return [_merged(tags)]
    return min(near, key=lambda faults: (bool(_at_depth(faults, depth + 1, "enum")), len(faults)))


def _faults_by_branch(error: ValidationError, root: SchemaPosition) -> list[list[Fault]]:
    branches: dict[Any, list[Fault]] = {}
    for inner in error.context or ():
        faults = branches.setdefault(next(iter(inner.relative_schema_path), None), [])
        if len(faults) < _MAX_LISTED:
            faults += _faults(inner, root)
    return list(branches.values())


def _refusals(faults: list[Fault], depth: int) -> list[Fault]:
    """The faults by which a branch refuses the value as a whole."""
    return _at_depth(faults, depth, "enum") or _at_depth(faults, depth, "type")


def _wrong_tags(branches: list[list[Fault]], depth: int) -> list[Fault]:
    """Each branch's fault, if there are several and all refuse the same field's value as no option of theirs."""
    refused = [_at_depth(faults, depth, "enum") for faults in branches]
    if len(refused) == 1 or not all(refused):
        return []
    tags = [faults[0] for faults in refused]
    return tags if len({tag.path for tag in tags}) == 1 else []


def _at_depth(faults: list[Fault], depth: int, code: str) -> list[Fault]:
    return [fault for fault in faults if fault.code == code and len(fault.path) == depth]


def _merged(faults: list[Fault]) -> Fault:
    details = dict.fromkeys(fault.detail for fault in faults)
    codes = {fault.code for fault in faults}
    if codes == {"enum"}:
        return faults[0]._replace(detail=excerpt(", ".join(details), 2000))
    kind: Kind = "enum" if "enum" in codes else "type"
    return faults[0]._replace(kind=kind, code="type", detail=excerpt(" | ".join(details), 2000))
