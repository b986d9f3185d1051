"""Rewrites one schema object, as people write it, into JSON Schema 2020-12."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from tool_registry.schema.bodies import ONE_SCHEMA, OVERLAPPING, REFERENCES, SCHEMA_LISTS, SCHEMA_MAPS, UNREADABLE, Body
from tool_registry.schema.drafts import upgrade
from tool_registry.schema.patterns import compile_pattern
from tool_registry.values import Number, dump, has_type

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

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = tuple(end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains"))
# Go writes an empty list or map as null.
_NULL_IF_EMPTY = ("required", "dependentRequired", *SCHEMA_MAPS)


class Unreadable(NamedTuple):
    keyword: str
    reason: str
    is_lost: bool = True
    """False if the keyword stays whole, with a stand-in for one of its schemas."""


def tidy(body: Body) -> list[Unreadable]:
    """Change `body` in place. What has no reading is taken out, and returned."""
    # A `$schema` would make jsonschema switch to its stock validator, which has no time limit.
    body.pop("$schema", None)
    body.pop(OVERLAPPING, None)
    for keyword in [keyword for keyword, value in body.items() if value is None and keyword in _READERS]:
        del body[keyword]
    upgrade(body)

    # The list of required names may have slipped one level down.
    fields = body.get("properties")
    if isinstance(fields, dict) and isinstance(fields.get("required"), list):
        body.setdefault("required", fields.pop("required"))

    unreadable = [*_replace_unreadable_members(body), *_drop_unreadable_patterns(body), *_read_keywords(body)]

    # Draft 3, and many people, put `required: true` on the property itself.
    fields = body.get("properties", {})
    marked = [name for name, field in fields.items() if isinstance(field, dict) and field.get("required") is True]
    if marked:
        body["required"] = list(dict.fromkeys([*body.get("required", []), *marked]))

    _fit_enum_to_type(body)
    if body.pop("nullable", None) is True:
        _allow_null(body)
    return unreadable


def left_blank(written: Body) -> list[str]:
    """The keys that would limit a value if they had one of their own. In YAML, `{maximum:5}` is such a key."""
    blank = [key for key, value in written.items() if value is None and key not in _NULL_IF_EMPTY]
    return [key for key in blank if key.partition(":")[0] in _READERS]


def _read_keywords(body: Body) -> Iterator[Unreadable]:
    for keyword in [keyword for keyword in body if keyword in _READERS]:
        try:
            body[keyword] = _READERS[keyword](body[keyword])
        except ValueError as error:
            yield Unreadable(keyword, str(error))
            body[keyword] = None
        if body[keyword] is None:
            del body[keyword]


def _replace_unreadable_members(body: Body) -> Iterator[Unreadable]:
    """A field or a branch that can't be read takes any value, and leaves its neighbours in force."""
    for keyword, members in body.items():
        for key in _member_keys(keyword, members):
            try:
                _schema(members[key])
            except ValueError:
                members[key] = {UNREADABLE: True}
                yield Unreadable(keyword, f"expected a schema for {str(key)[:64]!r}", is_lost=False)


def _member_keys(keyword: str, members: Any) -> Iterable[Any]:
    if keyword in SCHEMA_MAPS and isinstance(members, dict):
        return list(members)
    if keyword in SCHEMA_LISTS and isinstance(members, list):
        return range(len(members))
    return ()


def _drop_unreadable_patterns(body: Body) -> Iterator[Unreadable]:
    for pattern in _member_keys("patternProperties", body.get("patternProperties")):
        try:
            _pattern(pattern)
        except ValueError as error:
            del body["patternProperties"][pattern]
            yield Unreadable("patternProperties", str(error))


def _fit_enum_to_type(body: Body) -> None:
    types, options = body.get("type"), body.get("enum")
    if not types or not options:
        return
    # Gemini writes the options of any type as strings, and YAML makes numbers of options that lack quotes.
    if not any(has_type(option, types) for option in options if option is not None):
        respelt = [_respelt(option) for option in options]
        if all(option is None or has_type(option, types) for option in respelt):
            body["enum"] = respelt
    # This is how OpenAI's strict mode spells an optional enum.
    if "null" in types and None not in options:
        body["enum"] = [*body["enum"], None]


def _respelt(option: Any) -> Any:
    if isinstance(option, str) and re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?", option, re.A):
        return Number(option) if "." in option else int(option)
    return dump(option) if has_type(option, ("number",)) else option


def _allow_null(body: Body) -> None:
    refusing = {key: body.pop(key) for key in (*REFERENCES, "allOf", "anyOf", "oneOf", "const", "not") if key in body}
    if refusing:
        body["anyOf"] = [refusing, {"type": "null"}]
    if "type" in body:
        body["type"] = list(dict.fromkeys([*body["type"], "null"]))
    if body.get("enum") and None not in body["enum"]:
        body["enum"] = [*body["enum"], None]


def _types(value: Any) -> list[str] | None:
    if isinstance(value, str):
        value = re.split(r"\||,| or ", value)
    names = []
    for word in value if isinstance(value, list) else [value]:
        name = str(word).strip().lower()
        # `list[str]` at least says which container is meant.
        names.append(name.partition("[")[0] if name.startswith(("list[", "dict[")) else name)

    if not names or any(name in _ANY_TYPE for name in names):
        return None
    for name in names:
        if name not in _TYPES:
            raise ValueError(f"unknown type {name[:40]!r}")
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
        source, ignores_case = literal.groups()
        if ignores_case:
            source = f"(?i){source}"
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
