"""Runs the real command."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.forks import Forker

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "tools"
COMMAND = [sys.executable, "-m", "toolmend"]


def environment(**more):
    kept = {k: v for k, v in os.environ.items() if not k.startswith("TOOLMEND_") and not k.lower().endswith("_proxy")}
    return kept | {"PYTHONUTF8": "1"} | more


FORKER = Forker(environment())


def launch(command, variables, cwd=None, *, stdin=None, stdout, stderr, fresh=False):
    """A process, forked where that is possible. `fresh` is for a test of what only a new interpreter shows."""
    command = list(map(str, command))
    with open(os.devnull, "rb") as nothing:
        stdin = stdin or nothing
        if not fresh and command[: len(COMMAND)] == COMMAND and FORKER.can_start(variables):
            return FORKER.start(command[len(COMMAND) :], cwd, variables, (stdin, stdout, stderr))
        return subprocess.Popen(command, cwd=cwd, env=variables, stdin=stdin, stdout=stdout, stderr=stderr)


def toolmend(*arguments, cwd=None, stdin=None, fresh=False, **variables):
    command = [*COMMAND, *arguments]
    reading, writing = os.pipe()
    with TemporaryFile("w+", encoding="utf-8") as stdout, TemporaryFile("w+", encoding="utf-8") as stderr:
        with open(reading, "rb") as pipe:
            streams = {"stdin": pipe, "stdout": stdout, "stderr": stderr}
            process = launch(command, environment(**variables), cwd, fresh=fresh, **streams)
        try:
            with suppress(BrokenPipeError), open(writing, "w", encoding="utf-8") as pipe:
                pipe.write(stdin or "")
            status = process.wait(120)
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30):
    """The first true result. The limit is there to end a hang, not to measure speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return result


def needs(found, what):
    """Skips the test if something is absent. In CI nothing may be."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@cache
def trusted():
    """httpx would read all certificates anew for each client."""
    return httpx.create_ssl_context(trust_env=False)


class Server:
    def __init__(self, folder, upstream, *flags, wait=True, fresh=False, prefix=(), command=COMMAND, **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=trusted())
        self._log = folder / f"toolmend-{self.port}.log"
        command = [*prefix, *command, "serve", "--upstream", upstream, "--port", self.port, *flags]
        variables = environment(**{"TOOLMEND_LOG_FORMAT": "json"} | variables)
        with self._log.open("wb") as log:
            self.process = launch(command, variables, folder, stdout=log, stderr=log, fresh=fresh)
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.log
            try:
                return self.http.get("/readyz").is_success
            except httpx.TransportError:
                return False

        eventually(ready, 90)

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.process.kill()

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def log_lines(self, **wanted):
        lines = [json.loads(line) for line in self.log.splitlines(keepends=True) if line.endswith("\n")]
        return [line for line in lines if line.items() >= wanted.items()]

    def samples(self, name, **labels):
        # A shared server has series for hundreds of apps, and the parser would take seconds over all of them.
        app = labels.get("application", "")
        lines = [line for line in self.http.get("/metrics").text.split("\n") if line.startswith(name) and app in line]
        families = text_string_to_metric_families("\n".join(lines))
        return [s for f in families for s in f.samples if s.name == name and s.labels.items() >= labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))


class App:
    """An app of one test's own, on a server that tests share."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"{server.url}/apps/{name}"
        self.configure()

    def configure(self, **settings):
        self.server.http.put(f"/admin/apps/{self.name}", json=settings).raise_for_status()

    def admin(self, method, path, params=None, **options):
        return self.server.http.request(
            method, f"/admin/{path}", params={"app": self.name, **(params or {})}, **options
        )

    def register(self, tool, **policy):
        """`tool` is a document, or the name of an example."""
        if isinstance(tool, str):
            response = self.admin("PUT", f"tools/{tool}", content=(EXAMPLES / f"{tool}.yaml").read_bytes())
        else:
            response = self.admin("PUT", f"tools/{tool['name']}", json=tool | {"policy": policy})
        assert response.is_success, response.text
        return response.json()

    def post(self, path, **options):
        return self.server.http.post(f"{self.url}/v1/{path}", **options)

    def metric(self, name, **labels):
        return self.server.metric(name, application=self.name, **labels)

    def journal(self, count, **query):
        def written():
            calls = self.admin("GET", "calls", {"limit": 1000, **query}).json()["data"]
            return len(calls) >= count and calls

        return eventually(written)
