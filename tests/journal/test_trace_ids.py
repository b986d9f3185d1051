"""The caller's trace id reaches the log and the journal, with tracing off."""

import pytest
from sqlalchemy import create_engine, event

from proxy.http.trace_context import trace_id_in
from proxy.journal.calls import page_of_calls
from proxy.journal.filters import CallFilter
from tests.support.script import Says
from tests.support.server import App
from tests.support.tools import BAD, GOOD, chat_request
from tool_registry.storage.database import Database

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def test_a_call_is_found_by_its_trace(start, database_url, provider):
    app = App(start("--database", database_url), "team")
    sent = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": "vendor=1"}
    provider.play(Says(BAD), Says(GOOD), Says(GOOD))
    traced = app.post("chat/completions", json=chat_request(), headers=sent).headers["x-toolmend-id"]
    app.post("chat/completions", json=chat_request())

    assert [entry["trace_id"] for entry in app.journal(2)] == [None, TRACE]
    assert [entry["id"] for entry in app.journal(1, trace_id=TRACE.upper())] == [traced]
    assert [line["id"] for line in app.server.log_lines(trace_id=TRACE)] == [traced]
    first, retry, untraced = (request.headers for request in provider.requests)
    assert first.items() >= sent.items() and retry.items() >= sent.items()
    assert "traceparent" not in untraced


def test_the_search_reads_an_index(tmp_path):
    url = f"sqlite:///{tmp_path}/journal.db"
    database, asked = Database(url), []
    database.migrate()
    with database.read() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    page_of_calls(database, CallFilter(app="team", trace_id=TRACE), limit=50, before=10**6)
    database.close()
    query, values = next(pair for pair in asked if "trace_id" in pair[0])
    engine = create_engine(url)
    with engine.connect() as connection:
        plan = str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", values).all())
    engine.dispose()
    assert "ix_calls_trace" in plan


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"00-{TRACE}-{PARENT}-00", TRACE),
        (f"01-{TRACE}-{PARENT}-01-more", TRACE),
        (f"00-{TRACE}-{PARENT}-01-more", None),
        (f"ff-{TRACE}-{PARENT}-01", None),
        (f"00-{'0' * 32}-{PARENT}-01", None),
        (f"00-{TRACE}-{'0' * 16}-01", None),
        (f"00-{TRACE.upper()}-{PARENT}-01", None),
        (f"00-{TRACE[1:]}-{PARENT}-01", None),
        ("é", None),
    ],
)
def test_only_a_valid_header_gives_an_id(value, expected):
    assert trace_id_in([(b"traceparent", value.encode())]) == expected
