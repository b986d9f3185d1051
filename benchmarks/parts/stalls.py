"""The longest that a bystander waits while the worker serves one heavy request."""

import json
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
import psutil

from benchmarks import servers
from benchmarks.heavy import CASES, Case
from benchmarks.report import milliseconds, table
from benchmarks.servers import HEADERS, Server
from benchmarks.wire import CHAT

_PAUSE_SECONDS = 0.01
# Long enough for the journal's write.
_AFTERMATH_SECONDS = 0.7


class _Provider(HTTPServer):
    """Gives each reply in one write, as fast as the socket takes it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.headers = {"content-type": "application/json"}
        self.replies = [CHAT.whole('{"city": "Lisbon", "days": 3}')]


class _Handler(BaseHTTPRequestHandler):
    server: _Provider

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(self.server.replies.pop(0))

    def log_message(self, *_: object) -> None:
        pass


def run(_: Server, options: Namespace) -> None:
    with _provider() as provider:
        upstream = Server("provider", provider.server_port, psutil.Process())
        with servers.toolmend(upstream, "--journal", "values") as proxy:
            rows = ([name, *map(milliseconds, _stall(proxy, provider, case()))] for name, case in CASES.items())
            table("A bystander's longest wait, ms", ["Beside", "Time", "The worker's CPU"], rows)


@contextmanager
def _provider() -> Iterator[_Provider]:
    with _Provider() as provider:
        Thread(target=provider.serve_forever).start()
        try:
            yield provider
        finally:
            provider.shutdown()


def _stall(proxy: Server, provider: _Provider, case: Case) -> tuple[float, float]:
    provider.headers, provider.replies = case.headers, list(case.replies)
    body = json.dumps(case.request).encode()
    waits = []
    with ThreadPoolExecutor() as pool, httpx.Client(base_url=proxy.url, trust_env=False, timeout=600) as http:
        heavy = pool.submit(_ask, http, case, body)
        while not heavy.done():
            waits.append(_wait(http, proxy))
            time.sleep(_PAUSE_SECONDS)
        heavy.result()
    return max(seconds for seconds, _ in waits), max(cpu for _, cpu in waits)


def _ask(http: httpx.Client, case: Case, body: bytes) -> None:
    response = http.post(case.path, content=body, headers=HEADERS)
    if response.status_code != 200 or case.expected not in response.content:
        raise RuntimeError(f"toolmend answered {response.status_code}: {response.content[-300:]!r}")
    time.sleep(_AFTERMATH_SECONDS)


def _wait(http: httpx.Client, proxy: Server) -> tuple[float, float]:
    """How long a probe takes, and the CPU that the worker's threads use meanwhile: a busy machine adds to the first."""
    began, cpu_before = time.perf_counter(), sum(proxy.process.cpu_times()[:2])
    http.get("/healthz").raise_for_status()
    return time.perf_counter() - began, sum(proxy.process.cpu_times()[:2]) - cpu_before
