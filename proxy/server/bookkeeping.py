"""Hands the records of requests to the metrics, the log and the journal."""

import asyncio
from collections.abc import Callable

from proxy.journal.recorder import entries_of
from proxy.journal.writer import JournalWriter
from proxy.observe.call_log import CallLog
from proxy.observe.call_metrics import count
from proxy.observe.labels import Labels
from proxy.observe.logs import Line, write_lines
from proxy.observe.metrics import Metrics
from proxy.records import RequestRecord
from proxy.turns import RecordReader
from tool_registry.errors import DatabaseUnavailable


class Bookkeeper:
    def __init__(self, metrics: Metrics, journal: JournalWriter, clock: Callable[[], float]) -> None:
        """`clock` dates the journal's entries."""
        self._metrics = metrics
        self._journal = journal
        self._clock = clock
        self._labels = Labels()
        self._log = CallLog()
        self._reader = RecordReader()
        self._waiting: list[RequestRecord] = []

    def add(self, record: RequestRecord) -> None:
        """Soon, not now: read back to back, the requests that end in one turn of the loop cost far less."""
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._read_waiting)
        self._waiting.append(record)

    async def journal_now(self, record: RequestRecord) -> bool:
        entries = entries_of(self._reader.read(record, is_early=True), self._labels, self._clock())
        try:
            await asyncio.to_thread(self._journal.write, entries)
        except DatabaseUnavailable:
            return False
        return True

    def _read_waiting(self) -> None:
        records, self._waiting = self._waiting, []
        now = self._clock()
        lines: list[Line] = []
        for record in records:
            request = self._reader.read(record)
            count(request, self._metrics, self._labels)
            lines += self._log.lines_of(record, request.calls)
            if record.is_journalled:
                request = request._replace(calls=[], turn=None)
            for entry in entries_of(request, self._labels, now):
                self._journal.add(entry)
        write_lines(lines)
