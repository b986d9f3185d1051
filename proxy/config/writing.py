"""Writes documents as text that `read_document` reads back the same, and compares such texts by lines."""

import io
import json
from difflib import SequenceMatcher
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

Format = Literal["yaml", "json"]

# Beyond this, the matcher may pass over the most frequent lines, or it would take seconds.
_MAX_EXACT_LINES = 1500


def as_text(document: Any, form: Format = "yaml") -> str:
    if form == "json":
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    writer, text = YAML(), io.StringIO()
    writer.width = 2**30
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(_for_yaml(document), text)
    return text.getvalue()


def _for_yaml(value: Any) -> Any:
    """A copy, which shares no parts that YAML would write as aliases."""
    if isinstance(value, dict):
        return {_for_yaml(key): _for_yaml(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_for_yaml, value))
    # In any other quotes, a rare line break such as U+0085 would be read back as a space.
    return DoubleQuotedScalarString(value) if isinstance(value, str) and not value.isprintable() else value


def changed_lines(before: str, after: str) -> list[dict[str, str]]:
    """Every line of both texts, each marked."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_EXACT_LINES)
    lines = []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "equal":
            lines += [{"change": "same", "text": text} for text in old[old_start:old_end]]
            continue
        lines += [{"change": "removed", "text": text} for text in old[old_start:old_end]]
        lines += [{"change": "added", "text": text} for text in new[new_start:new_end]]
    return lines
