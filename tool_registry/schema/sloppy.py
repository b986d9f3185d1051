"""Rewrites one schema object, as people and older drafts write it, into JSON Schema 2020-12."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from tool_registry.schema.patterns import compile_pattern
from tool_registry.values import Number, Path, dump, has_type

Body = dict[str, Any]

_TYPE_SPELLINGS = {
    "string": "str text char",
    "integer": "int long short int32 int64 bigint",
    "number": "float double decimal numeric",
    "boolean": "bool",
    "array": "list tuple set arraylist",
    "object": "dict map hashmap dictionary",
    "null": "none nonetype",
}
_TYPES = {spelling: name for name, others in _TYPE_SPELLINGS.items() for spelling in (name, *others.split())}
_ANY_TYPE = ("any", "", "type_unspecified")

ONE_SCHEMA = (
    *("items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
    *("not", "if", "then", "else", "contentSchema"),
)
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = tuple(end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains"))


def subschemas(body: Body) -> Iterator[tuple[Path, Any]]:
    for keyword, value in body.items():
        if keyword in ONE_SCHEMA:
            yield (keyword,), value
        elif keyword in SCHEMA_LISTS:
            yield from (((keyword, index), item) for index, item in enumerate(value))
        elif keyword in SCHEMA_MAPS:
            yield from (((keyword, name), item) for name, item in value.items())


def tidy(body: Body) -> list[tuple[str, str]]:
    """Change `body` in place. Returns the keywords that had no reading and were removed, each with the reason."""
    # A `$schema` would make jsonschema switch to its stock validator, which has no time limit.
    body.pop("$schema", None)
    for keyword in [keyword for keyword, value in body.items() if value is None and keyword in _READERS]:
        del body[keyword]
    _upgrade(body)
    unreadable = _tidy_properties(body)
    for keyword in [keyword for keyword in body if keyword in _READERS]:
        try:
            body[keyword] = _READERS[keyword](body[keyword])
        except ValueError as error:
            unreadable.append((keyword, str(error)))
            body[keyword] = None
        if body[keyword] is None:
            del body[keyword]
    _collect_required(body)
    _fit_enum_to_type(body)
    if body.pop("nullable", None) is True:
        _allow_null(body)
    return unreadable


def _upgrade(body: Body) -> None:
    if isinstance(body.get("items"), list):
        positions = body.pop("items")
        body["prefixItems"] = positions
        if "additionalItems" in body:
            body["items"] = body.pop("additionalItems")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(body.get(exclusive), bool) and body.pop(exclusive) and bound in body:
            body[exclusive] = body.pop(bound)
    if isinstance(body.get("dependencies"), dict):
        for name, needs in body.pop("dependencies").items():
            target = body.setdefault("dependentRequired" if isinstance(needs, list) else "dependentSchemas", {})
            if isinstance(target, dict):
                target[name] = needs
    if isinstance(body.get("$id"), str) and body["$id"].startswith("#"):
        anchor = body.pop("$id")[1:]
        if anchor and "/" not in anchor:
            body["$anchor"] = anchor


def _tidy_properties(body: Body) -> list[tuple[str, str]]:
    """A field that can't be read takes any value, and leaves its neighbours in force."""
    fields, unreadable = body.get("properties"), []
    for name, field in list(fields.items()) if isinstance(fields, dict) else ():
        if name == "required" and type(field) is list:
            # The list has slipped one level down.
            body.setdefault("required", body["properties"].pop(name))
            continue
        try:
            _schema(field)
        except ValueError:
            body["properties"][name] = True
            unreadable.append(("properties", f"expected a schema for {name[:64]!r}"))
    return unreadable


def _fit_enum_to_type(body: Body) -> None:
    types, options = body.get("type"), body.get("enum")
    if not types or not options:
        return
    # Gemini writes the options of any type as strings, and YAML makes numbers of options that lack quotes.
    if not any(has_type(option, types) for option in options if option is not None):
        respelt = [_respelt(option) for option in options]
        if all(option is None or has_type(option, types) for option in respelt):
            body["enum"] = options = respelt
    # This is how OpenAI's strict mode spells an optional enum.
    if "null" in types and None not in options:
        body["enum"] = [*options, None]


