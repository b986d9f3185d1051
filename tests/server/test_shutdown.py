"""No client can hold up the exit, or make it noisy."""

import json
import signal
import socket
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.support.chat_provider import chunk
from tests.support.provider import open_stream
from tests.support.runaways import BACKTRACKING_TOOL, RUNAWAY_CALL
from tests.support.script import Says, sse
from tests.support.server import eventually
from tests.support.tools import chat_request


def post(server, path, document, withheld=0):
    """Sends a request, less its last bytes, and reads nothing."""
    body = json.dumps(document).encode()
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: {len(body) + withheld}\r\n\r\n"
    connection = socket.create_connection(("127.0.0.1", server.port))
    connection.sendall(head.encode() + body)
    return connection


def stall_a_reader(server, provider):
    written = []

    async def endless(request):
        response = await open_stream(request)
        while True:
            await response.write(sse(chunk({"content": "x" * 2**16})))
            written.append(True)

    def upstream_is_waiting():
        before = len(written)
        time.sleep(0.5)
        return before and before == len(written)

    provider.play(endless)
    connection = post(server, "/v1/chat/completions", chat_request(stream=True))
    eventually(upstream_is_waiting)
    return connection


def spares(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    return [process for process in family if "proxy.executor.spare" in process.cmdline()]


@pytest.mark.parametrize(("workers", "stop"), [(1, signal.SIGTERM), (2, signal.SIGTERM), (1, signal.SIGINT)])
def test_stalled_clients_and_running_checks_end_with_the_drain(start, provider, workers, stop):
    own = start("--drain-seconds", 1, "--workers", workers)
    eventually(lambda: len(own.log_lines(message="ready")) == workers)
    with ExitStack() as connections:
        for path in ("/v1/chat/completions", "/v1/files", "/admin/check"):
            connections.enter_context(post(own, path, {}, withheld=100))
        connections.enter_context(stall_a_reader(own, provider))
        provider.play(Says(RUNAWAY_CALL))
        trial = {"name": "f", "arguments": RUNAWAY_CALL.arguments, "tool": BACKTRACKING_TOOL}
        checks = [post(own, "/v1/chat/completions", chat_request(BACKTRACKING_TOOL)), post(own, "/admin/check", trial)]
        for check in checks:
            connections.enter_context(check)
        running = eventually(lambda: len(found := spares(own)) >= 2 and found)
        own.process.send_signal(stop)
        own.process.wait(30)
        for check in checks:
            assert b'"shutting_down"' in check.makefile("rb").read()
    # uvicorn logs an error if it has to end a request itself, and a line that is not JSON would raise here.
    assert own.log_lines(level="error") == []
    assert not any(spare.is_running() for spare in running)
