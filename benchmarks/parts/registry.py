"""Whether a large registry slows a request, and how soon one replica sees what another wrote."""

import statistics
import tempfile
import time
from argparse import Namespace

import httpx

from benchmarks import servers
from benchmarks.parts.overhead import LOADS, alternate
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask, tool

_SIZES = (1, 1000)
_CHANGES = 20


def run(provider: Server, options: Namespace) -> None:
    with httpx.Client(trust_env=False, timeout=120) as http:
        with servers.toolmend(provider) as small, servers.toolmend(provider) as large:
            for proxy, size in zip((small, large), _SIZES, strict=True):
                http.put(f"{proxy.url}/admin/tools", json=list(map(tool, range(size)))).raise_for_status()
            results = alternate([small, large], LOADS["valid"], options.rounds)
        rows = [[f"{size:,}", milliseconds(result.cpu)] for size, result in zip(_SIZES, results, strict=True)]
        table("Registered tools", ["Tools", "CPU per request, ms"], rows)

        with tempfile.TemporaryDirectory() as folder:
            flags = ("--database", options.database or f"sqlite:///{folder}/shared.db")
            with servers.toolmend(provider, *flags) as writer, servers.toolmend(provider, *flags) as reader:
                delays = [_delay(http, writer, reader, number) for number in range(_CHANGES)]
    row = [milliseconds(statistics.median(delays)), milliseconds(max(delays))]
    table(f"Until another replica enforces a change, {_CHANGES} changes", ["Median, ms", "Longest, ms"], [row])


def _delay(http: httpx.Client, writer: Server, reader: Server, number: int) -> float:
    """Gives a tool a new default on one replica, and waits until a call through the other one gets it."""
    document, marker = tool(0), f"stop-{number}-{time.time_ns()}"
    document["parameters"]["properties"] = document["parameters"]["properties"] | {
        "stops": {"type": "array", "default": [{"name": marker}]}
    }
    http.put(f"{writer.url}/admin/tools/{document['name']}", json=document).raise_for_status()
    began = time.perf_counter()
    while marker not in http.post(f"{reader.url}/v1/chat/completions", content=Ask().body).text:
        if time.perf_counter() - began > 30:
            raise RuntimeError("the other replica never saw the change")
        time.sleep(0.01)
    return time.perf_counter() - began
