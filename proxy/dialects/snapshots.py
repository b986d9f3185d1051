"""Some servers stream a call's arguments as growing snapshots, where the API asks for pieces."""

from dataclasses import dataclass

import msgspec

_RAW = msgspec.json.Decoder(msgspec.Raw)


@dataclass(slots=True)
class Snapshots:
    """Watches the pieces of one call. `last` is None once they can't be snapshots."""

    last: str | None = "{"
    _count: int = 0
    _has_grown: bool = False

    def add(self, piece: str) -> None:
        if self.last is None or not piece:
            return
        if not piece.startswith(self.last):
            self.last = None
            return
        self._has_grown |= self._count > 0 and piece != self.last
        self._count += 1
        self.last = piece

    def length(self, joined_length: int) -> int:
        return min(len(self.last), joined_length) if self.last else joined_length

    def arguments(self, joined: str) -> str:
        """`{"a":` and then `{"a": 1}` may also be a nested object that was cut off, so those stay joined."""
        if self.last and self._has_grown and not _may_begin_json(joined):
            return self.last
        return joined


def is_whole_object(text: str) -> bool:
    return text.startswith("{") and _error_in(text) is None


def _may_begin_json(text: str) -> bool:
    error = _error_in(text)
    return error is None or "truncated" in error


def _error_in(text: str) -> str | None:
    try:
        _RAW.decode(text.encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        return str(error)
    return None
