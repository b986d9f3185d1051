"""otel-tui is an OpenTelemetry Collector that shows what it receives on a terminal."""

import os
import pty
import re
import shutil
import socket
import subprocess
import termios
import threading
from contextlib import suppress

import pytest

from tests.support.script import Says
from tests.support.server import eventually, free_port, needs
from tests.support.tools import BAD, GOOD, chat_request


class Collector:
    def __init__(self, program):
        self.ports = {"http/protobuf": free_port(), "grpc": free_port()}
        self._terminal, its_end = pty.openpty()
        termios.tcsetwinsize(its_end, (60, 250))
        flags = ["--host=127.0.0.1", f"--http={self.ports['http/protobuf']}", f"--grpc={self.ports['grpc']}"]
        command = ["setsid", "--ctty", program, *flags, "--disable-internal-metrics"]
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), its_end)
        self._process = subprocess.Popen(command, env={"TERM": "xterm", "PATH": os.environ["PATH"]}, **ends)
        os.close(its_end)
        self._drawn = bytearray()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with suppress(OSError):
            while drawn := os.read(self._terminal, 65536):
                self._drawn += drawn

    def listens(self, port):
        assert self._process.poll() is None, self._drawn
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def shows(self, *words):
        text = re.sub(r"\x1b[\[(][\d;?]*\w", "", self._drawn.decode(errors="replace"))
        return all(word in text for word in words)

    def press(self, keys):
        os.write(self._terminal, keys)

    def stop(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)


@pytest.fixture
def collector():
    running = Collector(needs(shutil.which("otel-tui"), "otel-tui"))
    yield running
    running.stop()


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_a_collector_shows_the_trace_that_was_flushed_at_shutdown(collector, start, provider, protocol):
    port = collector.ports[protocol]
    eventually(lambda: collector.listens(port))
    own = start(
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{port}",
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        OTEL_SERVICE_NAME="shop-proxy",
        OTEL_BSP_SCHEDULE_DELAY="600000",
    )
    provider.play(Says(BAD), Says(GOOD))
    own.http.post("/v1/chat/completions", json=chat_request(model="smol"))
    own.stop()
    eventually(lambda: collector.shows("shop-proxy"))
    collector.press(b"\r")  # Opens the trace's timeline.
    eventually(lambda: collector.shows("/v1/chat/completions", "smol", "check_tool_call", "get_weather"))
