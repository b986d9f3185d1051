"""Turns a schema whose top level is a union into one object that has the fields of all its branches."""

from collections.abc import Iterator

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, object_at, objects, text_at

UNIONS = ("anyOf", "oneOf", "allOf")
_DROPPED = (*UNIONS, "not", "enum", "unevaluatedProperties")
# References can make a small schema stand for endless branches.
_MAX_BRANCHES = 200


def as_one_object(schema: Json) -> Json:
    if not any(union in schema for union in UNIONS):
        return schema

    forms: dict[str, dict[bytes, object]] = {}
    for branch in _branches(schema):
        for name, form in object_at(branch, "properties").items():
            forms.setdefault(name, {})[envelope.dumps(form)] = form
    properties = {}
    for name, found in forms.items():
        distinct = list(found.values())
        properties[name] = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}

    kept = {key: value for key, value in schema.items() if key not in _DROPPED}
    merged = kept | {"type": "object", "properties": properties | object_at(schema, "properties")}
    if required := _always_required(schema):
        merged["required"] = required
    return merged


def _branches(root: Json) -> Iterator[Json]:
    found = [root]
    for holder in found:
        yield holder
        for union in UNIONS:
            if len(found) <= _MAX_BRANCHES:
                found += _members(holder, union, root)[:_MAX_BRANCHES]


def _members(holder: Json, union: str, root: Json) -> list[Json]:
    """The branches of the union, each with what it refers to."""
    members = []
    for branch in objects(holder.get(union)):
        place, _, name = text_at(branch, "$ref").removeprefix("#/").partition("/")
        members.append(object_at(object_at(root, place), name) | branch)
    return members


def _always_required(root: Json) -> list[str]:
    required = [name for holder in (root, *_members(root, "allOf", root)) for name in _required_by(holder)]
    for union in ("anyOf", "oneOf"):
        by_branch = [set(_required_by(branch)) for branch in _members(root, union, root)]
        required += sorted(set.intersection(*by_branch)) if by_branch else []
    return list(dict.fromkeys(required))


def _required_by(schema: Json) -> list[str]:
    names = schema.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []
