"""When two names are the same but for case and separators."""

import re

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _-]++(?=[^\W_])")
_BETWEEN_NAME_PARTS = re.compile(r"(?<=[^\W_])[ ._-]++(?=[^\W_])")


def fold(text: str) -> str:
    """`user_id`, `User-ID` and `userId` fold alike. `-1` and `1`, or `1-2` and `12`, don't."""
    return _BETWEEN_WORDS.sub(_join, text).lower()


def fold_tool_name(name: str) -> str:
    return _BETWEEN_NAME_PARTS.sub(_join, name).lower()


def _join(separator: re.Match[str]) -> str:
    before, after = separator.string[separator.start() - 1], separator.string[separator.end()]
    if not after.isdigit():
        return ""
    if len(separator[0]) > 1 and separator[0].endswith("-"):
        return " -"  # a minus sign
    return " " if before.isdigit() else ""
