"""Reads JSON and YAML 1.2 as people save them."""

import json
import math
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import TagToken

from tool_registry.errors import InvalidDocument
from tool_registry.values import Path as Steps

_MAX_NODES = 2_000_000
_MAX_DEPTH = 200

# A string or a comment that is never closed is passed over once, and not again from each quote or `/*` in it.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_OPEN_COMMENT = r"/\*(?:[^*]|\*(?!/))*+\Z"
_COMMENT = re.compile(rf"({_STRING}|{_OPEN_COMMENT})|//[^\r\n]*+|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_NO_BREAK_SPACE = re.compile(r"^[ -]*+\xa0|:\xa0")


class _Constructor(SafeConstructor):
    pass


# In a schema, `default: 2026-01-31` is a string.
for _tag in ("timestamp", "value"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_yaml_str)


def read_file(path: Path) -> Any:
    try:
        return read_document(path.read_bytes(), json_only=path.suffix.lower() in (".json", ".jsonc"))
    except OSError as error:
        raise InvalidDocument([(str(path), error.strerror or "cannot be read")]) from error
    except InvalidDocument as error:
        raise error.inside(str(path)) from error


def read_document(data: bytes, *, json_only: bool = False) -> Any:
    """Several YAML documents come back as a list, and nothing but blanks and comments as None."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidDocument([("", f"is not UTF-8 (at byte {error.start}); save it as UTF-8")]) from error
    try:
        try:
            return _plain(_json(text), (), [0])
        except ValueError as error:
            if json_only or re.match(r'\s*(?://|/\*|\[?\s*\{\s*")', text):
                where = f"line {error.lineno}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
                raise InvalidDocument([(where, f"not valid JSON: {getattr(error, 'msg', error)}")]) from error
        return _plain(_yaml(text), (), [0])
    except RecursionError:
        raise InvalidDocument([("", "is nested too deeply")]) from None


def _json(text: str) -> Any:
    bare = without_json_extras(text)
    return json.loads(bare, object_pairs_hook=_unique_keys, strict=False) if bare.strip() else None


def without_json_extras(text: str) -> str:
    for pattern in (_COMMENT, _TRAILING_COMMA):
        # Blanks, so that an error's line and column are those of the file.
        text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise InvalidDocument([(key, "the key appears twice")])
        result[key] = value
    return result


def _yaml(text: str) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        _refuse_tags(text)
        with warnings.catch_warnings(action="ignore"):
            documents = [document for document in reader.load_all(text) if document is not None]
    except (YAMLError, ValueError, TypeError) as error:
        raise _not_yaml(error, text) from error
    if len(documents) > 1:
        return documents
    return documents[0] if documents else None


def _refuse_tags(text: str) -> None:
    """YAML takes the `!` of `check: ! (args.amount > 500)` for a tag, and would leave the opposite rule."""
    for token in YAML(typ="safe", pure=True).scan(text) if "!" in text else ():
        if isinstance(token, TagToken) and token.value[0] != "!!":
            where = f"line {token.start_mark.line + 1}, column {token.start_mark.column + 1}"
            raise InvalidDocument([(where, "YAML reads a leading `!` as a tag; put the whole value in quotes")])


def _not_yaml(error: Exception, text: str) -> InvalidDocument:
    mark = getattr(error, "problem_mark", None)
    where = f"line {mark.line + 1}, column {mark.column + 1}" if mark else ""
    problem = str(getattr(error, "problem", None) or error).partition(" with value")[0].partition("\n")[0]
    if "\\t" in problem:
        problem += "; indent with spaces, not tabs"
    # Text from a web page has them. They look like spaces, and the parser stumbles only on a later line.
    for number, line in enumerate(text.splitlines()[: mark.line + 1] if mark else (), 1):
        if _NO_BREAK_SPACE.search(line):
            problem += f"; line {number} has a no-break space (U+00A0) in place of a space"
            break
    return InvalidDocument([(where, f"not valid YAML: {problem}")])


def _plain(value: Any, path: Steps, count: list[int]) -> Any:
    """Nothing but JSON's types, with YAML's aliases written out."""
    count[0] += 1
    if count[0] > _MAX_NODES or len(path) > _MAX_DEPTH:
        raise InvalidDocument([(path[:3], "is too large or too deep, or an alias holds itself")])
    if isinstance(value, dict):
        return _plain_object(value, path, count)
    if isinstance(value, list):
        return [_plain(item, (*path, index), count) for index, item in enumerate(value)]
    if not _is_json_scalar(value):
        raise InvalidDocument([(path, "is not a JSON value")])
    return value


def _plain_object(value: dict[Any, Any], path: Steps, count: list[int]) -> dict[str, Any]:
    keys = [key if isinstance(key, str) else json.dumps(_plain(key, path, count)) for key in value]
    pairs = zip(keys, value.values(), strict=True)
    return _unique_keys([(key, _plain(item, (*path, key), count)) for key, item in pairs])


def _is_json_scalar(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int)
