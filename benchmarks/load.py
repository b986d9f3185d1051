"""Sends requests, and makes sure that each got the reply it should."""

import asyncio
import statistics
import time
from typing import NamedTuple

import aiohttp

from benchmarks.servers import HEADERS, Server
from benchmarks.traffic import Ask

# Longer than toolmend waits between writes to its journal, so that the write is charged to the round.
_SETTLE_SECONDS = 0.7


class Round(NamedTuple):
    """Seconds per request."""

    cpu: float
    latency: float


def measure(server: Server, ask: Ask, *, clients: int, requests: int) -> Round:
    """Stops the benchmark if any request fails."""
    before = server.cpu_seconds()
    latencies = asyncio.run(_send(server, ask, clients, requests))
    time.sleep(_SETTLE_SECONDS)
    return Round((server.cpu_seconds() - before) / requests, statistics.median(latencies))


def median(rounds: list[Round]) -> Round:
    return Round(*map(statistics.median, zip(*rounds, strict=True)))


async def _send(server: Server, ask: Ask, clients: int, requests: int) -> list[float]:
    turns, latencies = iter(range(requests)), []

    async def client(session: aiohttp.ClientSession) -> None:
        for _ in turns:
            began = time.perf_counter()
            async with session.post("/v1/chat/completions", data=ask.body, headers=HEADERS) as response:
                body = await response.read()
            latencies.append(time.perf_counter() - began)
            if response.status != 200 or not _is_expected(server, ask, body):
                raise RuntimeError(f"{server.name} answered {response.status}: {body[-300:]!r}")

    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return latencies


def _is_expected(server: Server, ask: Ask, body: bytes) -> bool:
    repaired = b'"outcome":"repaired"' in body
    complete = b"forecast_0" in body and (body.endswith(b"[DONE]\n\n") or not ask.stream)
    return complete and repaired == (ask.needs_repair and server.name == "toolmend")
