"""Gives a JSON file's text back its quotes, where a server has parsed it as part of the arguments."""

import re
from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Repair
from proxy.core.read.lenient import Reader
from tool_registry.spelling import fold

_TEXT_KEYS = ("content", "contents", "text", "file_text", "fileText", "file_content", "fileContent")
_PATH_KEYS = frozenset(map(fold, ("path", "file", "file_path", "file_name", "target_file")))
_JSON_FILE = re.compile(r"(?i)(?:json[c5l]?|\.ipynb|\.webmanifest|(?:^|[/\\])\.(?:babel|eslint|prettier|swc)rc)\Z")


def with_file_text(value: dict[str, Any], source: str, contract: Contract) -> tuple[dict[str, Any], list[Repair]]:
    """`source` is the valid JSON that `value` was read from. The file gets its part of it, as it was spelt."""
    keys = [key for key in _TEXT_KEYS if isinstance(value.get(key), dict | list)]
    if len(keys) != 1 or not _names_json_file(value):
        return value, []
    key = keys[0]
    if _may_hold_text(value[key]) or not _takes_only_text(key, contract):
        return value, []
    return value | {key: _source_of(key, source)}, [Repair("file-text", "type", (key,))]


def _names_json_file(value: dict[str, Any]) -> bool:
    paths = [item for key, item in value.items() if fold(key) in _PATH_KEYS]
    return any(isinstance(path, str) and _JSON_FILE.search(path) for path in paths)


def _may_hold_text(item: Any) -> bool:
    """A list of lines, or a block such as `{"type": "text", …}`, may stand for the text inside it."""
    if isinstance(item, list):
        return all(isinstance(part, str) or _may_hold_text(part) for part in item)
    return isinstance(item, dict) and item.get("type") in ("text", "string")


def _takes_only_text(key: str, contract: Contract) -> bool:
    fields = [field for branch in contract.root.branches() for field in branch.child(key).branches()]
    types = {name for field in fields for name in field.types}
    return types - {"null"} == {"string"} and not contract.policy.is_critical((key,))


def _source_of(key: str, source: str) -> str:
    reader = Reader(source)
    reader.peek()
    members = {}
    for _ in reader.entries("}"):
        name = reader.key()
        reader.peek()
        start = reader.at
        reader.value(1)
        members[name] = source[start : reader.at]
    return members[key]
