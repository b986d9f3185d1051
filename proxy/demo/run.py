"""Starts the scripted provider and the real proxy, and plays the app."""

import asyncio
import json
import math
import random
import socket
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import httpx
import uvicorn

from proxy.config.loading import Configuration
from proxy.config.settings import Settings
from proxy.demo import shop
from proxy.demo.provider import call_of, start_provider
from proxy.demo.script import EARLIER_TOOLS, POLICIES, TOOLS, TOUR, Scene, mishaps, traffic
from proxy.server.app import Worker
from tool_registry.storage.database import Database

Row = tuple[str, str, str]
PrintTable = Callable[[Row, Iterable[Row]], None]


class _Clock:
    """Set back while the demo plays a day's traffic."""

    seconds_ago = 0.0

    def __call__(self) -> float:
        return time.time() - self.seconds_ago


def run_demo(port: int, print_table: PrintTable, *, ui: bool) -> None:
    with (
        socket.create_server(("127.0.0.1", port)) as listener,
        tempfile.TemporaryDirectory(prefix="toolmend-demo-") as folder,
        suppress(KeyboardInterrupt),
    ):
        # asyncio leaves Nagle's algorithm on for such a socket, which would add 40 ms to each request.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        asyncio.run(_demo(listener, f"sqlite:///{folder}/demo.db", print_table, ui=ui))


async def _demo(listener: socket.socket, address: str, print_table: PrintTable, *, ui: bool) -> None:
    database = Database(address)
    database.migrate()
    database.close()
    provider, upstream = await start_provider()
    clock, url = _Clock(), f"http://127.0.0.1:{listener.getsockname()[1]}"
    worker = Worker(Configuration(Settings(upstream=upstream, database=address, journal="values"), {}), clock)
    server = uvicorn.Server(uvicorn.Config(worker, log_config=None, access_log=False, ws="none", lifespan="on"))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as app:
            policies: dict[str, Any] = POLICIES | shop.POLICIES
            tools = [tool | {"policy": policies.get(tool["name"])} for tool in [*TOOLS, *shop.TOOLS]]
            (await app.put("/admin/tools", json=tools)).raise_for_status()
            if ui:
                await _play_a_day(app, clock)
            rows = [_row(scene, await _ask(app, scene, TOOLS)) for scene in TOUR]
        print_table(("The model sent", "The app got", "Outcome"), rows)
        if ui:
            # Or the figures would still be growing while they are first read.
            await worker.flush_journal()
            print(f"\nThe dashboard, with a simulated day of calls, is at {url}/ui (Ctrl-C stops it).", flush=True)
            await asyncio.shield(serving)
        else:
            print(
                "\nNext: `toolmend demo --ui` for the dashboard, or `toolmend serve --upstream URL` for your own model."
            )
    finally:
        server.should_exit = True
        await serving
        await provider.cleanup()


def _row(scene: Scene, reply: Any) -> Row:
    report, message = reply["toolmend"], reply["choices"][0]["message"]
    sent = [scene.arguments[min(attempt, len(scene.arguments) - 1)] for attempt in range(report["attempts"])]
    got = [f"{call['function']['name']} {call['function']['arguments']}" for call in message.get("tool_calls", ())]
    repairs = [repair["repair"] for repair in report["repairs"]]
    return (
        "\n".join(f"{number}. {scene.tool} {arguments}" for number, arguments in enumerate(sent, 1)),
        "\n".join(got) or f"No call, and: {message['content']}",
        "\n  ".join([report["outcome"], *repairs]),
    )


async def _play_a_day(app: httpx.AsyncClient, clock: _Clock) -> None:
    chance, shop_chance = random.Random(7), random.Random(8)
    for hours_ago in range(23, -1, -1):
        clock.seconds_ago = hours_ago * 3600
        count = round(26 + 14 * math.sin(hours_ago / 3.5)) + chance.randint(-3, 3)
        for scene in [*traffic(count, chance), *mishaps(hours_ago)]:
            await _ask(app, scene, EARLIER_TOOLS if hours_ago > 11 else TOOLS)
        for scene in shop.traffic(hours_ago, shop_chance):
            trace = f"00-{shop_chance.randbytes(16).hex()}-{shop_chance.randbytes(8).hex()}-01"
            await _ask(app, scene, shop.TOOLS, traceparent=trace)


async def _ask(app: httpx.AsyncClient, scene: Scene, tools: list[dict[str, Any]], **headers: str) -> Any:
    messages = [{"role": "user", "content": json.dumps(asdict(scene))}, *_history(scene)]
    request: dict[str, Any] = {"model": scene.model, "messages": messages}
    if scene.answer_schema:
        form = {"name": scene.tool, "schema": scene.answer_schema}
        request["response_format"] = {"type": "json_schema", "json_schema": form}
    else:
        request["tools"] = [{"type": "function", "function": tool} for tool in tools]
    response = await app.post("/v1/chat/completions", json=request, headers=headers)
    return (response if response.status_code == scene.status else response.raise_for_status()).json()


def _history(scene: Scene) -> list[dict[str, Any]]:
    if scene.past_call is None:
        return []
    name, arguments, result = scene.past_call
    call = call_of(name, arguments)
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": result},
    ]
