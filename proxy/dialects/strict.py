"""Rewrites a schema into a provider's strict form, where that form asks for nothing that the schema forbids."""

from dataclasses import dataclass
from typing import Any

from proxy.dialects.envelope import Json
from tool_registry.budget import tick
from tool_registry.schema.bodies import SCHEMA_MAPS
from tool_registry.schema.document import Schema
from tool_registry.schema.positions import SchemaPosition

_STRUCTURE = frozenset(("type", "properties", "required", "additionalProperties", "items", "anyOf", "$ref", "$defs"))
_NOTES = frozenset(("description", "title", "enum", "const", "definitions"))
_REFUSED = ("allOf", "not", "if", "oneOf", "prefixItems", "patternProperties", "dependentSchemas", "$dynamicRef", "$id")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems")


@dataclass(frozen=True)
class StrictForm:
    """Keywords that are not `kept` are left out of what the model sees. Calls are still checked against them."""

    kept: frozenset[str]
    all_required: bool
    recursion: bool
    max_tools: int = 10**6
    max_optional: int = 10**6
    max_unions: int = 10**6


OPENAI = StrictForm(_STRUCTURE | _NOTES | {*_BOUNDS, "pattern"}, all_required=True, recursion=True)
ANTHROPIC = StrictForm(
    _STRUCTURE | _NOTES | {"default"}, all_required=False, recursion=False, max_tools=20, max_optional=24, max_unions=16
)
_FORMATS = ("date", "date-time", "time", "email", "uuid")
_MAX_DEPTH, _MAX_PROPERTIES, _MAX_OPTIONS = 10, 5000, 1000


class _NoStrictForm(Exception):
    pass


class Stricter:
    """Converts the tools of one request, because some limits count over all of them."""

    def __init__(self, form: StrictForm) -> None:
        self._form = form
        self._used = {"tools": 0, "optional": 0, "unions": 0}

    def convert(self, source: Any) -> Json | None:
        schema = Schema(source)
        root = schema.root
        if schema.problems or not isinstance(root, dict) or root.get("type") != ["object"] or "anyOf" in root:
            return None
        if _is_too_large(schema) or (not self._form.recursion and _is_recursive(schema, root, ())):
            return None

        before = dict(self._used)
        try:
            strict = self._body(root, SchemaPosition.root(schema), 0)
            self._used["tools"] += 1
            if any(count > getattr(self._form, f"max_{name}") for name, count in self._used.items()):
                raise _NoStrictForm
        except _NoStrictForm:
            self._used = before
            return None
        return strict

    def _body(self, body: Any, root: SchemaPosition, depth: int) -> Json:
        if not isinstance(body, dict) or depth > _MAX_DEPTH or body.keys() & _REFUSED:
            raise _NoStrictForm
        if "$ref" in body:
            has_siblings = body.keys() & (_STRUCTURE - {"$ref"})
            if has_siblings or not body["$ref"].startswith(("#/$defs/", "#/definitions/")):
                raise _NoStrictForm
            return {"$ref": body["$ref"]}

        # No strict form can say that a value, or an item, may be anything.
        types = body.get("type", [])
        takes_any_value = not types and not body.keys() & {"anyOf", "enum", "const"}
        if takes_any_value or ("array" in types and "items" not in body):
            raise _NoStrictForm

        strict = {key: value for key, value in body.items() if key in self._form.kept}
        if body.get("format") in _FORMATS:
            strict["format"] = body["format"]
        if len(types) == 1:
            strict["type"] = types[0]
        if len(types) > 1 or "anyOf" in body:
            self._used["unions"] += 1

        if "items" in body:
            strict["items"] = self._body(body["items"], root, depth + 1)
        if "anyOf" in body:
            strict["anyOf"] = [self._body(branch, root, depth) for branch in body["anyOf"]]
        for keyword in body.keys() & self._form.kept & set(SCHEMA_MAPS):
            strict[keyword] = {name: self._body(inner, root, depth + 1) for name, inner in body[keyword].items()}

        if "object" in types:
            is_free_form = depth > 0 and not body.get("properties")
            self._close(body, strict, root, free_form=is_free_form)
        return strict

    def _close(self, body: Json, strict: Json, root: SchemaPosition, *, free_form: bool) -> None:
        fields, required = strict.setdefault("properties", {}), body.get("required", [])
        if body.get("additionalProperties", free_form) is not False or not fields.keys() >= set(required):
            raise _NoStrictForm
        strict["additionalProperties"] = False
        optional = [name for name in fields if name not in required]
        self._used["optional"] += len(optional)
        if self._form.all_required:
            # Null comes to mean "left out", so it can't already mean something else.
            if any(root.nodes[0].at(body["properties"][name]).accepts(None) for name in optional):
                raise _NoStrictForm
            fields |= {name: {"anyOf": [fields[name], {"type": "null"}]} for name in optional}
            strict["required"] = list(fields)


def _is_too_large(schema: Schema) -> bool:
    bodies = [body for _, body in schema.bodies()]
    properties = sum(len(body.get("properties", ())) for body in bodies)
    options = sum(len(body.get("enum", ())) for body in bodies)
    return properties > _MAX_PROPERTIES or options > _MAX_OPTIONS


def _is_recursive(schema: Schema, body: Any, above: tuple[Json, ...]) -> bool:
    if not isinstance(body, dict):
        return False
    tick()
    if any(body is outer for outer in above) or len(above) > 4 * _MAX_DEPTH:
        return True
    inner = [schema.target(body), body.get("items"), *body.get("anyOf", ()), *body.get("properties", {}).values()]
    return any(_is_recursive(schema, child, (*above, body)) for child in inner)
