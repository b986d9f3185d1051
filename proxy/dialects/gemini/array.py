"""Splits a JSON array of objects as it arrives, however it is cut."""

import re

from proxy.dialects.sse import Event, mind_event_size

_OUTSIDE = re.compile(rb'[{}"]')
_REST_OF_A_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.S)


class ArraySplitter:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._read = self._depth = 0
        self._is_in_string = False

    def feed(self, chunk: bytes) -> list[Event]:
        buffer, events, start = self._buffer, [], 0
        buffer += chunk
        while True:
            if self._is_in_string:
                rest = _REST_OF_A_STRING.match(buffer, self._read)
                assert rest
                self._read = rest.end()
                if buffer[self._read : self._read + 1] != b'"':
                    break
                self._read, self._is_in_string = self._read + 1, False
            found = _OUTSIDE.search(buffer, self._read)
            self._read = found.end() if found else len(buffer)
            if not found:
                break
            if found[0] == b'"':
                self._is_in_string = True
            elif found[0] == b"{":
                start = start if self._depth else found.start()
                self._depth += 1
            elif self._depth:
                self._depth -= 1
                if not self._depth:
                    data = bytes(buffer[start : self._read])
                    events.append(Event("", data, data))
        done = start if self._depth else self._read
        del buffer[:done]
        self._read -= done
        mind_event_size(len(buffer))
        return events

    def end(self) -> list[Event]:
        return []
