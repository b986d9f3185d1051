"""The lines of the files to audit. No more than one is in memory at a time."""

import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from proxy.audit.recordings import MAX_LINE_BYTES, time_of


class Line(NamedTuple):
    path: Path
    number: int
    data: bytes


def lines_of(files: list[Path]) -> Iterator[Line]:
    """Of a line that is too long, only so much as shows that."""
    for path in files:
        with ExitStack() as opened:
            source: BinaryIO = sys.stdin.buffer if str(path) == "-" else opened.enter_context(path.open("rb"))
            number, is_new_line = 0, True
            while piece := source.readline(MAX_LINE_BYTES + 1):
                if is_new_line:
                    number += 1
                    yield Line(path, number, piece)
                is_new_line = piece.endswith(b"\n")


def oldest_first(lines: Iterable[Line]) -> Iterator[Line]:
    """Those with no time come first, as they stand. A pipe can't be read twice, so all are copied."""
    with TemporaryFile() as copy:
        places = []
        for path, number, data in lines:
            time = time_of(data)
            places.append((time.timestamp() if time else -math.inf, copy.tell(), copy.write(data), path, number))
        for _, start, size, path, number in sorted(places):
            copy.seek(start)
            yield Line(path, number, copy.read(size))