def _respelt(option: Any) -> Any:
    if isinstance(option, str) and re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?", option, re.A):
        return Number(option) if "." in option else int(option)
    return dump(option) if has_type(option, ("number",)) else option


def _collect_required(body: Body) -> None:
    properties = body.get("properties", {})
    # Draft 3, and many people, put `required: true` on the property itself.
    marked = [name for name, field in properties.items() if isinstance(field, dict) and field.get("required") is True]
    if marked:
        body["required"] = list(dict.fromkeys([*body.get("required", []), *marked]))


def _allow_null(body: Body) -> None:
    refusing = {key: body.pop(key) for key in ("$ref", "allOf", "anyOf", "oneOf", "const", "not") if key in body}
    if refusing:
        body["anyOf"] = [refusing, {"type": "null"}]
    if "type" in body:
        body["type"] = list(dict.fromkeys([*body["type"], "null"]))
    if "enum" in body and None not in body["enum"]:
        body["enum"] = [*body["enum"], None]


def _types(value: Any) -> list[str] | None:
    words = value if isinstance(value, list) else re.split(r"\||,| or ", value) if isinstance(value, str) else [value]
    names = [str(word).strip().lower() for word in words]
    if not names or any(name in _ANY_TYPE for name in names):
        return None
    # `list[str]` and `Dict[str, int]` at least say which container is meant.
    names = [name.partition("[")[0] if name.startswith(("list[", "dict[")) else name for name in names]
    if unknown := [name for name in names if name not in _TYPES]:
        raise ValueError(f"unknown type {unknown[0][:40]!r}")
    return list(dict.fromkeys(_TYPES[name] for name in names))


def _schema(value: Any) -> Any:
    if isinstance(value, dict | bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if isinstance(value, str) and value.lower() in _TYPES:
        return {"type": value}
    if value is None:
        return True
    raise ValueError("expected a schema")


def _schema_list(value: Any) -> list[Any] | None:
    return [_schema(item) for item in _expect(list, "a list")(value)] or None


def _schema_map(value: Any) -> Body:
    # PHP and Lua write an empty object as an empty list.
    entries = {} if value == [] else _expect(dict, "an object")(value)
    return {name: _schema(item) for name, item in entries.items()}


def _names(value: Any) -> list[str] | None:
    if isinstance(value, bool) or value == {}:
        return None
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("expected a list of names")
    return names


def _number(value: Any) -> int | Decimal:
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,30}(\.\d{1,30})?", value, re.A):
        return Number(value)
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < 400):
        return value
    raise ValueError("expected a number")


def _positive(value: Any) -> int | Decimal:
    if (number := _number(value)) <= 0:
        raise ValueError("expected a number above 0")
    return number


def _pattern(value: Any) -> str:
    source: str = _expect(str, "a string")(value)
    if literal := re.fullmatch(r"/(\^.*\$)/(i?)[gu]*", source):
        source = ("(?i)" if literal[2] else "") + literal[1]
    compile_pattern(source)
    return source


def _expect(kind: type, description: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(f"expected {description}")
        return value

    return read


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(ONE_SCHEMA, _schema),
    **dict.fromkeys(SCHEMA_LISTS, _schema_list),
    **dict.fromkeys(SCHEMA_MAPS, _schema_map),
    **dict.fromkeys(_BOUNDS, _number),
    **dict.fromkeys(_COUNTS, lambda value: int(_number(value))),
    **dict.fromkeys(("$ref", "$dynamicRef", "$id", "$anchor", "$dynamicAnchor", "format"), _expect(str, "a string")),
    "type": _types,
    "required": _names,
    "enum": _expect(list, "a list"),
    "uniqueItems": _expect(bool, "true or false"),
    "multipleOf": _positive,
    "pattern": _pattern,
    "patternProperties": lambda value: {_pattern(key): item for key, item in _schema_map(value).items()},
    "dependentRequired": lambda value: {k: _names(v) or [] for k, v in _expect(dict, "an object")(value).items()},
}
