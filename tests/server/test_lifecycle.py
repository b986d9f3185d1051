"""Starting, stopping, and several workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.script import Says
from tests.support.sdks import ERRORS, Chat
from tests.support.server import App, eventually
from tests.support.tools import GOOD, OSLO, SLOPPY, WEATHER, chat_request


def probe(url):
    """An idle worker stops at once, and drops a connection that it has accepted but not yet read."""
    try:
        return httpx.get(url).status_code
    except httpx.TransportError:
        return None


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_fails_readiness_and_lets_a_stream_finish(start, provider, workers):
    own, gate = start("--workers", workers), threading.Event()
    provider.play(Says("Let me look.", GOOD, gate=gate))
    with ThreadPoolExecutor() as pool:
        streaming = pool.submit(Chat(own.url, stream=True).ask)
        eventually(lambda: provider.requests)
        own.process.terminate()
        try:
            eventually(lambda: probe(f"{own.url}/readyz") == 503)
            assert eventually(lambda: probe(f"{own.url}/healthz")) == 200
        finally:
            gate.set()
        assert streaming.result().calls == [OSLO]
    own.process.wait(30)
    assert len(start().http.get("/admin/calls").json()["data"]) == 1


def test_a_stream_that_outlasts_the_drain_gets_an_error(start, provider):
    own = start("--drain-seconds", 0.5)
    provider.play(Says(GOOD, pause=600))
    with ThreadPoolExecutor() as pool:
        streaming = pool.submit(Chat(own.url, stream=True).ask)
        eventually(lambda: provider.requests)
        own.process.terminate()
        with pytest.raises(ERRORS, match="shutting down"):
            streaming.result()
    own.process.wait(30)


def test_metrics_add_up_over_workers_and_all_of_them_see_a_write(start, provider):
    own = start("--workers", 2)
    eventually(lambda: len(own.log_lines(message="ready")) == 2)
    provider.improvise = lambda request: Says(SLOPPY)

    def ask(_):
        return httpx.post(f"{own.url}/apps/team/v1/chat/completions", json=chat_request()).status_code

    App(own, "team")
    with ThreadPoolExecutor(8) as pool:
        statuses = []
        eventually(lambda: statuses.extend(pool.map(ask, range(30))) or set(statuses[-30:]) == {200})
    for _ in range(5):
        assert own.metric("toolmend_tool_calls_total", outcome="repaired") == statuses.count(200)


def test_a_registered_tool_survives_kill_9(start, database_url):
    first = start("--database", database_url)
    App(first, "team").register(WEATHER, max_retries=1)
    first.process.kill()
    stored = start("--database", database_url).http.get("/admin/tools/get_weather?app=team").json()
    assert (stored["version"], stored["policy"]) == (1, {"max_retries": 1})


def test_the_variable_that_kubernetes_injects_does_no_harm(start):
    assert start(TOOLMEND_PORT="tcp://10.0.0.1:8787", TOOLMEND_SERVICE_HOST="10.0.0.1").http.get("/healthz").is_success
