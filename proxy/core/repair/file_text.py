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
    if len(keys) != 1:
        return value, []
    text_key = keys[0]
    paths = [item for key, item in value.items() if fold(key) in _PATH_KEYS and isinstance(item, str)]
    if not any(map(_JSON_FILE.search, paths)) or _may_hold_text(value[text_key]):
        return value, []

    types: set[str] = set()
    for branch in contract.root.branches():
        for field in branch.child(text_key).branches():
            types |= field.types
    if types - {"null"} != {"string"} or contract.policy.is_critical((text_key,)):
        return value, []

    reader = Reader(source)
    reader.peek()
    spellings = {}
    for _ in reader.entries("}"):
        key = reader.key()
        reader.peek()
        start = reader.at
        reader.value(1)
        spellings[key] = source[start : reader.at]
    return value | {text_key: spellings[text_key]}, [Repair("file-text", "type", (text_key,))]


def _may_hold_text(item: Any) -> bool:
    """A list of lines, or a block such as `{"type": "text", …}`, may stand for the text inside it."""
    if isinstance(item, list):
        return all(isinstance(part, str) or _may_hold_text(part) for part in item)
    return isinstance(item, dict) and item.get("type") in ("text", "string")
