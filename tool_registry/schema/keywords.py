"""jsonschema's validator, with the keywords replaced that are inexact, unbounded or vague about the path."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from tool_registry.budget import require_isolation, tick
from tool_registry.schema.bodies import OVERLAPPING, Body
from tool_registry.schema.evaluated import accepts, declares, unevaluated_keys
from tool_registry.schema.formats import FORMATS
from tool_registry.schema.patterns import matches
from tool_registry.values import Number, has_type, identity

Errors = Iterator[ValidationError]

_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?")
_ANNOTATIONS = frozenset(("description", "title", "default", "examples"))
_PLAIN_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "type": has_type,
    "enum": lambda value, options: isinstance(value, str) and value in options,
    "minimum": lambda value, least: type(value) is int and value >= least,
    "maximum": lambda value, most: type(value) is int and value <= most,
}


def _descend(validator: Any, value: Any, body: Any, step: str | int) -> Errors:
    tick()
    if body is False:
        yield ValidationError("", validator="additionalProperties", path=[step], instance=value)
    elif body is not True and not _plainly_passes(value, body):
        yield from validator.descend(value, body, path=step)


def _plainly_passes(value: Any, body: Body) -> bool:
    """Most fields state little, and a descent costs ten times this test. False leaves the question open."""
    for keyword, wanted in body.items():
        if keyword not in _ANNOTATIONS and not (keyword in _PLAIN_TESTS and _PLAIN_TESTS[keyword](value, wanted)):
            return False
    return True


def _type(validator: Any, types: list[str], value: Any, body: Body) -> Errors:
    if not has_type(value, types):
        yield ValidationError("")


def _enum(validator: Any, options: list[Any], value: Any, body: Body) -> Errors:
    # A string is its own identity.
    allowed = options if isinstance(value, str) else map(identity, options)
    if identity(value) not in allowed:
        yield ValidationError("")


def _const(validator: Any, option: Any, value: Any, body: Body) -> Errors:
    return _enum(validator, [option], value, body)


def _format(validator: Any, name: str, value: Any, body: Body) -> Errors:
    if isinstance(value, str) and name in FORMATS and not FORMATS[name](value):
        yield ValidationError("")


def _pattern(validator: Any, pattern: str, value: Any, body: Body) -> Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError("")


def _multiple_of(validator: Any, step: Any, value: Any, body: Body) -> Errors:
    if has_type(value, ("number",)) and Fraction(value) % Fraction(step):
        yield ValidationError("")


def _unique_items(validator: Any, unique: bool, value: Any, body: Body) -> Errors:
    if unique and isinstance(value, list) and len(set(map(identity, value))) < len(value):
        yield ValidationError("")


def _items(validator: Any, item: Any, value: Any, body: Body) -> Errors:
    if isinstance(value, list):
        for index in range(len(body.get("prefixItems", ())), len(value)):
            yield from _descend(validator, value[index], item, index)


def _required(validator: Any, names: list[str], value: Any, body: Body) -> Errors:
    if isinstance(value, dict):
        yield from (ValidationError("", path=[name]) for name in names if name not in value)


def _dependent_required(validator: Any, needs: dict[str, list[str]], value: Any, body: Body) -> Errors:
    if isinstance(value, dict):
        for name in value.keys() & needs.keys():
            yield from _required(validator, needs[name], value, body)


def _properties(validator: Any, fields: Body, value: Any, body: Body) -> Errors:
    if isinstance(value, dict):
        for key, item in value.items():
            if key in fields:
                yield from _descend(validator, item, fields[key], key)


def _pattern_properties(validator: Any, fields: Body, value: Any, body: Body) -> Errors:
    if isinstance(value, dict):
        for pattern, field in fields.items():
            for key, item in value.items():
                if matches(pattern, key):
                    yield from _descend(validator, item, field, key)


def _property_names(validator: Any, names: Any, value: Any, body: Body) -> Errors:
    if not isinstance(value, dict):
        return
    for key in value:
        tick()
        # Zod asks for numbers as keys, and JSON can only write those as text. A schema that takes `true` asks for none.
        is_wanted_number = _NUMERAL.fullmatch(key) and not accepts(validator, True, names)
        if not (is_wanted_number and accepts(validator, Number(key), names)):
            yield from validator.descend(key, names)


def _additional_properties(validator: Any, field: Any, value: Any, body: Body) -> Errors:
    if isinstance(value, dict):
        for key, item in value.items():
            if not declares(body, key):
                yield from _descend(validator, item, field, key)


def _unevaluated_properties(validator: Any, field: Any, value: Any, body: Body) -> Errors:
    if not isinstance(value, dict):
        return
    for key in unevaluated_keys(validator, value, body):
        tick()
        if not accepts(validator, value[key], field):
            yield ValidationError("")
            return


def _one_of(validator: Any, branches: list[Any], value: Any, body: Body) -> Errors:
    failures: list[ValidationError] = []
    matched = set()
    for index, branch in enumerate(branches):
        errors = list(validator.descend(value, branch, schema_path=index))
        failures += errors
        if not errors:
            matched.add(index)
    if not matched:
        yield ValidationError("", context=failures)
    elif len(matched.difference(body.get(OVERLAPPING, ()))) > 1:
        yield ValidationError("")


def _ticking(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        tick()
        return keyword(*arguments)

    return run


def _isolated_when_large(keyword: Callable[..., Any]) -> Callable[..., Any]:
    def run(validator: Any, wanted: Any, value: Any, body: Body) -> Any:
        # jsonschema's own bookkeeping of what was evaluated is quadratic.
        if isinstance(value, list) and len(value) > 500:
            require_isolation()
        return keyword(validator, wanted, value, body)

    return _ticking(run)


Validator: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        **{name: _ticking(keyword) for name, keyword in Draft202012Validator.VALIDATORS.items()},
        "unevaluatedItems": _isolated_when_large(Draft202012Validator.VALIDATORS["unevaluatedItems"]),
        "unevaluatedProperties": _ticking(_unevaluated_properties),
        "type": _ticking(_type),
        "enum": _ticking(_enum),
        "const": _ticking(_const),
        "oneOf": _ticking(_one_of),
        "format": _format,
        "pattern": _pattern,
        "multipleOf": _multiple_of,
        "uniqueItems": _unique_items,
        "items": _items,
        "required": _required,
        "dependentRequired": _dependent_required,
        "properties": _properties,
        "patternProperties": _pattern_properties,
        "propertyNames": _property_names,
        "additionalProperties": _additional_properties,
    },
)
