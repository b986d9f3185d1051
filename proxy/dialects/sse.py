"""Server-sent events, split on bytes: U+2028 and its kin are legal inside JSON strings."""

from typing import NamedTuple

from proxy.errors import bad_upstream_reply

CONTENT_TYPE = b"text/event-stream"
MAX_EVENT_BYTES = 32 * 2**20
# How the names begin of the events that make up a reply, in any dialect.
_OF_THE_REPLY = ("response.", "content_block", "message", "error")


class Event(NamedTuple):
    """`data` is None for a comment or a heartbeat. `raw` is the event as it came, with LF for line ends."""

    name: str
    data: bytes | None
    raw: bytes


def frame(data: bytes, name: str = "") -> bytes:
    if name:
        return b"event: %b\ndata: %b\n\n" % (name.encode(errors="replace"), data)
    return b"data: %b\n\n" % data


def mind_event_size(size: int) -> None:
    if size > MAX_EVENT_BYTES:
        raise bad_upstream_reply(f"an event is larger than {MAX_EVENT_BYTES >> 20} MiB")


class Splitter:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[Event]:
        if self._after_cr or b"\r" in chunk:
            chunk = self._unify_line_ends(chunk)
        if self._buffer or not chunk.endswith(b"\n\n"):
            return _events(self._take_whole_events(chunk))
        # Most chunks are one event of one line.
        if chunk.startswith(b"data: ") and chunk.find(b"\n") == len(chunk) - 2:
            return [Event("", chunk[6:-2], chunk)]
        return _events(chunk)

    def _take_whole_events(self, chunk: bytes) -> bytes:
        searched = max(len(self._buffer) - 1, 0)
        self._buffer += chunk
        end = self._buffer.rfind(b"\n\n", searched)
        if end < 0:
            mind_event_size(len(self._buffer))
            return b""
        whole = bytes(self._buffer[: end + 2])
        del self._buffer[: end + 2]
        return whole

    def end(self) -> list[Event]:
        """Some servers leave out the last blank line."""
        return self.feed(b"\n\n") if self._buffer.rstrip().endswith((b"}", b"[DONE]")) else []

    def _unify_line_ends(self, chunk: bytes) -> bytes:
        if not chunk:
            return chunk
        rest = chunk[1:] if self._after_cr and chunk.startswith(b"\n") else chunk
        self._after_cr = chunk.endswith(b"\r")
        return rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _events(whole: bytes) -> list[Event]:
    return [_event(block) for block in whole.split(b"\n\n") if block.strip(b"\n")]


def _event(block: bytes) -> Event:
    if block.startswith(b"data: ") and b"\n" not in block:
        return Event("", block[6:], block + b"\n\n")
    block = block.removeprefix(b"\xef\xbb\xbf").lstrip(b"\n")
    name, data = "", []
    for line in block.split(b"\n"):
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip().decode(errors="replace")
    joined = b"\n".join(data)
    if not data or (not joined.startswith(b"{") and _is_heartbeat(name, joined)):
        return Event(name, None, block + b"\n\n")
    return Event(name, joined, block + b"\n\n")


def _is_heartbeat(name: str, data: bytes) -> bool:
    """Such as `event: ping` with a word or a time for its data. With no object in it, it can't hold a call."""
    if not name or name.startswith(_OF_THE_REPLY):
        return False
    return b"{" not in data and not data.startswith(b"[DONE]")
