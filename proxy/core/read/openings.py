"""Holds a stream's text whole, or not at all, by how it opens. Each gate counts as the leak scanner does."""

import re
from collections.abc import Callable

from proxy.core.read.leaks.scanner import Scanner

_PLAIN_JSON = re.compile(r'\s*+(?:"|\{\s*+["}]|\[\s*+[-\d\[\]{"tfn])')
_UNDECIDED = re.compile(r"\s*+(?:[{\[]\s*+|`{1,2})?")
_MAX_OPENING = 256


def unless_plain_json(opening: str) -> bool:
    """Apps show a partial object, so an answer that opens as JSON streams. Any other is held."""
    return not _PLAIN_JSON.match(opening)


def if_object(opening: str) -> bool:
    return opening.lstrip().startswith(("{", "```"))


def always(opening: str) -> bool:
    return True


class OpeningGate:
    """Text that `holds` does not hold goes to `scanner`, or else straight through.

    Text that `is_sealed` is an answer under a policy.
    """

    def __init__(self, holds: Callable[[str], bool], scanner: Scanner | None = None, is_sealed: bool = False) -> None:
        self.is_sealed = is_sealed
        self.lets_commentary_by = scanner is None and not is_sealed
        self._holds = holds
        self._scanner = scanner
        self._opening: str | None = ""
        self._is_holding = True
        self._length = 0

    @property
    def released(self) -> int:
        if self._is_holding:
            return 0
        return self._scanner.released if self._scanner else self._length

    @property
    def held(self) -> int:
        return self._length - self.released

    @property
    def in_call(self) -> bool:
        return self._scanner is not None and self._scanner.in_call

    def pass_plain(self, text: str) -> bool:
        if self._is_holding or (self._scanner and not self._scanner.pass_plain(text)):
            return False
        self._length += len(text)
        return True

    def feed(self, text: str) -> None:
        self._length += len(text)
        if self._opening is not None:
            text = self._opening = self._opening + text
            if len(text) < _MAX_OPENING and _UNDECIDED.fullmatch(text):
                return
            self._opening = None
            self._is_holding = self._holds(text)
        if self._scanner and not self._is_holding:
            self._scanner.feed(text)
