"""Starts the provider and the proxies on loopback, and reads what their processes use."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.traffic import Ask

KEY = "sk-made-up-for-the-benchmark-0123456789abcdef"
HEADERS = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
_ROOT = Path(__file__).parents[1]
_OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_NGINX = """
daemon off; worker_processes 1; pid nginx.pid; error_log stderr; events { worker_connections 1000; }
http {
  access_log off; client_body_temp_path body; proxy_temp_path proxy; client_body_buffer_size 1m;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  upstream provider { server 127.0.0.1:%d; keepalive 256; }
  server {
    listen 127.0.0.1:%d;
    location / { proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
  }
}
"""  # noqa: E501

Command = Callable[[Path, int], list[object]]


@dataclass
class Server:
    name: str
    port: int
    process: psutil.Process

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self._family())

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self._family()) / 1e6

    def peak_megabytes(self) -> float:
        statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in self._family())
        return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def provider() -> AbstractContextManager[Server]:
    return _running("provider", lambda _, port: _uvicorn("benchmarks.provider:app", port))


def bare(upstream: Server) -> AbstractContextManager[Server]:
    return _running("bare proxy", lambda _, port: _uvicorn("benchmarks.bare:app", port), UPSTREAM_ORIGIN=upstream.url)


def toolmend(upstream: Server, *flags: str) -> AbstractContextManager[Server]:
    serve = [sys.executable, "-m", "toolmend", "serve", "--upstream", f"{upstream.url}/v1", *flags]
    return _running("toolmend", lambda _, port: [*serve, "--port", port])


def nginx(upstream: Server, program: str) -> AbstractContextManager[Server]:
    def command(folder: Path, port: int) -> list[object]:
        (folder / "nginx.conf").write_text(_NGINX % (upstream.port, port))
        return [program, "-p", folder, "-c", "nginx.conf"]

    return _running("nginx", command)


def litellm(upstream: Server, program: str) -> AbstractContextManager[Server]:
    def command(folder: Path, port: int) -> list[object]:
        target = {"model": "openai/mock", "api_base": f"{upstream.url}/v1", "api_key": "none"}
        config = {
            "model_list": [{"model_name": "mock", "litellm_params": target}],
            "litellm_settings": {"num_retries": 0},
            "general_settings": {"master_key": KEY},
        }
        (folder / "litellm.yaml").write_text(json.dumps(config))
        return [program, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port, "--num_workers", 1]

    return _running("LiteLLM", command, **{f"LITELLM_LOCAL_{name}": "True" for name in _OFFLINE})


def _uvicorn(app: str, port: int) -> list[object]:
    quiet = ["--no-access-log", "--no-proxy-headers", "--lifespan", "off", "--timeout-keep-alive", 75]
    return [sys.executable, "-m", "uvicorn", app, "--app-dir", _ROOT, "--port", port, *quiet]


@contextmanager
def _running(name: str, command: Command, **variables: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    kept = {k: v for k, v in os.environ.items() if not k.startswith("TOOLMEND_") and not k.lower().endswith("_proxy")}
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        arguments = list(map(str, command(Path(folder), port)))
        process = subprocess.Popen(arguments, cwd=folder, env=kept | variables, stdout=output, stderr=output)
        try:
            server, deadline = Server(name, port, psutil.Process(process.pid)), time.monotonic() + 180
            while not _answers(server):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{name} did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.2)
            yield server
        finally:
            process.terminate()
            process.wait()


def _answers(server: Server) -> bool:
    with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=60) as http:
        return http.post(f"{server.url}/v1/chat/completions", content=Ask().body, headers=HEADERS).is_success
    return False
