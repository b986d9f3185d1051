"""Bounds the names that clients and models can put into metrics and statistics."""

import re

OTHER = "other"
_MAX_LENGTH = 128


def printable(text: str) -> str:
    text = text[:_MAX_LENGTH]
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def invented_name(name: str) -> str:
    """A name that no request offered may have run on into the arguments, so only its first word is kept."""
    word = re.match(r"[\w.-]{1,64}", name)
    return word[0] if word else "(unnamed)"


class Capped:
    """Lets the first `limit` distinct values through, and turns the rest into `other`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen: set[str] = set()

    def __call__(self, value: str) -> str:
        if value not in self._seen:
            if len(self._seen) >= self._limit:
                return OTHER
            self._seen.add(value)
        return value
