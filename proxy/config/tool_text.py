"""A tool's text as its author wrote it, with the comments and notes that its document lacks."""

import io
import json
import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from proxy.config.documents import read_document
from proxy.config.writing import Format, as_text, changed_lines
from tool_registry.editor import Text
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool
from tool_registry.storage.history import Version
from tool_registry.tool import Tool

_COMMENT = re.compile(r"(?:^|[\s,{\[])(?:#|//|/\*)")
_NOTE = re.compile(r"""\bx-[^\s:]*\s*:""")


def text_of(body: bytes, *, exact: bool = False) -> Text:
    """Of a body that has been read as a document. Empty for a line of JSON such as programs send."""
    text = body.decode("utf-8-sig").replace("\r\n", "\n")
    matters, is_json = exact or says_more(text), _is_plain_json(text)
    # PostgreSQL can't store a NUL.
    if "\0" in text or (is_json and "\n" not in text.strip() and not matters):
        return Text("", False)
    return Text(text, matters, is_by_hand=not is_json)


def form_of(text: str) -> Format:
    return "json" if re.match(r'\s*(?://|/\*|\{\s*(?:"|//|/\*))', text) else "yaml"


def text_in(entry: Version, form: Format = "yaml") -> str:
    """Empty for a deletion. JSON is YAML too."""
    if entry.text and form in ("yaml", form_of(entry.text)):
        return entry.text
    return "" if entry.document is None else as_text(entry.document, form)


def lines_between(before: Version, after: Version, form: Format = "yaml") -> list[dict[str, str]]:
    return changed_lines(text_in(before, form), text_in(after, form))


def edited(text: str, change: dict[str, Any], expected: Tool) -> Text | None:
    """The text with the change merged in. None if that would lose a comment, or not read as the tool expected."""
    if form_of(text) == "json" and not _is_plain_json(text):
        return None
    # A text with no schema stands for an empty one, until it says something of a field.
    for more in ({}, {"parameters": expected.parameters}):
        with suppress(YAMLError, InvalidDocument):
            changed = _with_change(text, change | more)
            if read_tool(read_document(changed.encode()), expected.name).document() == expected.document():
                return Text(changed, True)
    return None


def _with_change(text: str, change: dict[str, Any]) -> str:
    if form_of(text) == "json":
        return as_text(merged(json.loads(text), change), "json")
    writer, written = YAML(), io.StringIO()
    writer.preserve_quotes, writer.width = True, 2**30
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(merged(writer.load(text), change), written)
    return written.getvalue()


def says_more(text: str) -> bool:
    """Whether it has comments or notes."""
    return bool(_NOTE.search(text) or (not _is_plain_json(text) and _COMMENT.search(text)))


def merged(document: Any, change: Any) -> Any:
    """Changes the document in place, so that a YAML mapping keeps its comments."""
    if not (isinstance(document, dict) and isinstance(change, dict)):
        return change
    for key, value in change.items():
        document[key] = merged(document.get(key), value)
    return document


def _is_plain_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
