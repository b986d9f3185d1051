import time

import pytest
from msgspec.structs import replace

from proxy.journal.calls import page_of_calls
from proxy.journal.filters import CallFilter
from proxy.journal.recorder import entries_of
from proxy.journal.writer import JournalWriter
from proxy.observe.labels import Labels
from proxy.turns import RecordReader
from tool_registry.storage.database import Database


class Journal:
    """Records what a playbook played, with no server."""

    def __init__(self, address):
        self.database = Database(address)
        self.database.migrate()
        self.labels, self.now, self.requests = Labels(), time.time(), 0
        self.writer = JournalWriter(self.database, pytest.fail)

    def add(self, played, **origin):
        self.requests += 1
        origin = {"id": str(self.requests), "journal": "values"} | origin
        record = played.record
        record.origin = replace(record.origin, **origin)
        for entry in entries_of(RecordReader().read(record), self.labels, self.now):
            self.writer.add(entry)

    def rows_of(self, played, **origin):
        """Oldest first."""
        self.add(played, **origin)
        self.writer.flush()
        return page_of_calls(self.database, CallFilter(request_id=str(self.requests)), limit=100)["data"][::-1]


@pytest.fixture
def open_journal():
    opened = []

    def open_journal(address):
        opened.append(Journal(address))
        return opened[-1]

    yield open_journal
    for journal in opened:
        journal.database.close()


@pytest.fixture
def journal(open_journal, tmp_path):
    return open_journal(f"sqlite:///{tmp_path}/journal.db")
